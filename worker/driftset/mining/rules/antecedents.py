"""Finds the generators of closed itemsets, and the items that can follow from each.

A generator is a non-empty itemset whose count is below that of each non-empty proper subset.
No baskets are needed. The closed itemsets are indexed in their place, by falling count, so the
first one that holds an itemset is its closure and has its count.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import Batch
from driftset.bitsets.batch_index import (
    BatchIndex,
    basket_at,
    first_basket,
    index_batch,
    narrow_cover,
    start_cover,
)
from driftset.jit import kernel

# A generator of k items has 2^k - 1 subsets with distinct closures, so it is never this long.
_MAX_GENERATOR_ITEMS = 32

# A few closed itemsets can have astronomically many generators, so the work is capped.
_BASE_EXTENSIONS = 2_000_000
_EXTENSIONS_PER_ITEMSET = 20
_READS_PER_EXTENSION = 200


class Extensions(NamedTuple):
    """Each frequent itemset that is a generator plus one item, by generator and then by item."""

    generator: Int32s
    item: Int32s
    closure: Int32s

    @classmethod
    def blank(cls, size: int) -> "Extensions":
        return cls(*np.empty((3, size), np.int32))

    def take(self, rows: Int64s | slice) -> "Extensions":
        return Extensions(*(column[rows] for column in self))


class Level(NamedTuple):
    """The generators of one size, each a row of ascending items."""

    generators: Int32s
    closures: Int32s
    extensions: Extensions
    subsets: Int32s
    """Each generator less one of its items, as generators of the level before."""
    below: Extensions
    """The extensions of the level before. That of the first level is the empty set alone."""
    cut: bool
    """Whether the work ran out here. Such a level is partial, and the last."""


def levels(closed: Batch, codes: Int64s) -> Iterator[Level]:
    """Generators of one item, then of two, and so on. Row `i` of the first level is item `i`."""
    index = index_batch(closed, codes, _MAX_GENERATOR_ITEMS)
    room = _BASE_EXTENSIONS + _EXTENSIONS_PER_ITEMSET * len(closed)
    max_reads = room * _READS_PER_EXTENSION

    items = np.arange(len(codes), dtype=np.int32)
    closures, table = np.empty_like(items), Extensions.blank(room)
    size = _extend_items(index, closures, table, room, max_reads)
    cut = bool(size == room or index.reads[0] > max_reads)
    if cut:  # share the work out, or one wide itemset would take it all
        share = max(1, room // (4 * len(items)))
        index.reads[0] = 0
        size = _extend_items(index, closures, table, share, max_reads)
    table = table.take(slice(size))
    table = table.take(np.argsort(keys_of(table.generator, table.item), kind="stable"))
    generators = items[:, None]

    # `promoted` says which generator each extension of the level before has become, or -1.
    below, promoted = Extensions(np.zeros_like(items), items, closures), items
    subsets = np.zeros((len(items), 1), np.int32)
    while len(generators):
        room -= len(table.item)
        cut |= bool(room == 0 or index.reads[0] > max_reads)
        yield Level(generators, closures, table, subsets, below, cut)
        if cut:
            return

        # Growing by later items only reaches each itemset once.
        later = table.item > generators[table.generator, -1]
        rows = np.flatnonzero(later & (table.closure != closures[table.generator]))
        grown = table.take(rows)
        shrunk = np.searchsorted(
            keys_of(below.generator, below.item),
            keys_of(subsets[grown.generator], grown.item[:, None]),
        )
        wider = (below.closure[shrunk] != grown.closure[:, None]) & (promoted[shrunk] >= 0)
        minimal = np.flatnonzero(wider.all(axis=1))
        parents, last_items, closures = grown.take(minimal)

        generators = np.column_stack([generators[parents], last_items])
        subsets = np.column_stack([promoted[shrunk[minimal]], parents])
        promoted = np.full(len(table.item), -1, np.int32)
        promoted[rows[minimal]] = np.arange(len(minimal))
        below, table = table, Extensions.blank(room)
        spans = np.searchsorted(below.generator, np.column_stack([parents, parents + 1]))
        table = table.take(slice(_extend(index, generators, below.item, spans, table, max_reads)))


def keys_of(itemset: Int32s, item: Int32s) -> Int64s:
    """One number for each pair, which sorts as the pairs do."""
    return itemset.astype(np.int64) << 32 | item


@kernel
def _extend_items(
    index: BatchIndex, closures: Int32s, table: Extensions, share: int, max_reads: int
) -> int:
    """Find each item's closure, and its commonest `share` pairs. Returns the rows filled."""
    size = 0
    paired_with = np.zeros(len(closures), np.int64)
    for first in range(len(closures)):
        start = index.starts[first]
        closures[first] = basket_at(index.places[start], index.words[start])
        paired_with[first] = first + 1
        last_row = min(size + share, len(table.item))
        last_read = min(index.reads[0] + share * _READS_PER_EXTENSION, max_reads)
        for cell in range(start, index.starts[first + 1]):
            word = index.words[cell]
            while word and size < last_row and index.reads[0] <= last_read:
                closure = basket_at(index.places[cell], word)
                word &= word - np.uint64(1)
                for spot in range(index.offsets[closure], index.offsets[closure + 1]):
                    index.reads[0] += 1
                    item = index.items[spot]
                    if paired_with[item] != first + 1:
                        paired_with[item] = first + 1
                        table.generator[size], table.item[size] = first, item
                        table.closure[size] = closure
                        size += 1
                        if size == last_row:
                            break
    return size


@kernel
def _extend(
    index: BatchIndex,
    generators: Int32s,
    candidates: Int32s,
    spans: Int64s,
    table: Extensions,
    max_reads: int,
) -> int:
    """Try each generator with its span of the candidates. Returns the rows filled."""
    size = 0
    last = generators.shape[1] - 1
    for generator in range(len(generators)):
        # The covers of the prefix that it shares with the generator before are still on the stack.
        shared = generator > 0
        for depth in range(last + 1):
            item = int(generators[generator, depth])
            shared = shared and item == generators[generator - 1, depth]
            if not shared and depth == 0:
                start_cover(index, depth, item)
            elif not shared:
                narrow_cover(index, depth - 1, depth, item)
        for spot in range(spans[generator, 0], spans[generator, 1]):
            if size == len(table.item) or index.reads[0] > max_reads:
                return size
            item = int(candidates[spot])
            closure = first_basket(index, last, item, True)
            if closure >= 0 and item != generators[generator, last]:
                table.generator[size], table.item[size] = generator, item
                table.closure[size] = closure
                size += 1
    return size
