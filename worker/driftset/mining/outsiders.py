"""Whether some baskets all hold an item from outside those that a search is limited to."""

from typing import NamedTuple

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import hot, lowest_bit, subkernel
from driftset.mining.bitmaps import bit
from driftset.mining.cover import Cover, place_of
from driftset.mining.window import Window, basket_in


class Outsiders(NamedTuple):
    """A basket's sketch is its outside items hashed into one word, made when first needed."""

    window: Window
    slots: Int32s
    sketches: Int64s
    sketched: Int64s
    visited: Int32s


@subkernel
def outsiders_of(window: Window, insiders: Int32s, slots: Int32s, words: int) -> Outsiders:
    """For bitmaps this wide. It holds until the window's marks are next used."""
    window.last_mark += 1
    for item in insiders:
        window.marks[item] = window.last_mark
    sketches, visited = np.empty(64 * words, np.int64), np.empty(64 * words, np.int32)
    return Outsiders(window, slots, sketches, np.zeros(words, np.int64), visited)


@hot
def share_outsider(outsiders: Outsiders, cover: Cover) -> bool:
    """Mostly a few sketches rule it out. Only what they leave is looked up in the baskets."""
    window, suspects = outsiders.window, np.int64(-1)
    visits = 0
    for entry, word in enumerate(cover.words):
        place = place_of(cover, entry)
        while word:
            basket = 64 * place + lowest_bit(word)
            word ^= bit(basket)
            slot = outsiders.slots[basket] if len(outsiders.slots) else basket
            if not outsiders.sketched[place] & bit(basket):
                outsiders.sketched[place] |= bit(basket)
                outsiders.sketches[basket] = _sketch(window, slot)
            suspects &= outsiders.sketches[basket]
            if not suspects:
                return False
            outsiders.visited[visits] = slot
            visits += 1
    if not visits:
        return False
    for item in basket_in(window, outsiders.visited[0]):
        suspect = suspects & bit(item) and window.marks[item] != window.last_mark
        if suspect and _all_hold(window, outsiders.visited[1:visits], item):
            return True
    return False


@hot
def _sketch(window: Window, slot: int) -> np.int64:
    sketch, marks, inside = np.int64(0), window.marks, window.last_mark
    for item in basket_in(window, slot):
        sketch |= np.int64(marks[item] != inside) << (item & 63)
    return sketch


@hot
def _all_hold(window: Window, slots: Int32s, item: int) -> bool:
    for slot in slots:
        held = False
        for other in basket_in(window, slot):
            held |= other == item
        if not held:
            return False
    return True
