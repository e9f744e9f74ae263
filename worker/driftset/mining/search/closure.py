"""The closure check against the items that a search leaves out.

An itemset is not closed if all of its baskets hold one of these outside items.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.cover import Cover, support
from driftset.jit import Buffer, hot, lowest_bit, reuse, unsigned
from driftset.mining.window.slots import Window, basket_in

_ALL = -1


class ClosureCheck(NamedTuple):
    window: Window
    inside: int
    """What `window.marks` has for the search's own items."""
    slots: Int32s
    signatures: Int64s
    """By basket, its outside items hashed into one word."""
    made: Int64s
    """Which of them are there. The others are made when first needed."""


@hot
def new_check(
    window: Window, inside: Int64s, slots: Int32s, signatures: Int64s, buffer: Buffer, width: int
) -> ClosureCheck:
    """For bitmaps this wide. It holds until anything else uses the window's marks.

    `signatures` is empty unless the caller has them all.
    """
    window.last_mark += 1
    for item in inside:
        window.marks[item] = window.last_mark
    cells = reuse(buffer, 1, 65 * width)[0]
    cells[:width].fill(_ALL if len(signatures) else 0)
    signatures = signatures if len(signatures) else cells[width:]
    return ClosureCheck(window, window.last_mark, slots, signatures, cells[:width])


@hot
def is_closed(check: ClosureCheck, itemset: Int64s, cover: Cover, count: int) -> bool:
    """Whether no outside item is in all `count` baskets. The itemset is given as masks of rows.

    Mostly a few signatures prove it. If not, the baskets themselves decide.
    """
    if count == 1 and cover.size == 1:
        slot = _slot(check, 64 * cover.places[0] + lowest_bit(cover.words[0]))
        return len(basket_in(check.window, slot)) == support(itemset)
    return not (_all_share(check, cover, False) and _all_share(check, cover, True))


@hot
def _all_share(check: ClosureCheck, cover: Cover, exactly: bool) -> bool:
    """Whether the baskets have an outside item in common, or else a bit of their signatures."""
    shared = _ALL
    for entry in range(cover.size):
        word, place = cover.words[entry], cover.places[entry]
        while word:
            basket = unsigned(64 * place + lowest_bit(word))
            word ^= bit(basket)
            if exactly:
                shared = _intersect(check, basket, shared == _ALL)
            else:
                shared &= _signature(check, basket)
            if shared == 0 or shared == _ALL:  # a full signature tells nothing
                return shared == _ALL
    return True


@hot
def _slot(check: ClosureCheck, basket: int) -> int:
    return int(check.slots[basket]) if len(check.slots) else basket


@hot
def _signature(check: ClosureCheck, basket: int) -> int:
    if not check.made[basket >> 6] & bit(basket):
        check.made[basket >> 6] |= bit(basket)
        signature, marks = np.int64(0), check.window.marks
        for item in basket_in(check.window, _slot(check, basket)):
            signature |= np.int64(marks[unsigned(item)] != check.inside) << (item & 63)
            if signature == _ALL:
                break
        check.signatures[basket] = signature
    return int(check.signatures[basket])


@hot
def _intersect(check: ClosureCheck, basket: int, first: bool) -> int:
    """Give a new mark to the outside items that all baskets so far hold, and count them."""
    window, marks = check.window, check.window.marks
    mark = window.last_mark
    window.last_mark += 1
    common = 0
    for item in basket_in(check.window, _slot(check, basket)):
        old = marks[unsigned(item)]
        stays = old != check.inside if first else old == mark
        marks[unsigned(item)] = mark + 1 if stays else old
        common += stays
    return common
