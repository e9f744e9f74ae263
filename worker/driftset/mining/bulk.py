"""Every closed itemset of a window, mined from scratch."""

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import hot, kernel, prefetch, subkernel
from driftset.mining.bitmaps import bit, members
from driftset.mining.findings import Findings
from driftset.mining.projection import Projection, holders_of, project
from driftset.mining.search import OUTSIDERS_END_BRANCH, OUTSIDERS_IMPOSSIBLE, search
from driftset.mining.window import Window, basket_in


@kernel
def mine(window: Window, frequent: Int32s, ranks: Int32s, found: Findings) -> None:
    """Note a compact window's closed itemsets. `frequent` holds the first items by `ranks`."""
    occurrences = 0.0
    for item in frequent:
        occurrences += window.counts[item]
    # Crossing all bitmaps, 512 bits a step, against meeting all pairs within the baskets.
    if (1.0 * len(frequent) * window.size) ** 2 / 512 < occurrences**2:
        bitmaps = np.zeros((len(frequent) + 1, window.end // 64 + 1), np.int64)
        _fill_bitmaps(window, ranks, bitmaps)
        search(window, frequent, bitmaps, frequent[:0], OUTSIDERS_IMPOSSIBLE, found)
    else:
        _mine_by_rarest_item(window, frequent, ranks, found)


@hot
def _fill_bitmaps(window: Window, ranks: Int32s, bitmaps: Int64s) -> None:
    """A row for each frequent item, then one for all baskets, which the other items fall into."""
    last = len(bitmaps) - 1
    for slot in range(window.end):
        bitmaps[last, slot >> 6] |= bit(slot)
        for item in basket_in(window, slot):
            bitmaps[min(ranks[item], last), slot >> 6] |= bit(slot)


@subkernel
def _mine_by_rarest_item(window: Window, frequent: Int32s, ranks: Int32s, found: Findings) -> None:
    """Search each item's own baskets for the itemsets in which it is the rarest.

    In sparse data these baskets are few, and few items are frequent among them.
    """
    all_slots = members(window.present)
    projection = project(window, all_slots, ranks, len(frequent))
    met = np.empty(len(projection.ranks), np.int64)
    tally = np.zeros(len(frequent), np.int32)
    row_of = np.full(len(frequent), -1, np.int32)
    for rank in range(len(frequent)):
        holders = holders_of(projection, rank)
        if len(holders) < found.floor:
            break
        meetings = met[: _meet(projection, holders, rank, met)]
        companions = _companions(meetings, rank, found.floor, tally)
        items, slots = np.empty(len(companions), np.int32), np.empty(len(holders), np.int32)
        for row, companion in enumerate(companions):
            items[row], row_of[companion] = frequent[companion], row
        bitmaps = np.zeros((len(items), (len(holders) + 63) // 64), np.int64)
        for basket, holder in enumerate(holders):
            slots[basket] = all_slots[holder]
            bitmaps[-1, basket >> 6] |= bit(basket)
        for meeting in meetings:
            # Other items fall into row -1, the item's own, where the bit is set anyway.
            bitmaps[row_of[meeting >> 32], (meeting & 0xFFFF_FFFF) >> 6] |= bit(meeting)
        for companion in companions:
            row_of[companion] = -1
        search(window, items, bitmaps, slots, OUTSIDERS_END_BRANCH, found)


@hot
def _meet(projection: Projection, holders: Int32s, rank: int, met: Int64s) -> int:
    """List each earlier rank in these baskets, as `rank << 32 | basket`. Returns how many."""
    ranks = projection.ranks
    size, last = 0, len(holders) - 1
    for basket, holder in enumerate(holders):
        prefetch(projection.starts, holders[min(basket + 16, last)])
        prefetch(ranks, projection.starts[holders[min(basket + 8, last)]])
        cell = projection.starts[holder]
        while ranks[cell] < rank:
            met[size] = np.int64(ranks[cell]) << 32 | basket
            size += 1
            cell += 1
    return size


@subkernel
def _companions(meetings: Int64s, rank: int, floor: int, tally: Int32s) -> Int32s:
    """The ranks met `floor` times, then the item's own. `tally` is left at zero."""
    reached = np.zeros(rank // 64 + 1, np.int64)
    reached[rank >> 6] = bit(rank)
    for meeting in meetings:
        other = meeting >> 32
        tally[other] += 1
        if tally[other] == floor:
            reached[other >> 6] |= bit(other)
    tally[:rank].fill(0)
    return members(reached)
