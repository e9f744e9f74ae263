"""The DIU tree of CFI-Stream (Jiang and Gruenwald, 2006): the home of the closed itemsets.

It is lexicographic, in an order that puts rare items first: a node at level k stands for the k
items on its path. A node has a count if its itemset is closed and reaches the tree's floor. Other
nodes only lead to those below them. A node links to its parent, and is itself found by its key, a
hash of its path. As that takes no node to compute, many nodes can be fetched side by side.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import mixed
from driftset.jit import Records, extended, grown, hot, kernel, struct, subkernel, unsigned
from driftset.mining.search.findings import least_fitting

ROOT = 0
"""The empty itemset. As it is no one's child, it also stands for no node."""

_FREE = -1
"""The `children` of a node that is not in use."""
_FIELDS = "parent", "item", "level", "count", "children", "key", "next"
_NODE = np.dtype([(name, np.int32) for name in _FIELDS])


class Size(NamedTuple):
    floor: int
    itemsets: int
    items: int
    mass: int
    nodes: int


@struct
class Tree:
    floor: int
    size: int
    """The number of closed itemsets."""
    tally: Int32s
    """By count, the number of closed itemsets that have it."""
    mass: int
    """The sum of their counts."""
    items: int
    """The sum of their lengths."""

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
    tree = Tree(floor, 0, tally, 0, 0, ranks, np.zeros(1, _NODE), 1, ROOT, buckets)
    _reserve(tree, nodes + 1)
    return tree


@subkernel
def _reserve(tree: Tree, size: int) -> None:
    tree.nodes = extended(tree.nodes, size)
    room = 2
    while room < len(tree.nodes):
        room *= 2
    tree.buckets = np.zeros(room, np.int32)
    for node in range(1, tree.used):  # none is free, or there would have been room
        _chain(tree, node)


@subkernel
def _reserve_tally(tree: Tree, size: int) -> None:
    tree.tally = grown(tree.tally, size)


@hot
def bucket_of(tree: Tree, key: int) -> int:
    return unsigned(key & (len(tree.buckets) - 1))


@hot
def _chain(tree: Tree, node: int) -> None:
    bucket = bucket_of(tree, tree.nodes[node]["key"])
    tree.nodes[node]["next"], tree.buckets[bucket] = tree.buckets[bucket], node


@hot
def _unchain(tree: Tree, node: int) -> None:
    nodes, bucket = tree.nodes, bucket_of(tree, tree.nodes[node]["key"])
    before = tree.buckets[bucket]
    if before == node:
        tree.buckets[bucket] = nodes[node]["next"]
    else:
        while nodes[before]["next"] != node:
            before = nodes[before]["next"]
        nodes[before]["next"] = nodes[node]["next"]


@hot
def child_of(tree: Tree, parent: int, item: int, key: int) -> int:
    """The node below `parent` for this item, created if it is missing."""
    nodes, node = tree.nodes, unsigned(tree.buckets[bucket_of(tree, key)])
    while node and (nodes[node]["parent"] != parent) | (nodes[node]["item"] != item):
        node = unsigned(nodes[node]["next"])
    return node if node else sprout(tree, parent, item)


@hot
def sprout(tree: Tree, parent: int, item: int) -> int:
    """A new child of `parent`, without a count."""
    node = unsigned(tree.free)
    if node:
        tree.free = tree.nodes[node]["next"]
    else:
        if tree.used == len(tree.nodes):
            _reserve(tree, 2 * tree.used)
        node = unsigned(tree.used)
        tree.used += 1
    child, above = tree.nodes[node], tree.nodes[parent]
    child["parent"], child["item"], child["key"] = parent, item, mixed(above["key"], item)
    child["level"], child["count"], child["children"] = above["level"] + 1, 0, 0
    above["children"] += 1
    _chain(tree, node)
    return node


@hot
def set_count(tree: Tree, node: int, count: int) -> None:
    """Give a node its count, or 0 if it is not closed. A count below the floor is stored as 0."""
    old, new = unsigned(tree.nodes[node]["count"]), unsigned(count if count >= tree.floor else 0)
    if new >= len(tree.tally):
        _reserve_tally(tree, new + 1)
    tree.nodes[node]["count"] = new
    tree.tally[old] -= old > 0
    tree.tally[new] += new > 0
    change = int(new > 0) - int(old > 0)
    tree.size += change
    tree.items += change * tree.nodes[node]["level"]
    tree.mass += new - old


@hot
def prune(tree: Tree, node: int) -> None:
    """Remove a node that has no count and no children, and so on up."""
    nodes = tree.nodes
    while node != ROOT and nodes[node]["count"] | nodes[node]["children"] == 0:
        _unchain(tree, node)
        nodes[node]["next"], nodes[node]["children"], tree.free = tree.free, _FREE, node
        node = nodes[node]["parent"]
        nodes[node]["children"] -= 1


@kernel
def raise_floor(tree: Tree, floor: int) -> None:
    tree.floor = floor
    for node in range(tree.used):
        if 0 < tree.nodes[node]["count"] < floor:
            set_count(tree, node, 0)
            prune(tree, node)


@kernel
def fit(tree: Tree, least: int, most: int) -> tuple[int, int]:
    """The least count from `least` on that at most `most` itemsets reach, and their number."""
    return least_fitting(tree.tally, tree.size, tree.floor, least, most)


@kernel
def _measure(tree: Tree) -> tuple[int, int, int, int, int]:
    return tree.floor, tree.size, tree.items, tree.mass, tree.used


def measure(tree: Tree) -> Size:
    return Size(*_measure(tree))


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
    items = np.empty(tree.items, np.int32)
    offsets, counts = np.zeros(tree.size + 1, np.int64), np.zeros(tree.size, np.int32)
    size = 0
    for node in range(tree.used):
        if nodes[node]["count"] >= least:
            offsets[size + 1] = spell(nodes, node, items, offsets[size])
            counts[size] = nodes[node]["count"]
            size += 1
    return items[: offsets[size]], offsets[: size + 1], counts[:size]
