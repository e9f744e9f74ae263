"""CFI-Stream's addition and deletion: the DIU tree, updated one basket at a time.

The paper shows that a basket changes only the closed itemsets inside it. It tries every subset of
the basket; here a search visits just the closed ones.
"""

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import LOW_HALF
from driftset.bitsets.matrix import fill_from_index, matrix_in, rows_before
from driftset.jit import Buffer, hot, kernel, lean, new_buffer, reuse, struct
from driftset.jit.lanes import LANES, padded
from driftset.mining.diu.recording import record
from driftset.mining.diu.tree import Tree
from driftset.mining.search.depth_first import (
    OUTSIDERS_IMPOSSIBLE,
    OUTSIDERS_VOID_COUNT,
    Searcher,
    new_searcher,
    search,
)
from driftset.mining.search.findings import new_findings, note, trim
from driftset.mining.search.sorting import sort_few
from driftset.mining.window.admission import admit_one
from driftset.mining.window.slots import (
    NO_TIME,
    UNMARKED,
    Window,
    basket_in,
    enter,
    leave,
    reserve,
    update_index,
)

VOID = NO_ARRIVAL = -1


@struct
class Slider:
    window: Window
    tree: Tree
    searcher: Searcher
    basket: Buffer
    matrix: Buffer
    steps: Buffer


@kernel
def new_slider(window: Window, tree: Tree, capacity: int) -> Slider:
    searcher = new_searcher(window, new_findings(1, capacity))
    return Slider(window, tree, searcher, new_buffer(), new_buffer(), new_buffer())


@kernel
def slide(slider: Slider, basket: Int32s, ids: int) -> int:
    """Work off the window's backlog, after admitting one more basket of item ids below `ids`.

    That saves a call for each basket. `ids` is `NO_ARRIVAL` if there is none.
    Returns the tree's size, or `VOID` if the tree has outgrown the capacity and must be rebuilt.
    """
    window = slider.window
    if ids != NO_ARRIVAL:
        reserve(window, 1, len(basket), ids)
        admit_one(window, basket, NO_TIME, UNMARKED)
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


@lean
def _revise(slider: Slider, slot: int, own_count: int, policy: int) -> bool:
    """Recount the closed subsets of a basket that itself now adds `own_count` to each."""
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
    search(slider.searcher, items[:size], matrix, present, basket[:0], policy)
    trim(found)
    if found.floor > floor:
        return False
    record(tree, found, slider.steps)
    return tree.size <= 2 * found.capacity


@hot
def _in_order(tree: Tree, basket: Int32s, keys: Int64s, items: Int64s) -> None:
    """Write the basket's items by their rank in the tree."""
    for member, item in enumerate(basket):
        keys[member] = int(tree.ranks[item] if item < len(tree.ranks) else item) << 32 | int(item)
    sort_few(keys, len(basket), items)
    for member in range(len(basket)):
        items[member] &= LOW_HALF
