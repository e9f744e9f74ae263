"""Every closed itemset of a window, mined from scratch."""

import numpy as np

from driftset.batch import Int32s
from driftset.jit import kernel, subkernel
from driftset.mining.bitmaps import bit, members
from driftset.mining.findings import Findings
from driftset.mining.search import OUTSIDERS_END_BRANCH, OUTSIDERS_IMPOSSIBLE, search
from driftset.mining.window import Window, covering, item_bitmaps


@kernel
def mine(window: Window, frequent: Int32s, found: Findings) -> None:
    """Note the closed itemsets over the `frequent` items, which stand most frequent first."""
    occurrences = 0
    for item in frequent:
        occurrences += int(window.counts[item])
    # Crossing all bitmaps costs the first, meeting the pairs within the baskets the second.
    if (len(frequent) * window.size) ** 2 / 512 < 1.0 * occurrences**2:
        bitmaps = item_bitmaps(window, frequent)
        search(window, frequent, bitmaps, frequent[:0], OUTSIDERS_IMPOSSIBLE, found)
    else:
        _mine_by_rarest_item(window, frequent, found)


@subkernel
def _mine_by_rarest_item(window: Window, frequent: Int32s, found: Findings) -> None:
    """Search each item's own baskets for the itemsets in which it is the rarest.

    In sparse data these baskets are few, and few items are frequent among them.
    """
    # For each basket, the ranks of its items that have had their turn.
    starts = window.offsets
    ends = starts.copy()
    ranks = np.empty(starts[window.end], np.uint32)
    tally = np.zeros(len(frequent), np.int32)
    row_of = np.full(len(frequent), -1, np.int32)

    for rank, item in enumerate(frequent):
        floor = found.floor
        if window.counts[item] < floor:
            break
        slots = covering(window, frequent[rank : rank + 1])
        reached = np.zeros(rank // 64 + 1, np.int64)
        reached[rank >> 6] = bit(rank)
        for slot in slots:
            for cell in range(starts[slot], ends[slot]):
                tally[ranks[cell]] += 1
                if tally[ranks[cell]] == floor:
                    reached[ranks[cell] >> 6] |= bit(ranks[cell])

        companions = members(reached)
        items = np.empty(len(companions), np.int32)
        for row, companion in enumerate(companions):
            items[row], row_of[companion] = frequent[companion], row
        bitmaps = np.zeros((len(items), (len(slots) + 63) // 64), np.int64)
        for basket, slot in enumerate(slots):
            ranks[ends[slot]] = rank
            ends[slot] += 1
            for cell in range(starts[slot], ends[slot]):
                tally[ranks[cell]] = 0
                # Other items fall into row -1, the item's own, where the bit belongs anyway.
                bitmaps[row_of[ranks[cell]], basket >> 6] |= bit(basket)
        for companion in companions:
            row_of[companion] = -1
        search(window, items, bitmaps, slots, OUTSIDERS_END_BRANCH, found)
