"""Writes the counts of many itemsets into the DIU tree, adding and removing nodes.

A large tree is mostly out of the cache. So all steps down its paths are listed first, and their
nodes are then fetched ahead of their turn.
"""

from typing import NamedTuple

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import mixed
from driftset.jit import Buffer, hot, kernel, new_buffer, prefetch, reuse, unsigned
from driftset.mining.diu.tree import ROOT, Tree, bucket_of, child_of, prune, set_count

_AHEAD = 16
_INSERTED_AT_ONCE = 256


class _Steps(NamedTuple):
    """Each goes by an item from a level of the current path."""

    levels: Int64s
    items: Int64s
    keys: Int64s
    nodes: Int64s
    last: Int64s
    """By itemset, the step that ends at its node."""


@kernel
def insert_all(tree: Tree, items: Int32s, offsets: Int64s, counts: Int32s) -> None:
    buffer = new_buffer()
    for start in range(0, len(counts), _INSERTED_AT_ONCE):
        record(tree, items, offsets[start:], counts[start : start + _INSERTED_AT_ONCE], buffer)


@hot
def record(tree: Tree, items: Int32s, offsets: Int64s, counts: Int32s, buffer: Buffer) -> None:
    """Items stand most frequent first, so a path reads them backwards."""
    offsets = offsets[: len(counts) + 1]
    scratch = reuse(buffer, 6, offsets[len(counts)] - offsets[0] + 1)
    steps, path = _Steps(scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]), scratch[5]
    _take_steps(tree, steps, _list_steps(tree, items, offsets, steps, path), path)
    emptied, empties = path, 0
    for itemset in range(len(counts)):
        node = emptied[empties] = unsigned(steps.nodes[unsigned(steps.last[itemset])])
        set_count(tree, node, counts[itemset])
        empties += counts[itemset] < tree.floor
    for node in emptied[:empties]:
        prune(tree, node)


@hot
def _list_steps(tree: Tree, items: Int32s, offsets: Int64s, steps: _Steps, keys: Int64s) -> int:
    """Neighbours mostly begin alike, so each takes only the steps that the last one did not."""
    keys[0] = tree.nodes[ROOT]["key"]
    size = known = last = 0
    for itemset in range(len(offsets) - 1):
        first, length = offsets[itemset + 1] - 1, offsets[itemset + 1] - offsets[itemset]
        level = 0
        common = min(known, length - 1)
        while level < common and items[unsigned(last - level)] == items[unsigned(first - level)]:
            level += 1
        while level < length:
            item = items[unsigned(first - level)]
            key = keys[level + 1] = mixed(keys[level], item)
            prefetch(tree.buckets, bucket_of(tree, key))
            steps.levels[size], steps.items[size], steps.keys[size] = level, item, key
            size += 1
            level += 1
        steps.last[itemset] = size - 1
        known, last = length, first
    return size


@hot
def _take_steps(tree: Tree, steps: _Steps, size: int, path: Int64s) -> None:
    path[0] = ROOT
    for step in range(-_AHEAD, size):
        if step + _AHEAD < size:
            prefetch(tree.nodes, tree.buckets[bucket_of(tree, steps.keys[step + _AHEAD])])
        if step >= 0:
            level = unsigned(steps.levels[step])
            node = child_of(tree, unsigned(path[level]), steps.items[step], steps.keys[step])
            path[level + 1] = steps.nodes[step] = node
