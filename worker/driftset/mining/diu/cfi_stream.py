"""CFI-Stream's `addition` and `deletion` (sections 3.2 and 3.3 of Jiang and Gruenwald, 2006).

The paper shows that a basket changes only the closed itemsets inside it. It tries every subset of
the basket; here a search visits just the closed ones.
"""

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import LOW_HALF
from driftset.bitsets.matrix import fill_from_index, matrix_in, rows_before
from driftset.jit import Buffer, hot, kernel, new_buffer, reuse, struct
from driftset.jit.lanes import LANES, padded
from driftset.mining.diu.recording import record
from driftset.mining.diu.tree import Tree
from driftset.mining.search.depth_first import (
    ALL_CLOSED,
    ZERO_UNCLOSED,
    Searcher,
    new_searcher,
    search,
)
from driftset.mining.search.findings import new_findings, note
from driftset.mining.search.sorting import sort_few
from driftset.mining.window.admission import admit_one
from driftset.mining.window.places import NO_TIME, UNMARKED
from driftset.mining.window.slots import (
    Window,
    basket_in,
    enter,
    leave,
    reserve,
    update_index,
)

OVERFLOW = NO_ARRIVAL = -1


@struct
class Slider:
    """A window, its tree, and the scratch space that their updates share."""

    window: Window
    tree: Tree
    searcher: Searcher
    basket: Buffer
    matrix: Buffer
    steps: Buffer
    work: int
    """What this call of `slide` has cost so far, in items written to the tree."""


@kernel
def new_slider(window: Window, tree: Tree, most_itemsets: int, most_items: int) -> Slider:
    searcher = new_searcher(window, new_findings(1, most_itemsets, most_items, 0))
    return Slider(window, tree, searcher, new_buffer(), new_buffer(), new_buffer(), 0)


@kernel
def slide(slider: Slider, basket: Int32s, ids: int) -> int:
    """Work off the window's backlog, after admitting one more basket of item ids below `ids`.

    That saves a call for each basket. `ids` is `NO_ARRIVAL` if there is none.
    Returns the tree's size, or `OVERFLOW` if the tree must be rebuilt: it has outgrown its bounds,
    or these baskets have already cost as much as the largest rebuild would.
    """
    window = slider.window
    if ids != NO_ARRIVAL:
        reserve(window, 1, len(basket), ids)
        admit_one(window, basket, NO_TIME, UNMARKED)
    fits, slider.work = True, 0
    while fits and window.entered < window.end:
        fits = addition(slider)
    while fits and window.departures:
        fits = deletion(slider)
    return slider.tree.size if fits else OVERFLOW


@hot
def addition(slider: Slider) -> bool:
    """Add the next basket: its closed subsets gain a count, and any that the tree lacks join it.

    No item from outside the basket can be in the closure of such a subset, so none is checked.
    """
    slot = slider.window.entered
    enter(slider.window, slot + 1)
    return _recount_subsets(slider, slot, 1, ALL_CLOSED)


@hot
def deletion(slider: Slider) -> bool:
    """Delete a departed basket: its closed subsets lose a count.

    One leaves the tree if all the baskets that still hold it share a further item.
    """
    return _recount_subsets(slider, leave(slider.window), 0, ZERO_UNCLOSED)


@hot
def _recount_subsets(slider: Slider, slot: int, own_count: int, policy: int) -> bool:
    """Recount the closed subsets of a basket that adds `own_count` to each. False on overflow."""
    window, tree, found = slider.window, slider.tree, slider.searcher.found
    basket = basket_in(window, slot)
    floor = max(tree.floor - 1, 1) + own_count
    found.floor, found.size = floor, 0
    scratch = reuse(slider.basket, 3, len(basket) + LANES)
    items, rows = scratch[0], scratch[1][: padded(len(basket)) // LANES]
    _in_order(tree, basket, scratch[2], items)
    if tree.floor == 1:
        # What no other basket holds closes to the whole basket, so the search can skip it.
        for group in range(len(rows)):
            rows[group] = rows_before(len(basket), group)
        note(found, items, rows, own_count)
    size = 0
    for member in range(len(basket)):
        items[size] = items[member]
        size += window.counts[items[size]] >= floor

    update_index(window)
    present = window.present[: window.entered // 64 + 1]
    matrix = matrix_in(slider.matrix, size, len(present))
    fill_from_index(matrix, window.index, items[:size])
    search(slider.searcher, items[:size], matrix, present, basket[:0], items[:0], policy)
    # Even a search that finds little crosses the bitmaps of all pairs of the basket's items.
    slider.work += found.offsets[found.size] + size * size * len(present) // 1_000
    if found.abandoned_at or slider.work > found.most_items:
        return False
    record(tree, found.items, found.offsets, found.counts[: found.size], slider.steps)
    return tree.size <= 2 * found.most_itemsets and tree.items <= found.most_items


@hot
def _in_order(tree: Tree, basket: Int32s, keys: Int64s, items: Int64s) -> None:
    """Write the basket's items by their rank in the tree."""
    for member, item in enumerate(basket):
        keys[member] = int(tree.ranks[item] if item < len(tree.ranks) else item) << 32 | int(item)
    sort_few(keys, len(basket), items)
    for member in range(len(basket)):
        items[member] &= LOW_HALF
