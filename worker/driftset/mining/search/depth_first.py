"""The closed itemsets within a given set of items, by depth-first search over bitmaps.

This is LCM (Uno, Kiyomi and Arimura, 2004). A closed itemset grows by one item, and then to its
closure: all the items that its baskets share. If that adds a rarer item, another branch finds the
same itemset and this one ends, so none is found twice. Items go by their row in the matrix.
"""

from typing import NamedTuple

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.cover import Cover, narrow, support
from driftset.bitsets.matrix import Matrix, bitmap_of, overlaps, rows_before
from driftset.bitsets.wide import WIDE, lay_out, narrow_wide, overlap, within
from driftset.jit import (
    Buffer,
    highest_bit,
    hot,
    new_buffer,
    reuse,
    struct,
    subkernel,
    unsigned,
)
from driftset.jit.lanes import LANES, Lanes, at_least, equal, load, padded, spread, store
from driftset.mining.search.closure import is_closed, new_check
from driftset.mining.search.findings import Findings, note
from driftset.mining.search.stack import (
    NO_ROW,
    TOP,
    Stack,
    cover_at,
    descend,
    new_stack,
    next_row,
)
from driftset.mining.window.slots import Window

# An item from outside the search may be in all baskets of an itemset, which is then not closed.
# A search is told that there is no such item, or to skip such itemsets, or to note them as count 0.
ALL_CLOSED, SKIP_UNCLOSED, ZERO_UNCLOSED = range(3)


@struct
class Searcher:
    window: Window
    found: Findings
    stack: tuple[Buffer, ...]
    items: Buffer
    bitmaps: Buffer
    signatures: Buffer


class _Rows(NamedTuple):
    items: Int64s
    matrix: Matrix
    bitmaps: Int64s
    """The matrix as plain bitmaps, if they are wide."""


@subkernel
def new_searcher(window: Window, found: Findings) -> Searcher:
    stack = new_buffer(), new_buffer(), new_buffer(), new_buffer()
    return Searcher(window, found, stack, new_buffer(), new_buffer(), new_buffer())


@hot
def search(
    searcher: Searcher,
    items: Int64s,
    matrix: Matrix,
    among: Int64s,
    slots: Int32s,
    signatures: Int64s,
    policy: int,
) -> None:
    """Note the closed itemsets of the baskets in `among`, within `items`.

    These stand most frequent first, as the matrix has them. Bit `n` stands for the basket in
    `slots[n]`, or in slot `n` if `slots` is empty. For `signatures`, see `new_check`.
    """
    window, found = searcher.window, searcher.found
    rows = _rows(searcher, items, matrix, len(among))
    check = new_check(window, items, slots, signatures, searcher.signatures, len(among))
    stack = new_stack(searcher.stack, len(items), among, window.longest)
    depth, row, cover, count = 0, len(items), cover_at(stack, TOP), support(among)
    while row != NO_ROW:
        depth, row = unsigned(depth), unsigned(row)
        if _close(stack, depth, row, rows, cover, count, found.floor):
            itemset = stack.itemset[depth + 1]
            closed = policy == ALL_CLOSED or is_closed(check, itemset, cover, count)
            if closed or policy == ZERO_UNCLOSED:
                note(found, rows.items, itemset, count if closed else 0)
                depth = descend(stack, depth, row, cover)
        depth, row = _next_branch(stack, depth, found.floor)
        if row != NO_ROW:
            cover, count = _narrow(stack, unsigned(depth), unsigned(row), rows)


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
        elif stack.counts[depth, unsigned(row)] >= floor:
            return depth, row
    return depth, NO_ROW


@hot
def _is_wide(stack: Stack, cover: Cover) -> bool:
    return bool(WIDE < cover.size == stack.size[TOP])


@hot
def _narrow(stack: Stack, depth: int, row: int, rows: _Rows) -> tuple[Cover, int]:
    cover, words, places = cover_at(stack, depth), stack.words[depth + 1], stack.places[depth + 1]
    count = stack.counts[depth, row]
    if _is_wide(stack, cover):
        return narrow_wide(cover, rows.bitmaps[row], count, words, places), count
    return narrow(cover, bitmap_of(rows.matrix, row), words, places), count


@hot
def _close(
    stack: Stack, depth: int, row: int, rows: _Rows, cover: Cover, count: int, floor: int
) -> bool:
    """Fill the next depth with the closure after adding a row. False if that adds a rarer row."""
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
        other = unsigned(group * LANES + highest_bit(live))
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
