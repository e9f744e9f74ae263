"""The DIU tree, updated at a cost that does not grow with the window.

Here the tree has a node for every frequent itemset, closed or not, and each node counts its
extensions by more frequent items. A basket then only walks down and counts. The window is read
just when an extension reaches the floor and becomes a node (see `promotion`). Nodes stay when they
fall below the floor, as they may soon be back. Once they are too many, the caller starts over.
"""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.jit import extended, hot, kernel, prefetch, struct, subkernel, unsigned
from driftset.jit.lanes import LANES
from driftset.mining.diu.tree import Tree
from driftset.mining.search.sorting import sort_few
from driftset.mining.window.slots import Window, basket_in, enter, leave

UNRANKED = 2**31 - 1
HEAD = 2
NODE, SUPPORT = -2, -1
"""Where a block's head has the node and its support."""


@struct
class Counters:
    ranks: Int32s
    """By item, its place among the items that have been frequent."""
    items: Int32s
    """By rank, the item."""
    ranked: int

    cells: Int32s
    """A block for each node, after a head of two cells.

    At `blocks[node] + rank`: the count of that extension, or `~block` once it is a node.
    """
    used: int
    blocks: Int32s
    most_nodes: int
    most_cells: int

    supersets: Int32s
    subsets: Int32s
    """From `link_starts[node]` on: the node, and each node that lacks one of its items."""
    link_starts: Int32s

    due: Int32s
    """Pairs of a node and the rank of an extension that has reached the floor."""
    due_size: int


@kernel
def new_counters(frequent_items: int, most_nodes: int, most_cells: int) -> Counters:
    most_items = 2 * frequent_items + 64
    none = np.zeros(0, np.int32)
    cells = np.empty(HEAD + most_items + frequent_items**2, np.int32)
    cells[HEAD + NODE] = cells[HEAD + SUPPORT] = 0
    return Counters(
        ranks=none,
        items=np.zeros(most_items, np.int32),
        ranked=0,
        cells=cells,
        used=HEAD + most_items,
        blocks=np.full(1, HEAD, np.int32),
        most_nodes=most_nodes,
        most_cells=most_cells,
        supersets=none,
        subsets=none,
        link_starts=np.zeros(2, np.int32),
        due=none,
        due_size=0,
    )


@kernel
def counter_bytes(counters: Counters) -> int:
    return 4 * (counters.used + 2 * len(counters.subsets))


@kernel
def count_backlog(window: Window, tree: Tree, counters: Counters) -> None:
    """Count the baskets that have come and gone. `update_closed` must follow."""
    known = len(counters.ranks)
    counters.ranks = extended(counters.ranks, len(window.counts))
    counters.ranks[known:].fill(UNRANKED)
    scratch = np.empty((2, window.longest + LANES), np.int64)
    _count_backlog(window, counters, tree.floor, scratch, np.empty((tree.used + 1, 2), np.int32))


@hot
def _count_backlog(
    window: Window, counters: Counters, floor: int, scratch: Int64s, queue: Int32s
) -> None:
    # Arrivals come first, so that no counter turns negative and looks like a node.
    for slot in range(window.entered, window.end):
        _walk(counters, basket_in(window, slot), 1, floor, scratch, queue)
    enter(window, window.end)
    while window.departures:
        _walk(counters, basket_in(window, leave(window)), -1, UNRANKED, scratch, queue)


@hot
def _walk(
    counters: Counters, basket: Int32s, step: int, floor: int, scratch: Int64s, queue: Int32s
) -> None:
    """Add `step` to each node within a basket, and to its extensions within the basket."""
    unsorted, ranks, cells = scratch[0], scratch[1], counters.cells
    size = 0
    for item in basket:
        unsorted[size] = counters.ranks[unsigned(item)]
        size += unsorted[size] != UNRANKED
    sort_few(unsorted, size, ranks)
    queue[0, 0], queue[0, 1] = HEAD, size  # the root's block
    visited, queued = 0, 1
    while visited < queued:
        block, extensions = unsigned(queue[visited, 0]), queue[visited, 1]
        visited += 1
        cells[block + SUPPORT] += step
        for member in range(extensions):
            cell = unsigned(block + ranks[member])
            count = cells[cell]
            is_node = count < 0
            cells[cell] = count if is_node else count + step
            queue[unsigned(queued), 0], queue[unsigned(queued), 1] = ~count, member
            queued += is_node
            prefetch(cells, max(~count, 0))
            if count + 1 == floor:
                mark_due(counters, cells[block + NODE], ranks[member])


@subkernel
def _reserve_due(counters: Counters) -> None:
    counters.due = extended(counters.due, counters.due_size + 2)


@hot
def mark_due(counters: Counters, node: int, rank: int) -> None:
    if counters.due_size + 2 > len(counters.due):
        _reserve_due(counters)
    counters.due[counters.due_size], counters.due[counters.due_size + 1] = node, rank
    counters.due_size += 2


@hot
def next_due(counters: Counters) -> tuple[int, int]:
    """The latest one first."""
    counters.due_size -= 2
    return int(counters.due[counters.due_size]), int(counters.due[counters.due_size + 1])
