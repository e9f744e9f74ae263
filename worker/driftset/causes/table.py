"""Baskets as a contingency table: each distinct basket once, with how often it occurs."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Floats, Int64s
from driftset.bitsets.batch_index import BatchIndex, basket_at, items_of, narrow_cover, start_cover
from driftset.causes.ratios import Counts, plus
from driftset.jit import hot, kernel, subkernel, unsigned

WHOLE, UNEXPLAINED = 0, 1
"""The two layers of counts: of all baskets, and of those that hold no cause so far."""


class Table(NamedTuple):
    """An itemset is an array of ascending item numbers. Counts lie along the last axis."""

    question: int
    baskets: BatchIndex
    costs: Floats
    """For each item, the nats that it takes to name it. The last is the commonest, and cheapest."""
    rows: Int64s
    """By layer and distinct basket."""
    totals: Int64s
    """By layer."""
    singles: Int64s
    """By item, among the unexplained baskets."""


@hot
def counts_at(array: Int64s, row: int) -> Counts:
    return array[row, 0], array[row, 1], array[row, 2], array[row, 3]


@hot
def add_counts(array: Int64s, row: int, counts: Counts, factor: int) -> None:
    for column in range(4):
        array[unsigned(row), column] += factor * counts[column]


@hot
def cost_of(table: Table, itemset: Int64s) -> float:
    cost = 0.0
    for item in itemset:
        cost += table.costs[item]
    return cost


@kernel
def count(table: Table, layer: int, itemset: Int64s) -> Counts:
    if not len(itemset):
        return counts_at(table.totals, layer)
    counts, rows = (0, 0, 0, 0), table.rows[layer]
    for row in _rows_holding(table.baskets, itemset):
        counts = plus(counts, counts_at(rows, row))
    return counts


@kernel
def extensions(table: Table, itemset: Int64s, sums: Int64s) -> Int64s:
    """The items that share unexplained baskets with an itemset. Adds their counts to `sums`."""
    items = np.empty(len(sums) + 1, np.int64)
    rows = _rows_holding(table.baskets, itemset)
    return items[: _sum_by_item(table.baskets, rows, table.rows[UNEXPLAINED], sums, items)]


@hot
def _sum_by_item(index: BatchIndex, rows: Int64s, left: Int64s, sums: Int64s, items: Int64s) -> int:
    size = 0
    for row in rows:
        counts = counts_at(left, row)
        if counts[1] + counts[3]:
            index.reads[0] += len(items_of(index, row))
            for item in items_of(index, row):
                items[size] = item  # it stays if it is new, which no branch could predict
                size += sums[unsigned(item), 1] + sums[unsigned(item), 3] == 0
                add_counts(sums, item, counts, 1)
    return size


@kernel
def set_aside(table: Table, itemset: Int64s) -> None:
    """The baskets that hold the itemset are explained."""
    left = table.rows[UNEXPLAINED]
    for row in _rows_holding(table.baskets, itemset):
        counts = counts_at(left, row)
        for item in items_of(table.baskets, row):
            add_counts(table.singles, item, counts, -1)
        add_counts(table.totals, UNEXPLAINED, counts, -1)
        add_counts(left, row, counts, -1)


@subkernel
def _rows_holding(index: BatchIndex, itemset: Int64s) -> Int64s:
    size = start_cover(index, 0, itemset[0])
    for item in itemset[1:]:
        size = narrow_cover(index, 0, 0, item)
    rows, size = np.empty(size, np.int64), 0
    for cell in range(index.cover_sizes[0]):
        word = index.cover_words[0, cell]
        while word:
            rows[size] = basket_at(index.cover_places[0, cell], word)
            word &= word - np.uint64(1)
            size += 1
    return rows
