"""After the counters have moved: new frequent itemsets become nodes, and closed ones get counts."""

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import grown, hot, kernel, prefetch, subkernel
from driftset.mining.counters import UNRANKED, Counters, mark_due
from driftset.mining.projection import project
from driftset.mining.tree import ROOT, Tree, set_count, spell, sprout
from driftset.mining.window import Window, covering


@kernel
def settle(window: Window, tree: Tree, counters: Counters, frequent: Int32s, floor: int) -> bool:
    """The floor may rise here. False, and the tree void, if the counters have run out of room."""
    tree.floor = floor
    first_node, first_rank = tree.used, counters.ranked
    for item in frequent:
        if counters.ranks[item] == UNRANKED:
            if counters.ranked == len(counters.items):
                return False
            counters.ranks[item], counters.items[counters.ranked] = counters.ranked, item
            counters.ranked += 1

    if first_rank == 0:
        _grow(window, tree, counters, ROOT, counters.ranked)
    else:
        for rank in range(first_rank, counters.ranked):
            counters.cells[rank] = window.counts[counters.items[rank]]
            mark_due(counters, ROOT, rank)
    while counters.due_size and _has_room(tree, counters):
        counters.due_size -= 2
        parent, rank = counters.due[counters.due_size], counters.due[counters.due_size + 1]
        if counters.cells[counters.blocks[parent] + rank] >= floor:
            _grow(window, tree, counters, _promote(tree, counters, parent, rank), rank)
    if not _has_room(tree, counters):
        return False
    if first_rank == 0:  # from now on, room is measured against a fresh start
        counters.most_nodes = 4 * tree.used + 1_024
        counters.most_cells = counters.used + min(2 * counters.used + 65_536, counters.most_cells)

    counters.subset_starts = grown(counters.subset_starts, tree.used + 1)
    for node in range(first_node, tree.used):
        _link_subsets(tree, counters, node)
    _count_closed(tree, counters, counters.supports.copy())
    return True


@hot
def _has_room(tree: Tree, counters: Counters) -> bool:
    return tree.used <= counters.most_nodes and counters.used <= counters.most_cells


@hot
def _promote(tree: Tree, counters: Counters, parent: int, rank: int) -> int:
    """Make an extension a node, with counters of its own that stand at zero."""
    node, cell = sprout(tree, parent, counters.items[rank]), counters.blocks[parent] + rank
    if node == len(counters.blocks) or counters.used + rank > len(counters.cells):
        _reserve(counters, node + 1, counters.used + rank)
    counters.blocks[node], counters.supports[node] = counters.used, counters.cells[cell]
    counters.used += rank
    counters.cells[cell] = ~node
    return node


@subkernel
def _reserve(counters: Counters, nodes: int, cells: int) -> None:
    counters.cells = grown(counters.cells, cells)
    counters.blocks = grown(counters.blocks, nodes)
    counters.supports = grown(counters.supports, nodes)


@subkernel
def _grow(window: Window, tree: Tree, counters: Counters, top: int, cut: int) -> None:
    """Count a new node's extensions, the ranks before `cut`, and promote the frequent in turn."""
    if cut == 0:
        return
    itemset = np.empty(window.longest, np.int32)
    slots = covering(window, itemset[: spell(tree.nodes, top, itemset, 0)])
    ranks, starts, _, _ = project(window, slots, counters.ranks, cut)
    # Each waiting node has a run of `baskets`, which are given by where they start in `ranks`.
    baskets = starts[: len(slots)].astype(np.int32)
    cursors = np.empty(cut, np.int64)
    waiting = [(top, cut, 0, len(slots))]
    while waiting and _has_room(tree, counters):
        node, cut, start, end = waiting.pop()
        block, free = counters.blocks[node], end
        _tally(ranks, baskets[start:end], counters.cells[block : block + cut])
        for rank in range(cut):
            if counters.cells[block + rank] >= tree.floor:
                cursors[rank] = free
                free += counters.cells[block + rank]
                waiting.append((_promote(tree, counters, node, rank), rank, cursors[rank], free))
        if free > end:
            baskets = grown(baskets, free)
            _deal(ranks, baskets, start, end, counters.cells[block : block + cut], cursors)


@hot
def _tally(ranks: Int32s, baskets: Int32s, cells: Int32s) -> None:
    for index, place in enumerate(baskets):
        prefetch(ranks, baskets[min(index + 8, len(baskets) - 1)])
        while ranks[place] < len(cells):
            cells[ranks[place]] += 1
            place += 1


@hot
def _deal(
    ranks: Int32s, baskets: Int32s, start: int, end: int, cells: Int32s, cursors: Int64s
) -> None:
    """Hand each of a node's baskets to the children that it holds."""
    for index in range(start, end):
        prefetch(ranks, baskets[min(index + 8, end - 1)])
        place = basket = baskets[index]
        while ranks[place] < len(cells):
            if cells[ranks[place]] < 0:
                baskets[cursors[ranks[place]]] = basket
                cursors[ranks[place]] += 1
            place += 1


@subkernel
def _link_subsets(tree: Tree, counters: Counters, node: int) -> None:
    """A node's subsets are its parent, and its parent's subsets extended by its last item."""
    parent, rank = tree.nodes[node]["parent"], counters.ranks[tree.nodes[node]["item"]]
    starts = counters.subset_starts
    link = starts[node]
    starts[node + 1] = link + 1 + starts[parent + 1] - starts[parent]
    counters.subsets = subsets = grown(counters.subsets, starts[node + 1])
    subsets[link] = parent
    for inherited in range(starts[parent], starts[parent + 1]):
        link += 1
        subsets[link] = ~counters.cells[counters.blocks[subsets[inherited]] + rank]


@hot
def _count_closed(tree: Tree, counters: Counters, counts: Int32s) -> None:
    """An itemset is closed unless one with an item more has the same support."""
    supports, subsets, starts = counters.supports, counters.subsets, counters.subset_starts
    for node in range(tree.used):
        if supports[node] >= tree.floor:
            for subset in subsets[starts[node] : starts[node + 1]]:
                if supports[subset] == supports[node]:
                    counts[subset] = 0
    for node in range(1, tree.used):
        set_count(tree, node, counts[node])
