"""For each item, the baskets that hold it: one word of bits per block of baskets.

Only words that are not zero are kept, each linked to the item's previous one, so a rare item costs
little and reading an item's recent past never touches the rest.
"""

from itertools import repeat
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int32s, Int64s
from driftset.drift.arrays import with_room
from driftset.drift.fisher import Floats
from driftset.drift.history import History
from driftset.jit import hot, kernel

LINK = np.dtype([("word", np.int64), ("block", np.int32), ("previous", np.int32)], align=True)
"""Blocks count from 1. Link 0, in block 0, ends every chain."""


class Chains(NamedTuple):
    """The links, and four values for each item."""

    links: NDArray[np.void]
    newest_link: Int32s
    newest_block: Int32s
    totals: Int32s
    tiebreaks: Floats
    """A tiny number from the item's name, so that no choice depends on how items are numbered."""


class Columns:
    """The history's blocks from position `start` up to `end`, which both move forward."""

    def __init__(self, history: History, block: int, start: int) -> None:
        self._history = history
        self._block = block
        self._tiebreaks = np.zeros(0)
        self.clear(start)

    def clear(self, start: int) -> None:
        self._start = self._end = start
        self._links = 1
        self.blocks = 0
        self.occurrences = 0
        nothing = np.zeros(0, np.int32)
        self.chains = Chains(np.zeros(0, LINK), nothing, nothing, nothing, self._tiebreaks[:0])

    def slide(self, start: int, end: int) -> None:
        codes = self._history.codes
        arrived = self._history.offsets(self._end, end)
        left = self._history.offsets(self._start, start)
        expired = codes[left[0] : left[-1]]
        cells = int(arrived[-1] - arrived[0])
        blocks = (end - self._end) // self._block
        self._reserve(self._links + min(cells, blocks * len(self._history.names)))
        self._links = _slide(
            self.chains, self._links, self.blocks, self._block, codes, arrived, expired
        )
        self.blocks += blocks
        self.occurrences += cells - len(expired)
        self._start, self._end = start, end

    def _reserve(self, links: int) -> None:
        chains, names = self.chains, self._history.names
        if len(names) == len(chains.tiebreaks) and links <= len(chains.links):
            return
        unseen = names[len(self._tiebreaks) :]
        digests = map(crc32, map(str.encode, unseen, repeat("utf-8"), repeat("surrogatepass")))
        tiebreaks = np.fromiter(digests, np.float64) * 2.0**-36
        self._tiebreaks = np.concatenate([self._tiebreaks, tiebreaks])
        self.chains = Chains(
            with_room(chains.links, links),
            with_room(chains.newest_link, len(names)),
            with_room(chains.newest_block, len(names)),
            with_room(chains.totals, len(names)),
            self._tiebreaks,
        )


@kernel
def _slide(
    chains: Chains,
    size: int,
    block: int,
    block_size: int,
    codes: Int32s,
    arrived: Int64s,
    expired: Int32s,
) -> int:
    """Add the baskets at the `arrived` offsets, after `size` links and `block` blocks.

    Gives the new number of links. Expired links stay, since no reader goes back that far.
    """
    links, newest_link, newest_block, totals, _ = chains
    for item in expired:
        totals[item] -= 1
    for basket in range(len(arrived) - 1):
        bit = basket % block_size
        block += bit == 0
        for cell in range(arrived[basket], arrived[basket + 1]):
            item = codes[cell]
            totals[item] += 1
            if newest_block[item] != block:
                links[size]["block"], links[size]["previous"] = block, newest_link[item]
                newest_link[item], newest_block[item] = size, block
                size += 1
            links[newest_link[item]]["word"] |= np.int64(1) << bit
    return size


@hot
def read_column(chains: Chains, item: int, newest_block: int, column: Int64s) -> None:
    """Fill `column` with an item's words, newest first."""
    for age in range(len(column)):
        column[age] = 0
    link = chains.links[chains.newest_link[item]]
    while newest_block - link["block"] < len(column):
        column[newest_block - link["block"]] = link["word"]
        link = chains.links[link["previous"]]
