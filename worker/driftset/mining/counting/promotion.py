"""Extensions that have reached the floor become nodes, with counters of their own."""

import numpy as np

from driftset.bitsets.cover import Cover, narrow
from driftset.bitsets.matrix import (
    Matrix,
    bitmap_of,
    fill_from_baskets,
    matrix_in,
    overlaps,
    rows_before,
)
from driftset.jit import Buffer, extended, hot, lowest_bit, new_buffer, reuse, subkernel
from driftset.jit.lanes import LANES, at_least, padded, store
from driftset.mining.counting.counters import HEAD, NODE, SUPPORT, Counters, mark_due, next_due
from driftset.mining.diu.tree import ROOT, Tree, spell, sprout
from driftset.mining.search.cooccurrences import fill_from_projection, new_projection, project
from driftset.mining.window.covering import covering, new_lookup
from driftset.mining.window.slots import Window

_KEPT_WORDS = 2**18


@subkernel
def promote_all(window: Window, tree: Tree, counters: Counters) -> None:
    """At the start, when every frequent item is due: each grows from its projected database."""
    projection = new_projection(window, counters.items[: counters.ranked], counters.ranks)
    matrices, covers = new_buffer(), new_buffer()
    while counters.due_size and has_room(tree, counters):
        _, rank = next_due(counters)
        project(projection, rank)
        matrix = matrix_in(matrices, rank, projection.baskets // 64 + 1)
        fill_from_projection(matrix, projection, rank)
        _grow(window, tree, counters, ROOT, rank, matrix, covers)


@subkernel
def promote_due(window: Window, tree: Tree, counters: Counters) -> None:
    """Later on, when few are due: the window's index finds the baskets of each."""
    itemset, lookup = np.empty(window.longest + 1, np.int32), new_lookup(window, _KEPT_WORDS)
    matrices, covers = new_buffer(), new_buffer()
    while counters.due_size and has_room(tree, counters):
        parent, rank = next_due(counters)
        if counters.cells[counters.blocks[parent] + rank] < tree.floor:
            continue
        if rank == 0:  # it has no extensions to count
            _promote(tree, counters, parent, rank)
            continue
        itemset[0] = counters.items[rank]
        slots = lookup.slots[: covering(lookup, itemset[: spell(tree.nodes, parent, itemset, 1)])]
        matrix = matrix_in(matrices, rank, len(slots) // 64 + 1)
        fill_from_baskets(matrix, window.items, window.offsets, slots, counters.ranks, rank)
        _grow(window, tree, counters, parent, rank, matrix, covers)


@hot
def has_room(tree: Tree, counters: Counters) -> bool:
    return tree.used <= counters.most_nodes and counters.used <= counters.most_cells


@hot
def _grow(
    window: Window,
    tree: Tree,
    counters: Counters,
    top: int,
    cut: int,
    matrix: Matrix,
    buffer: Buffer,
) -> None:
    """Promote an extension, count its own in the matrix of its baskets, and so on down."""
    depths, width = min(cut, window.longest) + 2, matrix.shape[1] // LANES
    scratch = reuse(buffer, 2 * depths, width + 1)
    words, places = scratch[:depths], scratch[depths:]
    sizes, path = words[:, width], places[:, width]
    for place in range(width):
        words[0, place], places[0, place] = -1, place
    sizes[0], path[0] = width, top
    depth, others = 0, counters.due_size
    mark_due(counters, top, cut)
    while counters.due_size > others and has_room(tree, counters):
        parent, rank = next_due(counters)
        while path[depth] != parent:
            depth -= 1
        cover = Cover(words[depth], places[depth], sizes[depth])
        depth += 1
        cover = narrow(cover, bitmap_of(matrix, rank), words[depth], places[depth])
        sizes[depth], path[depth] = cover.size, _promote(tree, counters, parent, rank)
        _count_extensions(counters, path[depth], rank, cover, matrix, tree.floor)


@hot
def _count_extensions(
    counters: Counters, node: int, cut: int, cover: Cover, matrix: Matrix, floor: int
) -> None:
    for group in range(padded(cut) // LANES):
        counts = overlaps(cover, matrix, group)
        store(counters.cells, counters.blocks[node] + group * LANES, counts)
        frequent = at_least(counts, floor) & rows_before(cut, group)
        while frequent:
            mark_due(counters, node, group * LANES + lowest_bit(frequent))
            frequent &= frequent - 1


@hot
def _promote(tree: Tree, counters: Counters, parent: int, rank: int) -> int:
    """Make an extension a node. Its counters come last in `cells`, with room for whole lanes."""
    node, cell = sprout(tree, parent, counters.items[rank]), counters.blocks[parent] + rank
    block = counters.used + HEAD
    if node == len(counters.blocks) or block + padded(rank) > len(counters.cells):
        _reserve(counters, node + 1, block + padded(rank))
    cells = counters.cells
    cells[block + NODE], cells[block + SUPPORT], cells[cell] = node, cells[cell], ~block
    counters.blocks[node], counters.used = block, block + rank
    return node


@subkernel
def _reserve(counters: Counters, nodes: int, cells: int) -> None:
    counters.cells = extended(counters.cells, cells)
    counters.blocks = extended(counters.blocks, nodes)
