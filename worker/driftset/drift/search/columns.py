"""For each item, the baskets that hold it: one word of bits per block of baskets.

Only words that are not zero are kept, each linked to the item's previous one, so a rare item costs
little and reading an item's recent past never touches the rest. `bitsets.item_index` would not do:
blocks may be shorter than a word here, and each item has a baseline of its own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int32s, Int64s
from driftset.drift.search.fisher import Floats
from driftset.jit import hot, kernel, popcount, subkernel, unsigned

LINK = np.dtype([("word", np.int64), ("block", np.int32), ("previous", np.int32)], align=True)
"""Blocks count from 1. Link 0, in block 0, ends every chain."""

EXTENT = np.dtype([(name, np.int64) for name in ("first", "end", "links", "overall_since")])
"""The blocks from `first` up to `end` are in view. `overall_since` is the empty itemset's."""


class Columns(NamedTuple):
    extent: NDArray[np.void]
    block: int
    codes: Int32s
    offsets: Int64s
    """The baskets, from the start of block 1."""
    counted: Int64s
    targets: Int64s
    """For each block, the baskets that count, and those among them that meet the target.
    `targets` is empty in a stream without one."""
    links: NDArray[np.void]
    newest_link: Int32s
    """This and all that follow are by item."""
    newest_block: Int32s
    since: Int32s
    """The block at which an item's baseline starts, because it changed there."""
    totals: Int32s
    target_totals: Int32s
    """How many baskets of its baseline hold an item, and how many of those meet the target."""
    tiebreaks: Floats
    """A tiny number from the item's name, so that no choice depends on how items are numbered."""
    fields: Int32s


def empty_columns(block: int) -> Columns:
    words, numbers = np.zeros(0, np.int64), np.zeros(0, np.int32)
    return Columns(
        extent=np.array([(1, 1, 1, 0)], EXTENT),
        block=block,
        codes=numbers,
        offsets=np.zeros(1, np.int64),
        counted=words,
        targets=words,
        links=np.zeros(0, LINK),
        newest_link=numbers,
        newest_block=numbers,
        since=numbers,
        totals=numbers,
        target_totals=numbers,
        tiebreaks=np.zeros(0),
        fields=numbers,
    )


class Counts(NamedTuple):
    """An itemset's `hits` among `trials` in the newest 0, 1, 2... blocks.

    Without a target, trials are all baskets and hits are those that hold the itemset. With one,
    trials are those that hold it and hits are those that also meet the target.
    """

    hits: Int64s
    trials: Int64s


@hot
def cells(columns: Columns, first: int, end: int) -> range:
    """Where in `codes` the items of these blocks lie."""
    offsets, size = columns.offsets, columns.block
    return range(offsets[(first - 1) * size], offsets[(end - 1) * size])


@hot
def add_block(columns: Columns) -> None:
    extent, links, offsets = columns.extent[0], columns.links, columns.offsets
    block, size = extent["end"], extent["links"]
    for place in range(columns.block):
        basket, bit = (block - 1) * columns.block + place, np.int64(1) << place
        if columns.counted[block] & bit:
            for cell in range(offsets[basket], offsets[basket + 1]):
                item = unsigned(columns.codes[unsigned(cell)])
                # Written without a branch, as half of a block's items are new to it.
                link, new = columns.newest_link[item], columns.newest_block[item] != block
                links[size]["word"], links[size]["block"], links[size]["previous"] = 0, block, link
                link = unsigned(size if new else link)
                size += new
                links[link]["word"] |= bit
                columns.newest_link[item], columns.newest_block[item] = link, block
    extent["end"], extent["links"] = block + 1, size
    _tally(columns, block, 1)


@hot
def drop_block(columns: Columns) -> None:
    """The oldest block leaves the view. Its links stay, since no reader goes back that far."""
    _tally(columns, columns.extent[0]["first"], -1)
    columns.extent[0]["first"] += 1


