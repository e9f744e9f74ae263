"""An item's projected database: its baskets, cut down to the items that are more frequent."""

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s
from driftset.bitsets.bits import LOW_HALF, mixed
from driftset.bitsets.matrix import Matrix, bitmap_of, clear, rows_before, set_bit
from driftset.jit import hot, macro, popcount, prefetch, struct, subkernel, unsigned
from driftset.jit.lanes import LANES, as_bits, at_least, load, store_some
from driftset.mining.search.sorting import sort_few
from driftset.mining.window.slots import Window, basket_in

_HEAD = 2
_AHEAD = 24


@struct
class Projection:
    """Items go by their rank here, and 0 is the most frequent."""

    ranked: Int32s
    """The window: for each basket its slot, the number of its frequent items, and those items."""
    tids: Int32s
    """From `starts[rank]` on, the item's tid-list: where in `ranked` its baskets begin."""
    starts: Int64s

    rank: int
    """The item that the window is projected on."""
    baskets: int
    slots: Int32s
    signatures: Int64s
    """For the closure check: each of its baskets' rarer items, hashed into one word."""
    size: int
    pairs: Int64s
    """Its co-occurrences as `basket << 32 | rank`, with its baskets numbered as in `slots`."""

    tally: Int32s
    rows: Int32s
    """Both by rank, and zero between calls."""
    reached: Int64s


@subkernel
def new_projection(window: Window, frequent: Int32s, ranks: Int32s) -> Projection:
    """For a compact window. `frequent` holds the first items by `ranks`."""
    # One cell longer, so that the cursors of a counting sort can end up as the starts.
    starts = np.zeros(len(frequent) + 2, np.int64)
    for rank, item in enumerate(frequent):
        starts[rank + 2] = starts[rank + 1] + window.counts[item]
    projection = Projection(
        ranked=np.empty(starts[-1] + _HEAD * window.end + LANES, np.int32),
        tids=np.empty(starts[-1], np.int32),
        starts=starts,
        rank=0,
        baskets=0,
        slots=np.empty(window.end, np.int32),
        signatures=np.empty(window.end, np.int64),
        size=0,
        pairs=np.empty(starts[-1] + LANES, np.int64),
        tally=np.zeros(len(frequent), np.int32),
        rows=np.zeros(len(frequent), np.int32),
        reached=np.empty(len(frequent) + LANES, np.int64),
    )
    _fill_tid_lists(projection, window, ranks)
    return projection


@hot
def _fill_tid_lists(projection: Projection, window: Window, ranks: Int32s) -> None:
    ranked, tids, cursors = projection.ranked, projection.tids, projection.starts[1:]
    frequent, start = len(projection.tally), 0
    for slot in range(window.end):
        end = start + _HEAD
        for item in basket_in(window, slot):
            rank = ranked[unsigned(end)] = ranks[unsigned(item)]
            end += rank < frequent
        ranked[start], ranked[start + 1] = slot, end - start - _HEAD
        for rank in ranked[start + _HEAD : end]:
            tids[unsigned(cursors[unsigned(rank)])] = start
            cursors[unsigned(rank)] += 1
        start = end


@macro
def _tids_of(projection: Projection, rank: int) -> Int32s:
    return projection.tids[projection.starts[rank] : projection.starts[rank + 1]]


@subkernel
def same_tids_as_later(projection: Projection) -> Flags:
    """Marks the ranks that are in exactly the baskets of a later rank. It may miss some."""
    ranks = len(projection.tally)
    marked, latest = np.zeros(ranks, np.bool_), np.zeros(ranks, np.int32)
    for rank in range(ranks - 1, -1, -1):
        ours = _tids_of(projection, rank)
        bucket = mixed(mixed(len(ours), ours[0]), ours[-1]) % ranks
        theirs = _tids_of(projection, latest[bucket])
        if latest[bucket] > rank and len(ours) == len(theirs):
            same = 0
            while same < len(ours) and ours[same] == theirs[same]:
                same += 1
            marked[rank] = same == len(ours)
        latest[bucket] = rank
    return marked


@hot
def project(projection: Projection, rank: int) -> None:
    """List an item's baskets, and its co-occurrences with more frequent items."""
    ranked, slots, pairs, size = projection.ranked, projection.slots, projection.pairs, 0
    tids = _tids_of(projection, rank)
    for basket, start in enumerate(tids):
        soon = tids[unsigned(min(basket + _AHEAD, len(tids) - 1))]
        prefetch(ranked, soon)
        prefetch(ranked, soon + LANES + 1)
        slots[basket] = ranked[unsigned(start)]
        cell, end = start + _HEAD, start + _HEAD + ranked[unsigned(start) + 1]
        signature = 0
        while cell < end:
            others, held = load(ranked, cell), rows_before(end - cell, 0)
            earlier = held & ~at_least(others, rank)
            signature |= as_bits(others, held & at_least(others, rank + 1))
            store_some(pairs, size, others | basket << 32, earlier)
            size += popcount(earlier)
            cell += LANES
        projection.signatures[basket] = signature
    projection.rank, projection.baskets, projection.size = rank, len(tids), size


@hot
def keep_frequent(projection: Projection, floor: int, ranks: Int64s) -> int:
    """Write the ranks that co-occur `floor` times, in order, and return how many there are.

    Only their pairs stay, each with the rank's row in that order.
    """
    pairs, rows, tally = projection.pairs[: projection.size], projection.rows, projection.tally
    size, kept = _frequent_ranks(projection, floor, ranks), 0
    if projection.rank < LANES * len(pairs):
        tally[: projection.rank].fill(0)
    else:
        for pair in pairs:
            tally[pair & LOW_HALF] = 0

    for row in range(size):
        rows[ranks[row]] = row + 1
    for pair in pairs[: len(pairs) if size else 0]:
        row = rows[pair & LOW_HALF]
        pairs[kept] = (pair & ~LOW_HALF) + row - 1
        kept += row > 0
    for row in range(size):
        rows[ranks[row]] = 0
    projection.size = kept
    return size


@hot
def _frequent_ranks(projection: Projection, floor: int, ranks: Int64s) -> int:
    """At floor 1, a lone co-occurrence matters only in a basket that has no rarer item."""
    tally, reached, size, least = projection.tally, projection.reached, 0, max(floor, 2)
    for pair in projection.pairs[: projection.size]:
        other = pair & LOW_HALF
        if floor == 1 and tally[other] == 0 and projection.signatures[pair >> 32] == 0:
            tally[other] = 1
        tally[other] += 1
        if tally[other] == least:
            reached[size] = other
            size += 1
    if size * size <= LANES * projection.rank:  # sorting these is cheaper than reading all
        sort_few(reached, size, ranks)
        return size
    size = 0
    for other in range(projection.rank):
        ranks[size] = other
        size += tally[other] >= least
    return size


@hot
def fill_from_projection(matrix: Matrix, projection: Projection, own_row: int) -> None:
    """A bit for each of the item's baskets, and a row for each other item, then for itself."""
    clear(matrix)
    for pair in projection.pairs[: projection.size]:
        set_bit(matrix, pair & LOW_HALF, pair >> 32)
    own = bitmap_of(matrix, own_row)
    for place in range(len(own)):
        own[place] = -1
    own[-1] = ~(-1 << (projection.baskets & 63))
