"""Every closed itemset of a window, mined from scratch."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import members
from driftset.bitsets.matrix import fill_from_baskets, matrix_in, word_at
from driftset.jit import kernel, new_buffer, subkernel
from driftset.mining.search.cooccurrences import (
    fill_from_meetings,
    keep_frequent,
    meet,
    new_meetings,
    with_rarer_twin,
)
from driftset.mining.search.depth_first import (
    OUTSIDERS_END_BRANCH,
    OUTSIDERS_IMPOSSIBLE,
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
    # Crossing all bitmaps, 512 bits a step, against meeting all pairs within the baskets.
    if (1.0 * len(frequent) * window.size) ** 2 / 512 < occurrences**2:
        present = window.present[: window.end // 64 + 1]
        matrix = matrix_in(new_buffer(), len(items), len(present))
        fill_from_baskets(matrix, window.items, window.offsets, members(present), ranks, len(items))
        search(searcher, items, matrix, present, frequent[:0], OUTSIDERS_IMPOSSIBLE)
    else:
        _mine_by_rarest_item(searcher, frequent, ranks, items)


@subkernel
def _mine_by_rarest_item(
    searcher: Searcher, frequent: Int32s, ranks: Int32s, scratch: Int64s
) -> None:
    """Search each item's own baskets for the itemsets in which it is the rarest.

    In sparse data these baskets are few, and few items are frequent among them.
    """
    window, found, buffer = searcher.window, searcher.found, new_buffer()
    meetings = new_meetings(window, frequent, ranks)
    twinned, among = with_rarer_twin(meetings), np.empty(window.end // 64 + 1, np.int64)
    for rank, item in enumerate(frequent):
        if window.counts[item] < found.floor:
            break
        if twinned[rank]:  # it is the rarest in no closed itemset
            continue
        meet(meetings, rank)
        own_row = keep_frequent(meetings, found.floor, scratch)
        items, width = scratch[: own_row + 1], meetings.baskets // 64 + 1
        matrix = matrix_in(buffer, own_row, width)
        fill_from_meetings(matrix, meetings, own_row)
        for row in range(own_row):
            items[row] = frequent[items[row]]
        items[own_row] = item
        for place in range(width):
            among[place] = word_at(matrix, own_row, place)
        search(searcher, items, matrix, among[:width], meetings.slots, OUTSIDERS_END_BRANCH)
