"""The DIU tree, updated at a cost that does not grow with the window.

Here the tree has a node for every frequent itemset, closed or not, and each node counts its
extensions by more frequent items. A basket then only walks down and counts. The window is read
just when an extension reaches the floor and becomes a node, which `promotion` sees to. Nodes stay
when they fall below the floor, so none flaps; once they are too many, the caller starts afresh.
"""

import numpy as np

from driftset.batch import Int32s
from driftset.jit import grown, hot, kernel, struct, subkernel
from driftset.mining.bitmaps import places_before
from driftset.mining.tree import ROOT, Tree
from driftset.mining.window import Window, basket_in, enter, leave

UNRANKED = 2**31 - 1


@struct
class Counters:
    ranks: Int32s
    """By item, its place among the items that have been frequent."""
    items: Int32s
    """By rank, the item."""
    ranked: int

    cells: Int32s
    """At `blocks[node] + rank`: the count of that extension, or `~child` once it is a node."""
    used: int
    blocks: Int32s
    supports: Int32s
    most_nodes: int
    most_cells: int

    subsets: Int32s
    """From `subset_starts[node]` on, the nodes that lack one of this node's items."""
    subset_starts: Int32s

    due: Int32s
    """Pairs of a node and the rank of an extension that has reached the floor."""
    due_size: int


@kernel
def new_counters(frequent_items: int, most_nodes: int, most_cells: int) -> Counters:
    most_items = 2 * frequent_items + 64
    none = np.zeros(0, np.int32)
    return Counters(
        ranks=none,
        items=np.zeros(most_items, np.int32),
        ranked=0,
        cells=np.zeros(most_items + frequent_items**2 * 3 // 4, np.int32),
        used=most_items,
        blocks=np.zeros(1, np.int32),
        supports=np.zeros(1, np.int32),
        most_nodes=most_nodes,
        most_cells=most_cells,
        subsets=none,
        subset_starts=np.zeros(2, np.int32),
        due=none,
        due_size=0,
    )


@kernel
def count_backlog(window: Window, tree: Tree, counters: Counters) -> None:
    """Work off the window's backlog. `settle` must follow."""
    known = len(counters.ranks)
    counters.ranks = grown(counters.ranks, len(window.counts))
    counters.ranks[known:].fill(UNRANKED)
    scratch, stack = np.empty((2, window.longest), np.int32), np.empty((tree.used, 2), np.int32)
    _count_backlog(window, counters, tree.floor, scratch, stack)


@hot
def _count_backlog(
    window: Window, counters: Counters, floor: int, scratch: Int32s, stack: Int32s
) -> None:
    # Arrivals come first, so that no counter turns negative and looks like a node.
    for slot in range(window.entered, window.end):
        size = _rank(counters, basket_in(window, slot), scratch[0], scratch[1])
        _walk(counters, scratch[1][:size], 1, floor, stack)
    enter(window, window.end)
    while window.departures:
        slot = leave(window)
        size = _rank(counters, basket_in(window, slot), scratch[0], scratch[1])
        _walk(counters, scratch[1][:size], -1, -1, stack)


@hot
def _rank(counters: Counters, basket: Int32s, unsorted: Int32s, ranks: Int32s) -> int:
    """Write the ranks of a basket's items in rising order, and return how many there are."""
    size = 0
    for item in basket:
        unsorted[size] = counters.ranks[item]
        size += unsorted[size] != UNRANKED
    for member in range(size):
        ranks[places_before(unsorted, size, member)] = unsorted[member]
    return size


@hot
def _walk(counters: Counters, ranks: Int32s, step: int, floor: int, stack: Int32s) -> None:
    """Add `step` to each node within a basket, and to its extensions within the basket."""
    cells, blocks, supports = counters.cells, counters.blocks, counters.supports
    stack[0, 0], stack[0, 1] = ROOT, len(ranks)
    height = 1
    while height:
        height -= 1
        node, extensions = stack[height, 0], stack[height, 1]
        block = blocks[node]
        for member in range(extensions):
            cell = block + ranks[member]
            if cells[cell] < 0:
                child = ~cells[cell]
                supports[child] += step
                stack[height, 0], stack[height, 1] = child, member
                height += member > 0
            else:
                cells[cell] += step
                if cells[cell] == floor:
                    mark_due(counters, node, ranks[member])


@subkernel
def mark_due(counters: Counters, node: int, rank: int) -> None:
    counters.due = grown(counters.due, counters.due_size + 2)
    counters.due[counters.due_size], counters.due[counters.due_size + 1] = node, rank
    counters.due_size += 2
