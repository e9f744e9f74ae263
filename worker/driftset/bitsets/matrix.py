"""The bitmaps of several items, laid out so that sixteen of them are crossed at once.

Each item has a row, and each basket a bit in every row. Rows come in groups of `LANES`: a row is
lane `row & 15` of group `row >> 4`. Within a group, the words for the same 64 baskets stand side by
side.
"""

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.item_index import ItemIndex, copy_bitmap
from driftset.jit import Buffer, hot, macro, prefetch, reuse
from driftset.jit.lanes import LANES, spread, store

Matrix = Int64s


@macro
def matrix_in(buffer: Buffer, rows: int, width: int) -> Matrix:
    """For bitmaps of `width` words, with a spare row after the others. It has yet to be filled."""
    return reuse(buffer, rows // LANES + 1, width * LANES)


@hot
def clear(matrix: Matrix) -> None:
    for group in range(len(matrix)):
        for cell in range(0, matrix.shape[1], LANES):
            store(matrix[group], cell, spread(0))


@hot
def word_at(matrix: Matrix, row: int, place: int) -> int:
    return int(matrix[row >> 4, place * LANES + (row & 15)])


@hot
def set_word(matrix: Matrix, row: int, place: int, word: int) -> None:
    matrix[row >> 4, place * LANES + (row & 15)] = word


@hot
def set_bit(matrix: Matrix, row: int, basket: int) -> None:
    matrix[row >> 4, (basket >> 6) * LANES + (row & 15)] |= bit(basket)


@hot
def rows_before(row: int, group: int) -> int:
    """Which of a group's rows come before this row, as a mask."""
    return (1 << min(max(row - group * LANES, 0), LANES)) - 1


@hot
def fill_from_index(matrix: Matrix, index: ItemIndex, items: Int64s) -> None:
    """A row for each item, a bit for each slot. Baskets that have left may still show."""
    clear(matrix)
    for row, item in enumerate(items):
        copy_bitmap(index, item, matrix[row >> 4], row & 15, LANES)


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
            set_bit(matrix, min(ranks[item], cut), basket)
