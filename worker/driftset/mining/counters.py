"""The DIU tree, updated at a cost that does not grow with the window.

Here the tree has a node for every frequent itemset, closed or not, and each node counts its
extensions by more frequent items. A basket then only walks down and counts. The window is read
just when an extension reaches the floor and becomes a node. Nodes stay when they fall below it, so
none flaps; once they are too many, the caller starts afresh.
"""

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import grown, hot, kernel, struct, subkernel
from driftset.mining.bitmaps import places_before
from driftset.mining.projection import project
from driftset.mining.tree import ROOT, Tree, set_count, spell, sprout
from driftset.mining.window import Window, basket_in, covering, enter, leave

_UNRANKED = 2**31 - 1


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

    subsets: Int32s
    """From `subset_starts[node]` on, the nodes that lack one of this node's items."""
    subset_starts: Int32s

    due: Int32s
    """Pairs of a node and the rank of an extension that has reached the floor."""
    due_size: int


@kernel
def new_counters(frequent_items: int) -> Counters:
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
    counters.ranks[known:].fill(_UNRANKED)
    scratch = np.empty((2, window.longest), np.int32)
    _count_backlog(window, counters, tree.floor, scratch, np.empty((tree.used, 2), np.int32))


@hot
def _count_backlog(
    window: Window, counters: Counters, floor: int, scratch: Int32s, stack: Int32s
) -> None:
    for slot in range(window.entered, window.end):
        _walk(counters, basket_in(window, slot), 1, floor, scratch, stack)
    enter(window, window.end)
    while window.departures:
        slot = leave(window)
        _walk(counters, basket_in(window, slot), -1, -1, scratch, stack)


@hot
def _rank(counters: Counters, basket: Int32s, unsorted: Int32s, ranks: Int32s) -> int:
    """Write the ranks of a basket's items in rising order, and return how many there are."""
    size = 0
    for item in basket:
        unsorted[size] = counters.ranks[item]
        size += unsorted[size] != _UNRANKED
    for member in range(size):
        ranks[places_before(unsorted, size, member)] = unsorted[member]
    return size


@hot
def _walk(
    counters: Counters, basket: Int32s, step: int, floor: int, scratch: Int32s, stack: Int32s
) -> None:
    """Add `step` to each node within a basket, and to its extensions within the basket."""
    cells, blocks, supports = counters.cells, counters.blocks, counters.supports
    ranks = scratch[1]
    stack[0, 0], stack[0, 1] = ROOT, _rank(counters, basket, scratch[0], ranks)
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
                    _mark_due(counters, node, ranks[member])


@subkernel
def _mark_due(counters: Counters, node: int, rank: int) -> None:
    counters.due = grown(counters.due, counters.due_size + 2)
    counters.due[counters.due_size], counters.due[counters.due_size + 1] = node, rank
    counters.due_size += 2


@kernel
def settle(
    window: Window,
    tree: Tree,
    counters: Counters,
    frequent: Int32s,
    floor: int,
    most_nodes: int,
    most_cells: int,
) -> bool:
    """Give each frequent itemset a node, and each closed one its count.

    The floor may rise here. False if it takes more nodes or counters than allowed; the tree is
    then void.
    """
    tree.floor = floor
    first_new, starting = tree.used, counters.ranked == 0
    for item in frequent:
        if counters.ranks[item] == _UNRANKED:
            rank = counters.ranked
            if rank == len(counters.items):
                return False
            counters.ranked += 1
            counters.ranks[item], counters.items[rank] = rank, item
            if not starting:
                counters.cells[rank] = window.counts[item]
                _mark_due(counters, ROOT, rank)
    if starting:
        _grow(window, tree, counters, ROOT, counters.ranked, most_nodes, most_cells)
    while counters.due_size:
        counters.due_size -= 2
        parent, rank = counters.due[counters.due_size], counters.due[counters.due_size + 1]
        if (
            tree.used <= most_nodes
            and counters.used <= most_cells
            and counters.cells[counters.blocks[parent] + rank] >= floor
        ):
            node = _promote(tree, counters, parent, rank)
            _grow(window, tree, counters, node, rank, most_nodes, most_cells)
    if tree.used > most_nodes or counters.used > most_cells:
        return False
    counters.subset_starts = grown(counters.subset_starts, tree.used + 1)
    for node in range(first_new, tree.used):
        _link_subsets(tree, counters, node)
    _mark_closed(tree, counters, counters.supports.copy())
    return True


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
def _grow(
    window: Window,
    tree: Tree,
    counters: Counters,
    top: int,
    cut: int,
    most_nodes: int,
    most_cells: int,
) -> None:
    """Count a new node's extensions in the window, and those of every node that this brings."""
    if cut == 0:
        return
    itemset = np.empty(window.longest, np.int32)
    slots = covering(window, itemset[: spell(tree.nodes, top, itemset, 0)])
    ranks, starts, _, _ = project(window, slots, counters.ranks, cut)
    # Each waiting node has a run of `baskets`, which are places in `ranks` where one starts.
    baskets = starts[: len(slots)].astype(np.int32)
    cursors = np.empty(cut, np.int64)
    waiting = [(top, cut, 0, len(slots))]
    while waiting and tree.used <= most_nodes and counters.used <= most_cells:
        node, cut, start, end = waiting.pop()
        block = counters.blocks[node]
        _tally(ranks, baskets[start:end], counters.cells[block : block + cut])
        free = end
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
    for place in baskets:
        while ranks[place] < len(cells):
            cells[ranks[place]] += 1
            place += 1


@hot
def _deal(
    ranks: Int32s, baskets: Int32s, start: int, end: int, cells: Int32s, cursors: Int64s
) -> None:
    """Hand each of a node's baskets to the children that it holds."""
    for basket in baskets[start:end]:
        place = basket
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
def _mark_closed(tree: Tree, counters: Counters, counts: Int32s) -> None:
    """An itemset is closed unless one with an item more has the same support."""
    supports, subsets, starts = counters.supports, counters.subsets, counters.subset_starts
    for node in range(tree.used):
        if supports[node] >= tree.floor:
            for link in range(starts[node], starts[node + 1]):
                if supports[subsets[link]] == supports[node]:
                    counts[subsets[link]] = 0
    nodes = tree.nodes
    for node in range(1, tree.used):
        count = counts[node] if counts[node] >= tree.floor else 0
        if count != nodes[node]["count"]:
            set_count(tree, node, count)


@kernel
def footprint(tree: Tree, counters: Counters) -> tuple[int, int]:
    """The numbers of nodes and of counters."""
    return tree.used, counters.used
