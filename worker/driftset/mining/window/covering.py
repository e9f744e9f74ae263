"""The window's baskets that hold some items."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.cover import narrow
from driftset.bitsets.item_index import copy_bitmap, cover_of
from driftset.jit import hot, kernel, lowest_bit, subkernel
from driftset.mining.window.slots import Window, update_index


class Lookup(NamedTuple):
    """It keeps the bitmaps that it has read lately, so it holds only until the window moves."""

    window: Window
    items: Int64s
    bitmaps: Int64s
    words: Int64s
    places: Int64s
    slots: Int32s
    """The last answer."""


@subkernel
def new_lookup(window: Window, most_words: int) -> Lookup:
    width = window.entered // 64 + 1
    lines = min(most_words // width + 1, 256)
    scratch, slots = np.empty((lines + 2, width), np.int64), np.empty(window.entered, np.int32)
    return Lookup(window, np.zeros(lines, np.int64), scratch[2:], scratch[0], scratch[1], slots)


@hot
def covering(lookup: Lookup, items: Int32s) -> int:
    """Write the present slots that hold all of one or more items, and return how many there are.

    It is quickest with the rarest item last.
    """
    window, words, places = lookup.window, lookup.words, lookup.places
    update_index(window)
    cover = cover_of(window.index, items[-1], words, places)
    cover = narrow(cover, window.present, words, places)
    for member in range(len(items) - 2, -1, -1):
        cover = narrow(cover, lookup.bitmaps[_line_of(lookup, items[member])], words, places)
    found = 0
    for entry in range(cover.size):
        word = words[entry]
        while word:
            slot = lookup.slots[found] = 64 * places[entry] + lowest_bit(word)
            word ^= bit(slot)
            found += 1
    return found


@hot
def _line_of(lookup: Lookup, item: int) -> int:
    line = item % len(lookup.items)
    if lookup.items[line] != item + 1:
        lookup.items[line] = item + 1
        lookup.bitmaps[line].fill(0)
        copy_bitmap(lookup.window.index, item, lookup.bitmaps[line])
    return line


@kernel
def count_covering(window: Window, items: Int32s) -> int:
    return covering(new_lookup(window, 0), items)
