"""CFI-Stream's addition and deletion: the DIU tree, updated one basket at a time.

The paper shows that a basket changes only the closed itemsets inside it. It tries every subset of
the basket; here a search visits just the closed ones.
"""

import numpy as np

from driftset.batch import Int32s
from driftset.jit import kernel, subkernel
from driftset.mining.bitmaps import places_before
from driftset.mining.findings import Findings, listed
from driftset.mining.search import OUTSIDERS_IMPOSSIBLE, OUTSIDERS_VOID_COUNT, search
from driftset.mining.tree import Tree, record
from driftset.mining.window import Window, admit, basket_in, enter, item_bitmaps, leave


@kernel
def slide(window: Window, tree: Tree, found: Findings) -> bool:
    """Work off the window's backlog. False, and the tree void, if it outgrew `found`."""
    while window.entered < window.end:
        if not _add(window, tree, found):
            return False
    while window.departures:
        if not _delete(window, tree, found):
            return False
    return True


@kernel
def slide_one(window: Window, tree: Tree, found: Findings, basket: Int32s, ids: int) -> int:
    """Admit a basket and slide, in one call from Python. Returns the tree's size, or -1 if void."""
    offsets = np.zeros(2, np.int64)
    offsets[1] = len(basket)
    admit(window, basket, offsets, offsets[:0], ids)
    return tree.size if slide(window, tree, found) else -1


@subkernel
def _add(window: Window, tree: Tree, found: Findings) -> bool:
    """Closed subsets of the new basket gain a count, and its intersections with others are new.

    The basket holds nothing but its own items, so what is closed among these is closed.
    """
    enter(window, window.entered + 1)
    return _revise(window, tree, window.entered - 1, tree.floor, OUTSIDERS_IMPOSSIBLE, found)


@subkernel
def _delete(window: Window, tree: Tree, found: Findings) -> bool:
    """Closed subsets of the old basket lose a count, and go if the others share a further item.

    Without the basket these are the sets that are closed among its items, one count lower.
    """
    return _revise(window, tree, leave(window), tree.floor - 1, OUTSIDERS_VOID_COUNT, found)


@subkernel
def _revise(
    window: Window, tree: Tree, slot: int, floor: int, outsiders: int, found: Findings
) -> bool:
    basket = basket_in(window, slot)
    counts, ranks = window.counts, tree.ranks
    keys = np.empty(len(basket), np.int32)
    frequent = np.empty(len(basket), np.int32)
    size = 0
    for item in basket:
        frequent[size], keys[size] = item, ranks[item] if item < len(ranks) else item
        size += counts[item] >= floor
    items = np.empty(size, np.int32)
    for member in range(size):
        items[places_before(keys, size, member)] = frequent[member]

    found.floor, found.size = floor, 0
    search(window, items, item_bitmaps(window, items), items[:0], outsiders, found)
    itemsets, offsets, counts, reached = listed(found)
    if reached > floor:
        return False
    record(tree, itemsets, offsets, counts)
    return tree.size <= 2 * found.capacity
