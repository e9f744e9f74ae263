"""Whether some baskets all hold an item from outside those that a search is limited to."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.cover import Cover
from driftset.jit import Buffer, hot, lowest_bit, popcount, reuse
from driftset.mining.window.slots import Window, basket_in

_ALL = -1


class Outsiders(NamedTuple):
    window: Window
    inside: int
    """The mark of the search's own items."""
    slots: Int32s
    sketches: Int64s
    """By basket, its outside items hashed into one word. Each is made when first needed."""
    sketched: Int64s


@hot
def outsiders_of(
    window: Window, insiders: Int64s, slots: Int32s, buffer: Buffer, width: int
) -> Outsiders:
    """For bitmaps this wide. It holds until anything else uses the window's marks."""
    window.last_mark += 1
    for item in insiders:
        window.marks[item] = window.last_mark
    cells = reuse(buffer, 1, 65 * width)[0]
    cells[:width].fill(0)
    return Outsiders(window, window.last_mark, slots, cells[width:], cells[:width])


@hot
def share_outsider(outsiders: Outsiders, itemset: Int64s, cover: Cover, count: int) -> bool:
    """Whether an itemset's `count` baskets have more in common. It is given as masks of rows.

    Mostly a few sketches rule it out. If not, the baskets themselves decide.
    """
    if count == 1 and cover.size == 1:
        slot = _slot(outsiders, 64 * cover.places[0] + lowest_bit(cover.words[0]))
        others = len(basket_in(outsiders.window, slot))
        for rows in itemset:
            others -= popcount(rows)
        return others > 0
    return _all_share(outsiders, cover, False) and _all_share(outsiders, cover, True)


@hot
def _all_share(outsiders: Outsiders, cover: Cover, exactly: bool) -> bool:
    shared = _ALL
    for entry in range(cover.size):
        word, place = cover.words[entry], cover.places[entry]
        while word:
            basket = 64 * place + lowest_bit(word)
            word ^= bit(basket)
            if exactly:
                shared = _survivors(outsiders, basket, shared == _ALL)
            else:
                shared &= _sketch(outsiders, basket)
            if shared == 0 or shared == _ALL:  # a full sketch tells nothing
                return shared == _ALL
    return True


@hot
def _slot(outsiders: Outsiders, basket: int) -> int:
    return int(outsiders.slots[basket]) if len(outsiders.slots) else basket


@hot
def _sketch(outsiders: Outsiders, basket: int) -> int:
    if not outsiders.sketched[basket >> 6] & bit(basket):
        outsiders.sketched[basket >> 6] |= bit(basket)
        sketch, marks = np.int64(0), outsiders.window.marks
        for item in basket_in(outsiders.window, _slot(outsiders, basket)):
            sketch |= np.int64(marks[item] != outsiders.inside) << (item & 63)
            if sketch == _ALL:
                break
        outsiders.sketches[basket] = sketch
    return int(outsiders.sketches[basket])


@hot
def _survivors(outsiders: Outsiders, basket: int, first: bool) -> int:
    """Pass the latest mark on to the outside items that all baskets so far hold, and count them."""
    window, marks = outsiders.window, outsiders.window.marks
    mark = window.last_mark
    window.last_mark += 1
    survivors = 0
    for item in basket_in(window, _slot(outsiders, basket)):
        survives = marks[item] != outsiders.inside if first else marks[item] == mark
        marks[item] = mark + 1 if survives else marks[item]
        survivors += survives
    return survivors
