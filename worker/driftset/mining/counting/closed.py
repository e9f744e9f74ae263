"""After the counters have moved: new frequent itemsets become nodes, and closed ones get counts."""

import numpy as np

from driftset.arrays import Int32s
from driftset.jit import extended, hot, kernel, subkernel, unsigned
from driftset.mining.counting.counters import HEAD, NODE, SUPPORT, UNRANKED, Counters, mark_due
from driftset.mining.counting.promotion import has_room, promote_all, promote_due
from driftset.mining.diu.tree import ROOT, Tree, set_count
from driftset.mining.window.slots import Window


@kernel
def update_closed(
    window: Window, tree: Tree, counters: Counters, frequent: Int32s, floor: int
) -> bool:
    """False, and the tree must be rebuilt, if the counters have run out of room."""
    tree.floor = floor
    first_node, starting = tree.used, counters.ranked == 0 and window.end == window.size
    for item in frequent:
        if counters.ranks[item] == UNRANKED:
            if counters.ranked == len(counters.items):
                return False
            counters.ranks[item], counters.items[counters.ranked] = counters.ranked, item
            counters.cells[HEAD + counters.ranked] = window.counts[item]
            mark_due(counters, ROOT, counters.ranked)
            counters.ranked += 1

    if starting:
        promote_all(window, tree, counters)
    else:
        promote_due(window, tree, counters)
    if not has_room(tree, counters):
        return False
    if starting:  # from now on, room is measured against a fresh start
        counters.most_nodes = 4 * tree.used + 1_024
        counters.most_cells = counters.used + min(2 * counters.used + 65_536, counters.most_cells)

    counters.link_starts = extended(counters.link_starts, tree.used + 1)
    for node in range(first_node, tree.used):
        _link_subsets(tree, counters, node)
    _count_closed(tree, counters, np.empty((2, tree.used), np.int32))
    return True


@hot
def _link_subsets(tree: Tree, counters: Counters, node: int) -> None:
    """A node's subsets are its parent, and its parent's subsets extended by its last item."""
    parent, rank = tree.nodes[node]["parent"], counters.ranks[tree.nodes[node]["item"]]
    starts, cells = counters.link_starts, counters.cells
    link = starts[node]
    starts[node + 1] = link + 1 + starts[parent + 1] - starts[parent]
    if starts[node + 1] > len(counters.subsets):
        _reserve_links(counters, starts[node + 1])
    subsets, supersets = counters.subsets, counters.supersets
    subsets[link], supersets[link] = parent, node
    for inherited in range(starts[parent], starts[parent + 1]):
        link += 1
        block = ~cells[counters.blocks[subsets[inherited]] + rank]
        subsets[link], supersets[link] = cells[block + NODE], node


@subkernel
def _reserve_links(counters: Counters, size: int) -> None:
    counters.subsets = extended(counters.subsets, size)
    counters.supersets = extended(counters.supersets, size)


@hot
def _count_closed(tree: Tree, counters: Counters, scratch: Int32s) -> None:
    """An itemset is closed unless one with an item more has the same support."""
    supports, counts = scratch[0], scratch[1]
    for node in range(tree.used):
        supports[node] = counts[node] = counters.cells[counters.blocks[node] + SUPPORT]
    subsets, supersets = counters.subsets, counters.supersets
    for link in range(counters.link_starts[tree.used]):
        subset, superset = unsigned(subsets[link]), unsigned(supersets[link])
        # Writing to the root, which has no count, is cheaper than a branch.
        counts[subset if supports[subset] == supports[superset] else ROOT] = 0
    for node in range(1, tree.used):
        set_count(tree, node, counts[node])
