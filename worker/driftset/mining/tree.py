"""The DIU tree of CFI-Stream (Jiang and Gruenwald, 2006): the home of the closed itemsets.

It is lexicographic, in an order that puts rare items first: a node at level k stands for the k
items on its path. A node has a count if its itemset is closed and reaches the tree's floor. Other
nodes only lead to those below them. Each node links to its parent and to one child. Most have no
more; the top levels have thousands, so further children are linked by a hash of (parent, item).
"""

import numpy as np

from driftset.batch import MAX_BASKET_ITEMS, Int32s, Int64s
from driftset.jit import Records, grown, hot, kernel, struct, subkernel
from driftset.mining.findings import least_fitting

ROOT = 0
"""The empty itemset. As it is no one's child, it also stands for no node."""

_NODE = np.dtype(
    [(name, np.int32) for name in ("parent", "item", "count", "child", "children", "next")]
)


@struct
class Tree:
    floor: int
    size: int
    """The number of closed itemsets."""
    tally: Int32s
    """By count, the number of closed itemsets that have it."""
    mass: int
    """The sum of their counts."""

    ranks: Int32s
    """By item, its place in the order; 0 is the most frequent. Items beyond it rank as their id."""

    nodes: Records
    used: int
    free: int
    """A node to use again. `next` chains these, and the nodes of each bucket."""
    buckets: Int32s


@kernel
def new_tree(floor: int, ranks: Int32s, nodes: int) -> Tree:
    """An empty tree with room for about this many nodes."""
    tally, buckets = np.zeros(0, np.int32), np.zeros(0, np.int32)
    tree = Tree(floor, 0, tally, 0, ranks, np.zeros(0, _NODE), 1, ROOT, buckets)
    _reserve(tree, nodes + 1)
    return tree


@hot
def _bucket(buckets: Int32s, parent: int, item: int) -> int:
    return ((int(parent) * 0x3C6EF372FE94F82B + int(item) * 0x2545F4914F6CDD1D) >> 32) & (
        len(buckets) - 1
    )


@subkernel
def _reserve(tree: Tree, size: int) -> None:
    tree.nodes = nodes = grown(tree.nodes, size)
    room = 2
    while room < len(nodes):
        room *= 2
    tree.buckets = buckets = np.zeros(room, np.int32)
    for node in range(1, tree.used):  # none is free, or there would have been room
        if nodes[nodes[node]["parent"]]["child"] != node:
            _chain(nodes, buckets, node)


@subkernel
def _reserve_tally(tree: Tree, size: int) -> None:
    tree.tally = grown(tree.tally, size)


@hot
def _chain(nodes: Records, buckets: Int32s, node: int) -> None:
    bucket = _bucket(buckets, nodes[node]["parent"], nodes[node]["item"])
    nodes[node]["next"], buckets[bucket] = buckets[bucket], node


@hot
def _unchain(nodes: Records, buckets: Int32s, node: int) -> None:
    bucket = _bucket(buckets, nodes[node]["parent"], nodes[node]["item"])
    before = buckets[bucket]
    if before == node:
        buckets[bucket] = nodes[node]["next"]
    else:
        while nodes[before]["next"] != node:
            before = nodes[before]["next"]
        nodes[before]["next"] = nodes[node]["next"]


@hot
def _child(nodes: Records, buckets: Int32s, parent: int, item: int) -> int:
    node = int(nodes[parent]["child"])
    if node != ROOT and nodes[node]["item"] == item:
        return node
    if nodes[parent]["children"] == (node != ROOT):
        return ROOT
    node = int(buckets[_bucket(buckets, parent, item)])
    while node and (nodes[node]["parent"] != parent or nodes[node]["item"] != item):
        node = int(nodes[node]["next"])
    return node


@hot
def sprout(tree: Tree, parent: int, item: int) -> int:
    """A new child of `parent`, without a count."""
    node = int(tree.free)
    if node:
        tree.free = tree.nodes[node]["next"]
    else:
        if tree.used == len(tree.nodes):
            _reserve(tree, 2 * tree.used)
        node = tree.used
        tree.used += 1
    nodes = tree.nodes
    nodes[node]["parent"], nodes[node]["item"], nodes[node]["next"] = parent, item, ROOT
    if nodes[parent]["child"] == ROOT:
        nodes[parent]["child"] = node
    else:
        _chain(nodes, tree.buckets, node)
    nodes[parent]["children"] += 1
    return node