@hot
def _tally(columns: Columns, block: int, sign: int) -> None:
    if not len(columns.targets):
        for cell in cells(columns, block, block + 1):
            item = unsigned(columns.codes[unsigned(cell)])
            columns.totals[item] += sign * (columns.since[item] <= block)
        return
    for place in range(columns.block):
        if columns.counted[block] >> place & 1:
            basket = (block - 1) * columns.block + place
            met = columns.targets[block] >> place & 1
            for item in columns.codes[columns.offsets[basket] : columns.offsets[basket + 1]]:
                step = sign * (columns.since[item] <= block)
                columns.totals[item] += step
                columns.target_totals[item] += step * met


@kernel
def add_blocks(columns: Columns, end: int) -> None:
    while columns.extent[0]["end"] < end:
        add_block(columns)


@kernel
def restart(columns: Columns, items: Int64s, block: int) -> None:
    """Start these items' baselines at a block, unless they start later."""
    for item in items:
        columns.since[item] = max(columns.since[item], block)
        first = max(columns.since[item], columns.extent[0]["first"])
        columns.totals[item] = columns.target_totals[item] = 0
        link = columns.links[columns.newest_link[item]]
        while link["block"] >= first:
            columns.totals[item] += popcount(link["word"])
            if len(columns.targets):
                met = link["word"] & columns.targets[link["block"]]
                columns.target_totals[item] += popcount(met)
            link = columns.links[link["previous"]]


@hot
def item_depth(columns: Columns, item: int) -> int:
    """How many blocks an item's baseline has."""
    extent = columns.extent[0]
    depth: int = extent["end"] - max(extent["first"], columns.since[item])
    return depth


@hot
def baseline_depth(columns: Columns, items: Int64s) -> int:
    """How many of the newest blocks hold no change in any of these items."""
    extent = columns.extent[0]
    since = extent["first"] if len(items) else max(extent["first"], extent["overall_since"])
    for item in items:
        since = max(since, columns.since[item])
    depth: int = extent["end"] - since
    return depth


@subkernel
def read_columns(columns: Columns, items: Int64s, depths: Int64s, words: Int64s) -> None:
    """Fill `words` by age and item, each to its depth.

    The chains are followed in step, so that their waits for memory overlap.
    """
    newest, cursors = columns.extent[0]["end"] - 1, np.empty(len(items), np.int64)
    for place, item in enumerate(items):
        cursors[place] = columns.newest_link[item]
    for age in range(len(words)):
        for place in range(len(items)):
            link = columns.links[unsigned(cursors[place])]
            due = np.int64(link["block"] == newest - age)
            words[age, place] = link["word"] & -(due & (age < depths[place]))
            cursors[place] += (link["previous"] - cursors[place]) & -due


@kernel
def cover_of(columns: Columns, items: Int64s, depth: int) -> Int64s:
    """The baskets that hold all the items, in the newest `depth` blocks, newest first."""
    newest, cover = columns.extent[0]["end"] - 1, np.empty(depth, np.int64)
    for age in range(depth):
        cover[age] = columns.counted[newest - age]
    for item in items:
        wider, cover = cover, np.zeros(depth, np.int64)
        link = columns.links[columns.newest_link[item]]
        while newest - link["block"] < depth:
            age = unsigned(newest - link["block"])
            cover[age] = wider[age] & link["word"]
            link = columns.links[unsigned(link["previous"])]
    return cover


@kernel
def counts_of(columns: Columns, cover: Int64s) -> Counts:
    newest = columns.extent[0]["end"] - 1
    hits, trials = np.zeros(len(cover) + 1, np.int64), np.zeros(len(cover) + 1, np.int64)
    for age, word in enumerate(cover):
        if len(columns.targets):
            hits[age + 1] = hits[age] + popcount(word & columns.targets[newest - age])
            trials[age + 1] = trials[age] + popcount(word)
        else:
            hits[age + 1] = hits[age] + popcount(word)
            trials[age + 1] = trials[age] + columns.block
    return Counts(hits, trials)
