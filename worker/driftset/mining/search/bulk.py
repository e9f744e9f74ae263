"""Every closed itemset of a window, mined from scratch."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import members
from driftset.bitsets.matrix import bitmap_of, fill_from_baskets, matrix_in
from driftset.jit import kernel, new_buffer, subkernel
from driftset.mining.search.cooccurrences import (
    fill_from_projection,
    keep_frequent,
    new_projection,
    project,
    same_tids_as_later,
)
from driftset.mining.search.depth_first import (
    ALL_CLOSED,
    SKIP_UNCLOSED,
    Searcher,
    new_searcher,
    search,
)
from driftset.mining.search.findings import Findings
from driftset.mining.window.slots import Window


@kernel
def mine(window: Window, frequent: Int32s, ranks: Int32s, found: Findings) -> None:
    """Note a compact window's closed itemsets. `frequent` holds the first items by `ranks`."""
    searcher, items = new_searcher(window, found), np.empty(len(frequent), np.int64)
    occurrences = 0.0
    for rank, item in enumerate(frequent):
        items[rank] = item
        occurrences += window.counts[item]
    # Intersecting all bitmaps, 512 bits a step, against listing all pairs within the baskets.
    if (1.0 * len(frequent) * window.size) ** 2 / 512 < occurrences**2:
        present = window.present[: window.end // 64 + 1]
        matrix = matrix_in(new_buffer(), len(items), len(present))
        fill_from_baskets(matrix, window.items, window.offsets, members(present), ranks, len(items))
        search(searcher, items, matrix, present, frequent[:0], items[:0], ALL_CLOSED)
    else:
        _mine_by_rarest_item(searcher, frequent, ranks, items)


@subkernel
def _mine_by_rarest_item(
    searcher: Searcher, frequent: Int32s, ranks: Int32s, scratch: Int64s
) -> None:
    """Search each item's projected database for the itemsets in which it is the rarest.

    In sparse data it has few baskets, and few items are frequent among them.
    """
    window, found, buffer = searcher.window, searcher.found, new_buffer()
    projection = new_projection(window, frequent, ranks)
    redundant, among = same_tids_as_later(projection), np.empty(window.end // 64 + 1, np.int64)
    for rank, item in enumerate(frequent):
        if window.counts[item] < found.floor:
            break
        if redundant[rank]:  # it is the rarest in no closed itemset
            continue
        project(projection, rank)
        own_row = keep_frequent(projection, found.floor, scratch)
        items, width = scratch[: own_row + 1], projection.baskets // 64 + 1
        matrix = matrix_in(buffer, own_row, width)
        fill_from_projection(matrix, projection, own_row)
        for row in range(own_row):
            items[row] = frequent[items[row]]
        items[own_row] = item
        for place, word in enumerate(bitmap_of(matrix, own_row)):
            among[place] = word
        slots, signatures = projection.slots, projection.signatures
        search(searcher, items, matrix, among[:width], slots, signatures, SKIP_UNCLOSED)
