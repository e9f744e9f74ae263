"""The DIU tree, updated at a cost that does not grow with the window.

Here the tree has a node for every frequent itemset, closed or not, and each node counts its
extensions by more frequent items. A basket then only walks down and counts. The window is read
just when an extension reaches the floor and becomes a node. Nodes stay when they fall below it, so
none flaps; once they are too many, the caller starts afresh.
"""

import numpy as np

from driftset.batch import Int32s
from driftset.jit import grown, kernel, struct, subkernel
from driftset.mining.bitmaps import places_before
from driftset.mining.tree import ROOT, Tree, set_count, spell, sprout
from driftset.mining.window import Window, covering, enter, leave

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
def new_counters(most_items: int) -> Counters:
    none = np.zeros(0, np.int32)
    return Counters(
        ranks=none,
        items=np.zeros(most_items, np.int32),
        ranked=0,
        cells=np.zeros(most_items, np.int32),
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
    stack = np.empty((tree.used, 2), np.int32)
    for slot in range(window.entered, window.end):
        _walk(window, counters, slot, 1, tree.floor, scratch, stack)
    enter(window, window.end)
    while window.departures:
        _walk(window, counters, leave(window), -1, -1, scratch, stack)


@subkernel
def _walk(
    window: Window,
    counters: Counters,
    slot: int,
    step: int,
    floor: int,
    scratch: Int32s,
    stack: Int32s,
) -> None:
    """Add `step` to each node within a basket, and to its extensions within the basket."""
    items, ranks = window.items, counters.ranks
    cells, blocks, supports = counters.cells, counters.blocks, counters.supports
    unsorted, basket = scratch[0], scratch[1]
    size = 0
    for cell in range(window.offsets[slot], window.offsets[slot + 1]):
        unsorted[size] = ranks[items[cell]]
        size += unsorted[size] != _UNRANKED
    for member in range(size):
        basket[places_before(unsorted, size, member)] = unsorted[member]

    stack[0, 0], stack[0, 1] = ROOT, size
    height = 1
    while height:
        height -= 1
        node, extensions = stack[height, 0], stack[height, 1]
        block = blocks[node]
        for member in range(extensions):
            cell = block + basket[member]
            if cells[cell] < 0:
                child = ~cells[cell]
                supports[child] += step
                stack[height, 0], stack[height, 1] = child, member
                height += member > 0
            else:
                cells[cell] += step
                if cells[cell] == floor:
                    _mark_due(counters, node, basket[member])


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
    for item in frequent:
        if counters.ranks[item] == _UNRANKED:
            rank = counters.ranked
            if rank == len(counters.items):
                return False
            counters.ranked += 1
            counters.ranks[item], counters.items[rank] = rank, item
            counters.cells[rank] = window.counts[item]
            _mark_due(counters, ROOT, rank)
    first_new = tree.used
    itemset = np.empty(window.longest, np.int32)
    while counters.due_size:
        counters.due_size -= 2
        parent, rank = counters.due[counters.due_size], counters.due[counters.due_size + 1]
        if tree.used > most_nodes or counters.used > most_cells:
            return False
        if counters.cells[counters.blocks[parent] + rank] >= tree.floor:
            _grow(window, tree, counters, parent, rank, itemset)
    for node in range(first_new, tree.used):
        _link_subsets(tree, counters, node)
    _mark_closed(tree, counters)
    return True


@subkernel
def _grow(
    window: Window, tree: Tree, counters: Counters, parent: int, rank: int, itemset: Int32s
) -> None:
    """Make an extension a node, and count its own extensions in the window."""
    node, block = sprout(tree, parent, counters.items[rank]), counters.used
    counters.used += rank + 1  # the last cell takes all rarer items, which saves a branch
    counters.cells = cells = grown(counters.cells, counters.used)
    counters.blocks = grown(counters.blocks, node + 1)
    counters.supports = grown(counters.supports, node + 1)
    slots = covering(window, itemset[: spell(tree.nodes, node, itemset, 0)])
    counters.blocks[node], counters.supports[node] = block, len(slots)
    cells[counters.blocks[parent] + rank] = ~node

    items, offsets, ranks = window.items, window.offsets, counters.ranks
    for slot in slots:
        for cell in range(offsets[slot], offsets[slot + 1]):
            cells[block + min(ranks[items[cell]], rank)] += 1
    for extension in range(rank):
        if cells[block + extension] >= tree.floor:
            _mark_due(counters, node, extension)


@subkernel
def _link_subsets(tree: Tree, counters: Counters, node: int) -> None:
    """A node's subsets are its parent, and its parent's subsets extended by its last item."""
    parent, rank = tree.nodes[node]["parent"], counters.ranks[tree.nodes[node]["item"]]
    counters.subset_starts = starts = grown(counters.subset_starts, node + 2)
    link = starts[node]
    starts[node + 1] = link + 1 + starts[parent + 1] - starts[parent]
    counters.subsets = subsets = grown(counters.subsets, starts[node + 1])
    subsets[link] = parent
    for inherited in range(starts[parent], starts[parent + 1]):
        link += 1
        subsets[link] = ~counters.cells[counters.blocks[subsets[inherited]] + rank]


@subkernel
def _mark_closed(tree: Tree, counters: Counters) -> None:
    """An itemset is closed unless one with an item more has the same support."""
    supports, subsets, starts = counters.supports, counters.subsets, counters.subset_starts
    counts = supports.copy()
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
