"""Some of the window's baskets, cut down to their most frequent items and sorted."""

from typing import NamedTuple

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import hot, macro, subkernel
from driftset.mining.window import Window, basket_in


class Projection(NamedTuple):
    ranks: Int32s
    """From `starts[basket]` on, its ranks in rising order, closed by the rank it was cut at."""
    starts: Int64s
    holders: Int32s
    """From `holder_starts[rank]` on, the baskets that hold it."""
    holder_starts: Int64s


@subkernel
def project(window: Window, slots: Int32s, ranks: Int32s, cut: int) -> Projection:
    """The baskets in these slots, with the items that rank before `cut`."""
    # Each is one cell longer, so that the cursors of a counting sort can end up as the starts.
    starts, holder_starts = np.zeros(len(slots) + 2, np.int64), np.zeros(cut + 2, np.int64)
    _measure(window, slots, ranks, starts[2:], holder_starts[2:])
    for basket in range(len(slots)):
        starts[basket + 2] += starts[basket + 1]
    for rank in range(cut):
        holder_starts[rank + 2] += holder_starts[rank + 1]
    sorted_ranks, holders = np.empty(starts[-1], np.int32), np.empty(holder_starts[-1], np.int32)
    projection = Projection(sorted_ranks, starts, holders, holder_starts)
    _transpose_twice(window, slots, ranks, cut, projection)
    return projection


@hot
def _measure(window: Window, slots: Int32s, ranks: Int32s, sizes: Int64s, counts: Int64s) -> None:
    for basket, slot in enumerate(slots):
        size = 1
        for item in basket_in(window, slot):
            if ranks[item] < len(counts):
                counts[ranks[item]] += 1
                size += 1
        sizes[basket] = size


@hot
def _transpose_twice(
    window: Window, slots: Int32s, ranks: Int32s, cut: int, projection: Projection
) -> None:
    """Listing the baskets by rank, and then the ranks by basket, sorts them in linear time."""
    holder_cursors, cursors = projection.holder_starts[1:], projection.starts[1:]
    for basket, slot in enumerate(slots):
        for item in basket_in(window, slot):
            if ranks[item] < cut:
                projection.holders[holder_cursors[ranks[item]]] = basket
                holder_cursors[ranks[item]] += 1
    for rank in range(cut):
        for basket in holders_of(projection, rank):
            projection.ranks[cursors[basket]] = rank
            cursors[basket] += 1
    for basket in range(len(slots)):
        projection.ranks[cursors[basket]] = cut
        cursors[basket] += 1


@macro
def holders_of(projection: Projection, rank: int) -> Int32s:
    return projection.holders[projection.holder_starts[rank] : projection.holder_starts[rank + 1]]
