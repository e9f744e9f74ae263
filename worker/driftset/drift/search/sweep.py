"""Takes a stream block by block, and stops where something has changed or changed back."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int64s
from driftset.drift.search.columns import Columns, add_block, cells, counts_of, cover_of, drop_block
from driftset.drift.search.dispersion import Habits, is_bursty, learn
from driftset.drift.search.fisher import Floats
from driftset.drift.search.itemsets import changed_itemsets
from driftset.drift.search.judge import judge, rate
from driftset.drift.search.look import (
    BURSTY_PASSES,
    RATE_PASSES,
    SCALES,
    SUPPORT_PASSES,
    Look,
    Rules,
)
from driftset.jit import hot, kernel, subkernel

MOST_CELLS = 2_000_000
LEAST_DEPTH = 8
"""Blocks leave the view early if it holds more items than that, down to this many."""
FEW_WATCHES = 4
BACK = 0.25
"""A change has ended when at most this share of it is left."""


class Watches(NamedTuple):
    """The changes that have not ended."""

    offsets: Int64s
    items: Int64s
    since: Int64s
    """The first block of each change."""
    before: Floats
    """The rate before it."""
    ended: Int64s
    """Gets how many blocks ago it ended, or 0."""


@kernel
def sweep(
    columns: Columns, rules: Rules, habits: Habits, watches: Watches, clock: int, found: Int64s
) -> int:
    """Go on to the last whole block, or to one at which there is news. `clock` is the number of
    the stream's blocks before block 1. Gives the number of rows `found`."""
    extent = columns.extent[0]
    scratch = np.zeros(len(columns.tiebreaks), np.int64)
    while extent["end"] * columns.block < len(columns.offsets):
        add_block(columns)
        while _too_deep(columns, rules):
            drop_block(columns)
        depth, now = extent["end"] - extent["first"], clock + extent["end"] - 1
        learn(columns, habits, now, scratch)
        habits.burst[0] = max(habits.burst[0] - 1, 0)
        least = min(rules.hold // 2, 4) if is_bursty(habits) else 1
        if depth <= least or now % least:
            continue
        passes = BURSTY_PASSES if is_bursty(habits) else SUPPORT_PASSES
        passes, row = RATE_PASSES if len(columns.targets) else passes, 0
        while now % passes[row, 0]:
            row += 1
        reach = min(passes[row, 1], depth - 1, rules.horizon // 2)
        popular, all_triples = passes[row, 2], passes[row, 3]
        everything = cover_of(columns, np.zeros(0, np.int64), depth if len(columns.targets) else 0)
        overall = counts_of(columns, everything)
        look = Look(rules, _scales(least, reach), popular, all_triples, False, habits, overall)
        rows = changed_itemsets(columns, look, found)
        ended = False
        if rows or now % (4 if len(watches.since) <= FEW_WATCHES else 16) == 0:
            look = Look(rules, _scales(least, depth - 1), 0, 0, True, habits, overall)
            ended = _watch(columns, look, watches)
        if rows or ended:
            return rows
    return 0


@hot
def _too_deep(columns: Columns, rules: Rules) -> bool:
    first, end = columns.extent[0]["first"], columns.extent[0]["end"]
    too_wide = end - first > LEAST_DEPTH and len(cells(columns, first, end)) > MOST_CELLS
    return bool(end - first > rules.horizon or too_wide)


@subkernel
def _scales(least: int, most: int) -> Int64s:
    first = end = 0
    for scale in SCALES:
        first += scale < least
        end += scale <= most
    scales = np.empty(end - first, np.int64)
    for index in range(first, end):
        scales[index - first] = SCALES[index]
    return scales


@subkernel
def _watch(columns: Columns, look: Look, watches: Watches) -> bool:
    """Whether some change has ended. Its itemset is known, so there is no search to allow for."""
    extent, any_ended = columns.extent[0], False
    for index, since in enumerate(watches.since):
        items = watches.items[watches.offsets[index] : watches.offsets[index + 1]]
        depth = extent["end"] - max(since, extent["first"])
        counts = counts_of(columns, cover_of(columns, items, depth))
        _, age = judge(columns, look, items, counts, 0.0)
        if age:
            before = watches.before[index]
            left = (rate(counts, 0, age) - before) / (rate(counts, age, depth) - before)
            if -1 <= left <= BACK:
                watches.ended[index], any_ended = age, True
    return any_ended
