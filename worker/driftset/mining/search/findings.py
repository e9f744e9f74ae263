"""The itemsets that a search has found, bounded in their number and in their items."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.jit import extended, hot, kernel, popcount, struct, subkernel, unsigned
from driftset.jit.lanes import LANES, load, store_some

_OUT_OF_REACH = 2**31 - 1
_LOW_FLOOR = 4


@struct
class Findings:
    """Whenever they are well past a bound, `floor` rises and the itemsets below it go."""

    floor: int
    """The least count that the search still looks for."""
    most_itemsets: int
    most_items: int
    rises_left: int
    """After so many more rises the search is abandoned, by a floor that nothing reaches."""
    abandoned_at: int
    """The floor that it had reached by then, or 0."""
    size: int
    items: Int32s
    offsets: Int64s
    counts: Int32s


@kernel
def new_findings(floor: int, most_itemsets: int, most_items: int, rises: int) -> Findings:
    items, offsets, counts = np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros(0, np.int32)
    return Findings(floor, most_itemsets, most_items, rises, 0, 0, items, offsets, counts)


@hot
def note(found: Findings, items: Int64s, rows: Int64s, count: int) -> None:
    """Add an itemset, unless it is empty. `rows` has a mask for each `LANES` of `items`."""
    start = end = found.offsets[found.size]
    if found.size == len(found.counts) or start + len(items) > len(found.items):
        _reserve(found, start + len(items))
    for group in range(len(rows)):
        store_some(found.items, end, load(items, group * LANES), rows[group])
        end += popcount(rows[group])
    found.counts[found.size], found.offsets[found.size + 1] = count, end
    found.size += end > start
    # Trimming waits for a surplus, but from a low floor even one step drops many.
    most = found.most_itemsets + (found.most_itemsets // 4 if found.floor > _LOW_FLOOR else 0)
    if found.size > most or 2 * end > 3 * found.most_items:
        _trim(found)
        if found.rises_left == 0:
            found.abandoned_at, found.floor, found.size = found.floor, _OUT_OF_REACH, 0
        found.rises_left -= 1


@subkernel
def _reserve(found: Findings, items: int) -> None:
    found.items = extended(found.items, 2 * items)
    found.counts = extended(found.counts, 2 * found.size + 1)
    found.offsets = extended(found.offsets, len(found.counts) + 1)


@subkernel
def _trim(found: Findings) -> None:
    """Raise the floor to the least count at which the itemsets fit."""
    items, offsets, counts = found.items, found.offsets, found.counts
    highest = 0
    for itemset in range(found.size):
        highest = max(highest, counts[itemset])
    tally, lengths = np.zeros(highest + 1, np.int32), np.zeros(highest + 1, np.int64)
    for itemset in range(found.size):
        tally[counts[itemset]] += 1
        lengths[counts[itemset]] += offsets[itemset + 1] - offsets[itemset]
    floor, _ = least_fitting(lengths, offsets[found.size], 0, found.floor, found.most_items)
    found.floor, _ = least_fitting(tally, found.size, 0, floor, found.most_itemsets)
    size = cell = start = 0
    for itemset in range(found.size):
        end = offsets[itemset + 1]
        if counts[itemset] >= found.floor:
            for step in range(end - start):
                items[unsigned(cell + step)] = items[unsigned(start + step)]
            cell += end - start
            counts[size] = counts[itemset]
            size += 1
            offsets[size] = cell
        start = end
    found.size = size


@subkernel
def least_fitting(
    tally: Int32s | Int64s, total: int, floor: int, least: int, most: int
) -> tuple[int, int]:
    """The least count from `least` on at which at most `most` remain, and how many do.

    `total` remain at `floor`, and `tally[count]` of them have exactly that count.
    """
    while total and (floor < least or total > most):
        total -= tally[floor]
        floor += 1
    return max(floor, least), total


@kernel
def listed(found: Findings) -> tuple[Int32s, Int64s, Int32s, int, int]:
    """The items, offsets and counts of the itemsets that fit, their floor, and `abandoned_at`."""
    if found.size > found.most_itemsets or found.offsets[found.size] > found.most_items:
        _trim(found)
    offsets, counts = found.offsets[: found.size + 1], found.counts[: found.size]
    return found.items[: offsets[-1]], offsets, counts, found.floor, found.abandoned_at
