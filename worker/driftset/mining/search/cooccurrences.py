"""For one frequent item at a time: the more frequent items that it meets in its baskets."""

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s
from driftset.bitsets.bits import LOW_HALF, mixed
from driftset.bitsets.matrix import Matrix, clear, rows_before, set_bit, set_word
from driftset.jit import hot, lean, macro, popcount, prefetch, struct, subkernel
from driftset.jit.lanes import LANES, at_least, load, store_some
from driftset.mining.search.sorting import sort_few
from driftset.mining.window.slots import Window, basket_in

_HEAD = 2
_AHEAD = 24


@struct
class Meetings:
    ranked: Int32s
    """The window: for each basket its slot, the number of its frequent items, and their ranks."""
    holders: Int32s
    """From `starts[rank]` on, where in `ranked` the baskets that hold it begin."""
    starts: Int64s

    rank: int
    """The current item."""
    baskets: int
    slots: Int32s
    size: int
    met: Int64s
    """`basket << 32 | rank` for each meeting, with the item's baskets numbered as in `slots`."""

    tally: Int32s
    places: Int32s
    """Both by rank, and zero between calls."""
    reached: Int64s


@subkernel
def new_meetings(window: Window, frequent: Int32s, ranks: Int32s) -> Meetings:
    """For a compact window. `frequent` holds the first items by `ranks`."""
    # One cell longer, so that the cursors of a counting sort can end up as the starts.
    starts = np.zeros(len(frequent) + 2, np.int64)
    for rank, item in enumerate(frequent):
        starts[rank + 2] = starts[rank + 1] + window.counts[item]
    meetings = Meetings(
        ranked=np.empty(starts[-1] + _HEAD * window.end + LANES, np.int32),
        holders=np.empty(starts[-1], np.int32),
        starts=starts,
        rank=0,
        baskets=0,
        slots=np.empty(window.end, np.int32),
        size=0,
        met=np.empty(starts[-1] + LANES, np.int64),
        tally=np.zeros(len(frequent), np.int32),
        places=np.zeros(len(frequent), np.int32),
        reached=np.empty(len(frequent) + LANES, np.int64),
    )
    _list_holders(meetings, window, ranks)
    return meetings


@hot
def _list_holders(meetings: Meetings, window: Window, ranks: Int32s) -> None:
    ranked, holders, cursors = meetings.ranked, meetings.holders, meetings.starts[1:]
    frequent, start = len(meetings.tally), 0
    for slot in range(window.end):
        end = start + _HEAD
        for item in basket_in(window, slot):
            rank = ranked[end] = ranks[item]
            end += rank < frequent
        ranked[start], ranked[start + 1] = slot, end - start - _HEAD
        for cell in range(start + _HEAD, end):
            holders[cursors[ranked[cell]]] = start
            cursors[ranked[cell]] += 1
        start = end


@subkernel
def with_rarer_twin(meetings: Meetings) -> Flags:
    """Marks ranks whose baskets are just those of a later rank. It may miss some."""
    ranks = len(meetings.tally)
    twinned, latest = np.zeros(ranks, np.bool_), np.zeros(ranks, np.int32)
    for rank in range(ranks - 1, -1, -1):
        ours = _holders_of(meetings, rank)
        likeness = mixed(mixed(len(ours), ours[0]), ours[-1]) % ranks
        theirs = _holders_of(meetings, latest[likeness])
        if latest[likeness] > rank and len(ours) == len(theirs):
            same = 0
            while same < len(ours) and ours[same] == theirs[same]:
                same += 1
            twinned[rank] = same == len(ours)
        latest[likeness] = rank
    return twinned


@macro
def _holders_of(meetings: Meetings, rank: int) -> Int32s:
    return meetings.holders[meetings.starts[rank] : meetings.starts[rank + 1]]


@lean
def meet(meetings: Meetings, rank: int) -> None:
    """Make this item the current one."""
    ranked, slots, met, size = meetings.ranked, meetings.slots, meetings.met, 0
    holders = _holders_of(meetings, rank)
    for basket, start in enumerate(holders):
        soon = holders[min(basket + _AHEAD, len(holders) - 1)]
        prefetch(ranked, soon)
        prefetch(ranked, soon + LANES + 1)
        slots[basket] = ranked[start]
        cell, end = start + _HEAD, start + _HEAD + ranked[start + 1]
        while cell < end:
            others = load(ranked, cell)
            earlier = rows_before(end - cell, 0) & ~at_least(others, rank)
            store_some(met, size, others | basket << 32, earlier)
            size += popcount(earlier)
            cell += LANES
    meetings.rank, meetings.baskets, meetings.size = rank, len(holders), size


@lean
def keep_frequent(meetings: Meetings, floor: int, ranks: Int64s) -> int:
    """Write the ranks that are met `floor` times, in order, and return how many there are.

    Only their meetings stay, each with the rank's place in that order.
    """
    met, places = meetings.met[: meetings.size], meetings.places
    size = _tally(meetings, floor, ranks)
    if meetings.rank < LANES * len(met):
        meetings.tally[: meetings.rank].fill(0)
    else:
        for meeting in met:
            meetings.tally[meeting & LOW_HALF] = 0

    for place in range(size):
        places[ranks[place]] = place + 1
    kept = 0
    for meeting in met[: len(met) if size else 0]:
        place = places[meeting & LOW_HALF]
        met[kept] = (meeting & ~LOW_HALF) + place - 1
        kept += place > 0
    for place in range(size):
        places[ranks[place]] = 0
    meetings.size = kept
    return size


@hot
def _tally(meetings: Meetings, floor: int, ranks: Int64s) -> int:
    tally, reached, size = meetings.tally, meetings.reached, 0
    for meeting in meetings.met[: meetings.size]:
        other = meeting & LOW_HALF
        tally[other] += 1
        if tally[other] == floor:
            reached[size] = other
            size += 1
    if size * size <= LANES * meetings.rank:
        sort_few(reached, size, ranks)
        return size
    size = 0
    for other in range(meetings.rank):
        ranks[size] = other
        size += tally[other] >= floor
    return size


@lean
def fill_from_meetings(matrix: Matrix, meetings: Meetings, own_row: int) -> None:
    """A bit for each of the item's baskets, and a row for each item met, then for itself."""
    clear(matrix)
    for meeting in meetings.met[: meetings.size]:
        set_bit(matrix, meeting & LOW_HALF, meeting >> 32)
    for place in range(meetings.baskets >> 6):
        set_word(matrix, own_row, place, -1)
    set_word(matrix, own_row, meetings.baskets >> 6, ~(-1 << (meetings.baskets & 63)))
