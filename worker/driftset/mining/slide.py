"""CFI-Stream's addition and deletion: the DIU tree, updated one basket at a time.

The paper shows that a basket changes only the closed itemsets inside it. It tries every subset of
the basket; here a search visits just the closed ones.
"""

import numpy as np

from driftset.batch import Int32s
from driftset.jit import hot, kernel, struct, subkernel
from driftset.mining.admission import admit
from driftset.mining.bitmaps import places_before
from driftset.mining.findings import Findings, listed, new_findings, note
from driftset.mining.search import OUTSIDERS_IMPOSSIBLE, OUTSIDERS_VOID_COUNT, search
from driftset.mining.tree import Tree, record
from driftset.mining.window import Window, basket_in, enter, item_bitmaps, leave

VOID = -1


@struct
class Slider:
    window: Window
    tree: Tree
    found: Findings


@kernel
def new_slider(window: Window, tree: Tree, capacity: int) -> Slider:
    return Slider(window, tree, new_findings(1, capacity))


@kernel
def slide(slider: Slider, basket: Int32s, ids: int) -> int:
    """Work off the window's backlog. With `ids`, admit this basket first, which saves a call.

    Returns the tree's size, or `VOID` if the tree has outgrown the capacity and must be rebuilt.
    """
    window = slider.window
    if ids:
        offsets = np.zeros(2, np.int64)
        offsets[1] = len(basket)
        admit(window, basket, offsets, offsets[:0], ids)
    fits = True
    while fits and window.entered < window.end:
        fits = _add(slider)
    while fits and window.departures:
        fits = _delete(slider)
    return slider.tree.size if fits else VOID


@hot
def _add(slider: Slider) -> bool:
    """Closed subsets of the new basket gain a count, and its intersections with others are new.

    The basket holds nothing but its own items, so what is closed among these is closed.
    """
    slot = slider.window.entered
    enter(slider.window, slot + 1)
    return _revise(slider, slot, 1, OUTSIDERS_IMPOSSIBLE)


@hot
def _delete(slider: Slider) -> bool:
    """Closed subsets of the old basket lose a count, and go if the others share a further item.

    Without the basket, these are still the sets that are closed among its items.
    """
    return _revise(slider, leave(slider.window), 0, OUTSIDERS_VOID_COUNT)


@subkernel
def _revise(slider: Slider, slot: int, own_count: int, policy: int) -> bool:
    """Recount the closed subsets of a basket that itself now adds `own_count` to each."""
    window, tree, found = slider.window, slider.tree, slider.found
    basket = basket_in(window, slot)
    floor = max(tree.floor - 1, 1) + own_count
    found.floor, found.size = floor, 0
    if tree.floor == 1 and len(basket):
        # What no other basket holds closes to the whole basket, so the search can skip it.
        items = _in_order(window, tree, basket, 0)
        rarest_first = np.empty(len(items), np.int32)
        for place in range(len(items)):
            rarest_first[place] = len(items) - 1 - place
        note(found, items, rarest_first, own_count)
    items = _in_order(window, tree, basket, floor)
    search(window, items, item_bitmaps(window, items), items[:0], policy, found)
    itemsets, offsets, counts, reached = listed(found)
    if reached > floor:
        return False
    record(tree, itemsets, offsets, counts)
    return tree.size <= 2 * found.capacity


@subkernel
def _in_order(window: Window, tree: Tree, basket: Int32s, floor: int) -> Int32s:
    """The basket's items that reach a count, by their rank in the tree."""
    counts, ranks = window.counts, tree.ranks
    scratch = np.empty((3, len(basket)), np.int32)
    keys, unsorted = scratch[0], scratch[1]
    items: Int32s = scratch[2]
    size = 0
    for item in basket:
        unsorted[size], keys[size] = item, ranks[item] if item < len(ranks) else item
        size += counts[item] >= floor
    for member in range(size):
        items[places_before(keys, size, member)] = unsorted[member]
    return items[:size]
