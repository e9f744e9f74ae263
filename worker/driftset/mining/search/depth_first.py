"""The closed itemsets within a given set of items, by depth-first search over bitmaps.

This is LCM (Uno, Kiyomi and Arimura, 2004). A closed itemset grows by one item and takes in all
more frequent items that come with it. If a rarer item comes with it too, another branch finds the
same itemset and this one ends, so none is found twice.
"""

from typing import NamedTuple

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.cover import Cover, narrow, overlaps
from driftset.bitsets.matrix import Matrix, rows_before
from driftset.bitsets.wide import WIDE, lay_out, narrow_wide, overlap, within
from driftset.jit import (
    Buffer,
    highest_bit,
    hot,
    lean,
    new_buffer,
    popcount,
    reuse,
    struct,
    subkernel,
)
from driftset.jit.lanes import LANES, Lanes, at_least, equal, load, padded, spread, store
from driftset.mining.search.closure import outsiders_of, share_outsider
from driftset.mining.search.findings import Findings, note
from driftset.mining.search.stack import (
    NO_ROW,
    TOP,
    Stack,
    StackSpace,
    cover_at,
    descend,
    new_stack,
    new_stack_space,
    next_row,
)
from driftset.mining.window.slots import Window

# What to do about an itemset whose baskets share a further item, from outside the given ones.
OUTSIDERS_IMPOSSIBLE, OUTSIDERS_END_BRANCH, OUTSIDERS_VOID_COUNT = range(3)


@struct
class Searcher:
    window: Window
    found: Findings
    stack: StackSpace
    items: Buffer
    bitmaps: Buffer
    sketches: Buffer


class _Rows(NamedTuple):
    items: Int64s
    matrix: Matrix
    bitmaps: Int64s
    """The same one by one, if they are wide."""


@subkernel
def new_searcher(window: Window, found: Findings) -> Searcher:
    return Searcher(window, found, new_stack_space(), new_buffer(), new_buffer(), new_buffer())


@lean
def search(
    searcher: Searcher, items: Int64s, matrix: Matrix, among: Int64s, slots: Int32s, policy: int
) -> None:
    """Note the closed itemsets of the baskets in `among`, within `items`.

    These stand most frequent first, as the matrix has them. Bit `n` stands for the basket in
    `slots[n]`, or in slot `n` if `slots` is empty.
    """
    window, found = searcher.window, searcher.found
    rows = _rows(searcher, items, matrix, len(among))
    outsiders = outsiders_of(window, items, slots, searcher.sketches, len(among))
    stack = new_stack(searcher.stack, len(items), among, window.longest)
    depth, row, cover, count = 0, len(items), cover_at(stack, TOP), 0
    for word in among:
        count += popcount(word)
    while row != NO_ROW:
        if _close(stack, depth, row, rows, cover, count, found.floor):
            itemset = stack.itemset[depth + 1]
            void = policy != OUTSIDERS_IMPOSSIBLE and share_outsider(
                outsiders, itemset, cover, count
            )
            if not void or policy == OUTSIDERS_VOID_COUNT:
                note(found, rows.items, itemset, 0 if void else count)
                depth = descend(stack, depth, row, cover)
        depth, row = _next_branch(stack, depth, found.floor)
        if row != NO_ROW:
            count = stack.counts[depth, row]
            cover = _narrow(stack, depth, row, rows)


@hot
def _rows(searcher: Searcher, items: Int64s, matrix: Matrix, width: int) -> _Rows:
    in_lanes = reuse(searcher.items, 1, padded(len(items)))[0]
    for row, item in enumerate(items):
        in_lanes[row] = item
    bitmaps = reuse(searcher.bitmaps, len(items) if width > WIDE else 0, padded(width))
    lay_out(matrix, bitmaps)
    return _Rows(in_lanes, matrix, bitmaps)


@hot
def _next_branch(stack: Stack, depth: int, floor: int) -> tuple[int, int]:
    """The depth and the row to go on with. The floor may have risen since a row was counted."""
    while depth >= TOP:
        row = next_row(stack, depth)
        if row == NO_ROW:
            depth -= 1
        elif stack.counts[depth, row] >= floor:
            return depth, row
    return depth, NO_ROW


@hot
def _is_wide(stack: Stack, cover: Cover) -> bool:
    return bool(WIDE < cover.size == stack.size[TOP])


@hot
def _narrow(stack: Stack, depth: int, row: int, rows: _Rows) -> Cover:
    cover, words, places = cover_at(stack, depth), stack.words[depth + 1], stack.places[depth + 1]
    if _is_wide(stack, cover):
        return narrow_wide(cover, rows.bitmaps[row], stack.counts[depth, row], words, places)
    return narrow(cover, rows.matrix, row, words, places)


@hot
def _close(
    stack: Stack, depth: int, row: int, rows: _Rows, cover: Cover, count: int, floor: int
) -> bool:
    """Fill the next depth with all that a row's baskets share. False if a rarer row is in that."""
    rarer = 0
    for group in range(stack.live.shape[1]):
        live, start = stack.live[depth, group], group * LANES
        if _is_wide(stack, cover):
            counts = _count_wide(stack, depth, row, rows, cover, count, group)
        else:
            counts = overlaps(cover, rows.matrix, group) if live else spread(0)
        store(stack.counts[depth + 1], start, counts)
        joining = live & equal(counts, count)
        rarer |= joining & ~rows_before(row + 1, group)
        stack.itemset[depth + 1, group] = stack.itemset[depth, group] | joining
        stack.live[depth + 1, group] = live & ~joining & at_least(counts, floor)
        # An untried row that only ever comes with this one would end its own branch.
        untried = rows_before(row, group) if depth > TOP else 0
        stack.live[depth, group] &= ~(untried & equal(counts, load(stack.counts[depth], start)))
    return rarer == 0


@hot
def _count_wide(
    stack: Stack, depth: int, row: int, rows: _Rows, cover: Cover, count: int, group: int
) -> Lanes:
    """As `overlaps`, but of a rarer row it only finds out whether it holds all the baskets."""
    live, counts = stack.live[depth, group], stack.counts[depth + 1]
    while live:
        other = group * LANES + highest_bit(live)
        live ^= bit(other & 15)
        if other < row:
            counts[other] = overlap(cover, rows.bitmaps[other])
        elif stack.counts[depth, other] < count:
            counts[other] = stack.counts[depth, other]
        elif other == row or within(cover, rows.bitmaps[other]):
            counts[other] = count
        else:
            counts[other] = count - 1  # at most
    return load(counts, group * LANES)