@hot
def set_count(tree: Tree, node: int, count: int) -> None:
    """Give a node its count, or 0 if it is not closed. A count below the floor is stored as 0."""
    old, new = tree.nodes[node]["count"], count if count >= tree.floor else 0
    if new >= len(tree.tally):
        _reserve_tally(tree, new + 1)
    tree.nodes[node]["count"] = new
    tree.tally[old] -= old > 0
    tree.tally[new] += new > 0
    tree.size += int(new > 0) - int(old > 0)
    tree.mass += int(new) - int(old)


@hot
def _prune(tree: Tree, node: int) -> int:
    """Remove a node that has no count and no children, and so on up. Returns how many went."""
    removed = 0
    nodes, buckets = tree.nodes, tree.buckets
    while node != ROOT and nodes[node]["count"] == 0 and nodes[node]["children"] == 0:
        parent = nodes[node]["parent"]
        if nodes[parent]["child"] == node:
            nodes[parent]["child"] = ROOT
        else:
            _unchain(nodes, buckets, node)
        nodes[node]["next"], tree.free = tree.free, node
        nodes[parent]["children"] -= 1
        node = parent
        removed += 1
    return removed


@kernel
def record(tree: Tree, items: Int32s, offsets: Int64s, counts: Int32s) -> None:
    """Set the count of each itemset, adding and removing nodes. Items stand in the tree's order."""
    _record(tree, items, offsets, counts, np.empty(min(len(items), MAX_BASKET_ITEMS) + 1, np.int32))


@hot
def _record(tree: Tree, items: Int32s, offsets: Int64s, counts: Int32s, path: Int32s) -> None:
    # Neighbours mostly begin alike, so the path to the last itemset is kept.
    path[0] = ROOT
    known = previous = 0
    for itemset, count in enumerate(counts):
        start, length = offsets[itemset], offsets[itemset + 1] - offsets[itemset]
        level = 0
        while level < min(known, length) and items[previous + level] == items[start + level]:
            level += 1
        while level < length:
            node = _child(tree.nodes, tree.buckets, path[level], items[start + level])
            path[level + 1] = node if node else sprout(tree, path[level], items[start + level])
            level += 1
        set_count(tree, path[length], count)
        known, previous = length - _prune(tree, path[length]), start


@kernel
def raise_floor(tree: Tree, floor: int) -> None:
    tree.floor = floor
    for node in range(tree.used):
        if 0 < tree.nodes[node]["count"] < floor:
            set_count(tree, node, 0)
            _prune(tree, node)


@kernel
def fit(tree: Tree, least: int, most: int) -> tuple[int, int]:
    """The least count from `least` on that at most `most` itemsets reach, and their number."""
    return least_fitting(tree.tally, tree.size, tree.floor, least, most)


@kernel
def measure(tree: Tree) -> tuple[int, int, int]:
    return tree.floor, tree.size, tree.mass


@hot
def spell(nodes: Records, node: int, items: Int32s, start: int) -> int:
    """Write a node's items from `start` on, and return where they end."""
    while node != ROOT:
        items[start] = nodes[node]["item"]
        node = nodes[node]["parent"]
        start += 1
    return start


@kernel
def browse(tree: Tree, least: int) -> tuple[Int32s, Int64s, Int32s]:
    """The items, offsets and counts of the closed itemsets that reach a count."""
    nodes = tree.nodes
    items = np.zeros(0, np.int32)
    offsets, counts = np.zeros(tree.size + 1, np.int64), np.zeros(tree.size, np.int32)
    size = 0
    for node in range(tree.used):
        if nodes[node]["count"] >= least:
            if offsets[size] + MAX_BASKET_ITEMS > len(items):
                items = grown(items, 2 * offsets[size] + MAX_BASKET_ITEMS)
            offsets[size + 1] = spell(nodes, node, items, offsets[size])
            counts[size] = nodes[node]["count"]
            size += 1
    return items[: offsets[size]], offsets[: size + 1], counts[:size]
