"""The bitmaps of several items, laid out so that a cover is intersected with sixteen at once.

Each item has a row, and each basket a bit in every row. Rows come in groups of `LANES`: a row is
lane `row & 15` of group `row >> 4`. Within a group, the words for the same 64 baskets stand side by
side.
"""

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.cover import Cover
from driftset.bitsets.item_index import ItemIndex, copy_bitmap
from driftset.jit import Buffer, hot, macro, prefetch, reuse, unsigned
from driftset.jit.lanes import LANES, Lanes, load, popcounts, spread, store

Matrix = Int64s


@macro
def matrix_in(buffer: Buffer, rows: int, width: int) -> Matrix:
    """For bitmaps of `width` words, with a spare row after the others. It has yet to be filled."""
    return reuse(buffer, rows // LANES + 1, width * LANES)


@macro
def bitmap_of(matrix: Matrix, row: int) -> Int64s:
    return matrix[row >> 4, row & 15 :: LANES]


@hot
def clear(matrix: Matrix) -> None:
    for group in range(len(matrix)):
        for cell in range(0, matrix.shape[1], LANES):
            store(matrix[group], cell, spread(0))


@hot
def set_bit(matrix: Matrix, row: int, basket: int) -> None:
    matrix[unsigned(row) >> 4, (unsigned(basket) >> 6) * LANES + (row & 15)] |= bit(basket)


@hot
def rows_before(row: int, group: int) -> int:
    """Which of a group's rows come before this row, as a mask."""
    return (1 << min(max(row - group * LANES, 0), LANES)) - 1


@hot
def overlaps(cover: Cover, matrix: Matrix, group: int) -> Lanes:
    """For each row of a group, how many baskets of the cover are in it."""
    counts = spread(0)
    for entry in range(cover.size):
        shared = load(matrix[group], cover.places[entry] * LANES) & cover.words[entry]
        counts = counts + popcounts(shared)
    return counts


@hot
def fill_from_index(matrix: Matrix, index: ItemIndex, items: Int64s) -> None:
    """A row for each item, a bit for each slot. Baskets that have left may still show."""
    clear(matrix)
    for row, item in enumerate(items):
        copy_bitmap(index, item, bitmap_of(matrix, row))


@hot
def fill_from_baskets(
    matrix: Matrix, items: Int32s, offsets: Int64s, slots: Int32s, ranks: Int32s, cut: int
) -> None:
    """A row for each rank before `cut`, a bit for each of `slots`. Other ranks share row `cut`."""
    clear(matrix)
    last = len(slots) - 1
    for basket, slot in enumerate(slots):
        prefetch(offsets, slots[min(basket + 16, last)])
        soon = offsets[slots[min(basket + 8, last)]]
        prefetch(items, soon)
        prefetch(items, soon + LANES)
        for item in items[offsets[slot] : offsets[slot + 1]]:
            set_bit(matrix, min(ranks[unsigned(item)], cut), basket)
