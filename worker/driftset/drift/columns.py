"""For each item, the baskets that hold it: one word of bits per block of baskets.

Only words that are not zero are kept, each linked to the item's previous one, so a rare item costs
little and reading an item's recent past never touches the rest.
"""

from itertools import repeat
from typing import NamedTuple
from zlib import crc32

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.drift.fisher import Floats
from driftset.drift.history import History, with_room
from driftset.jit import kernel, subkernel


class Chains(NamedTuple):
    totals: Int32s
    """By item: the number of baskets that hold it."""
    tiebreaks: Floats
    """By item: a tiny number from its name, so that no choice depends on how items are numbered."""
    newest: Int32s
    """By item: its latest link. Link 0 ends every chain."""
    words: Int64s
    blocks: Int32s
    """By link: its block, counted from 1."""
    previous: Int32s


class Columns:
    """The history's blocks from position `start` up to `end`, which both move forward."""

    def __init__(self, history: History, block: int, start: int) -> None:
        self._history = history
        self._block = block
        self._tiebreaks = np.zeros(0)
        self.clear(start)

    def clear(self, start: int) -> None:
        self._links = 1
        self.start = self.end = start
        self.newest_block = 0
        self.occurrences = 0
        totals, newest, blocks, previous = np.zeros((4, 0), np.int32)
        self.chains = Chains(
            totals, self._tiebreaks, newest, np.zeros(0, np.int64), blocks, previous
        )

    def slide(self, start: int, end: int) -> None:
        history = self._history
        arrived = history.offsets(self.end, end)
        left = history.offsets(self.start, start)
        cells = int(arrived[-1] - arrived[0])
        self._reserve(len(history.names), self._links + cells)
        expired = history.codes[left[0] : left[-1]]
        self._links = _slide(
            self.chains,
            self._links,
            self.newest_block,
            self._block,
            history.codes,
            arrived,
            expired,
        )
        self.newest_block += (end - self.end) // self._block
        self.occurrences += cells - len(expired)
        self.start, self.end = start, end

    def _reserve(self, items: int, links: int) -> None:
        totals, tiebreaks, newest, words, blocks, previous = self.chains
        if items <= len(tiebreaks) and items <= len(totals) and links <= len(words):
            return
        if unseen := self._history.names[len(tiebreaks) :]:
            digests = map(crc32, map(str.encode, unseen, repeat("utf-8"), repeat("surrogatepass")))
            tiebreaks = np.concatenate([tiebreaks, np.fromiter(digests, np.int64) * 2.0**-36])
        self._tiebreaks = tiebreaks
        self.chains = Chains(
            with_room(totals, items),
            tiebreaks,
            with_room(newest, items),
            with_room(words, links),
            with_room(blocks, links),
            with_room(previous, links),
        )


@kernel
def _slide(
    chains: Chains,
    links: int,
    block: int,
    block_size: int,
    codes: Int32s,
    arrived: Int64s,
    expired: Int32s,
) -> int:
    totals, _, newest, words, blocks, previous = chains
    for item in expired:
        totals[item] -= 1
    for basket in range(len(arrived) - 1):
        bit = basket % block_size
        block += bit == 0
        for cell in range(arrived[basket], arrived[basket + 1]):
            item = codes[cell]
            totals[item] += 1
            if blocks[newest[item]] != block:
                blocks[links], previous[links] = block, newest[item]
                newest[item] = links
                links += 1
            words[newest[item]] |= np.int64(1) << bit
    return links


@subkernel
def read_column(chains: Chains, item: int, newest_block: int, column: Int64s) -> None:
    """Fill `column` with an item's words, newest first."""
    _, _, newest, words, blocks, previous = chains
    for age in range(len(column)):
        column[age] = 0
    link = newest[item]
    while newest_block - blocks[link] < len(column):
        column[newest_block - blocks[link]] = words[link]
        link = previous[link]
