"""A bounded list of itemsets with their counts."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.jit import extended, hot, kernel, popcount, struct, subkernel
from driftset.jit.lanes import LANES, load, store_some


@struct
class Findings:
    """Whenever far more than `capacity` are noted, `floor` rises and those below it go."""

    floor: int
    capacity: int
    size: int
    items: Int32s
    offsets: Int64s
    counts: Int32s


@kernel
def new_findings(floor: int, capacity: int) -> Findings:
    items, offsets, counts = np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros(0, np.int32)
    return Findings(floor, capacity, 0, items, offsets, counts)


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
    if found.size > found.capacity + found.capacity // 2:
        trim(found)


@subkernel
def _reserve(found: Findings, items: int) -> None:
    found.items = extended(found.items, 2 * items)
    found.counts = extended(found.counts, 2 * found.size + 1)
    found.offsets = extended(found.offsets, len(found.counts) + 1)


@hot
def trim(found: Findings) -> None:
    """Raise the floor to the least count at which the itemsets fit."""
    if found.size > found.capacity:
        _trim(found)


@subkernel
def _trim(found: Findings) -> None:
    items, offsets, counts = found.items, found.offsets, found.counts
    highest = 0
    for itemset in range(found.size):
        highest = max(highest, counts[itemset])
    tally = np.zeros(highest + 1, np.int32)
    for itemset in range(found.size):
        tally[counts[itemset]] += 1
    floor, _ = least_fitting(tally, found.size, 0, 0, found.capacity)
    found.floor = max(floor, found.floor + 1)
    size = cell = start = 0
    for itemset in range(found.size):
        end = offsets[itemset + 1]
        if counts[itemset] >= found.floor:
            for source in range(start, end):
                items[cell] = items[source]
                cell += 1
            counts[size] = counts[itemset]
            size += 1
            offsets[size] = cell
        start = end
    found.size = size


@subkernel
def least_fitting(tally: Int32s, size: int, floor: int, least: int, most: int) -> tuple[int, int]:
    """The least count from `least` on that at most `most` itemsets reach, and their number.

    `size` itemsets reach `floor`, and `tally[count]` of them have exactly that count.
    """
    while size and (floor < least or size > most):
        size -= tally[floor]
        floor += 1
    return max(floor, least), size


@kernel
def listed(found: Findings) -> tuple[Int32s, Int64s, Int32s, int]:
    """The items, offsets and counts of the itemsets that fit, and the floor at which they do."""
    trim(found)
    offsets = found.offsets[: found.size + 1]
    return found.items[: offsets[-1]], offsets, found.counts[: found.size], found.floor
