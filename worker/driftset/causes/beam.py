"""A beam search for the itemsets whose strength most exceeds the cost of naming them."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Floats, Int64s
from driftset.causes.questions import SUPPORT_CHANGE, ceilings, evidence, needed, strength
from driftset.causes.table import (
    UNEXPLAINED,
    Table,
    add_counts,
    cost_of,
    counts_at,
    extensions,
)
from driftset.jit import hot, kernel

_WIDTH = 32
_MAX_ITEMS = 8
# On many baskets the beam narrows: a level ends after this much work, with at least four parents.
_READS_PER_LEVEL, _MIN_WIDTH = 200_000, 4


class _Level(NamedTuple):
    """The best itemsets of one size, the best first. An empty place scores minus infinity."""

    itemsets: Int64s
    scores: Floats
    surpluses: Floats
    """How much more evidence each has than it needs."""


@kernel
def promising_itemsets(table: Table) -> Int64s:
    """The significant ones among the best of each size, padded with -1. Each scores above its
    parent, among the unexplained baskets."""
    itemsets = np.full((_MAX_ITEMS + 1, _WIDTH + 1, _MAX_ITEMS), -1)
    scores = np.full((_MAX_ITEMS + 1, _WIDTH + 1), -np.inf)
    surpluses, sums = np.zeros(scores.shape), np.zeros(table.singles.shape, np.int64)
    reach, reads = ceilings(counts_at(table.totals, UNEXPLAINED)), table.baskets.reads
    found, size = np.empty((_MAX_ITEMS * _WIDTH, _MAX_ITEMS), np.int64), 0
    for length in range(_MAX_ITEMS):
        level = _Level(itemsets[length + 1], scores[length + 1], surpluses[length + 1])
        limit = reads[0] + _READS_PER_LEVEL
        if not length:
            everything = np.arange(len(sums))
            _extend(table, itemsets[0, 0, :0], -np.inf, everything, table.singles, reach, level)
        for rank in range(_WIDTH):
            if scores[length, rank] > -np.inf and (rank < _MIN_WIDTH or reads[0] < limit):
                parent = itemsets[length, rank, :length]
                items = extensions(table, parent, sums)
                _extend(table, parent, scores[length, rank], items, sums, reach, level)
                for item in items:
                    add_counts(sums, item, counts_at(sums, item), -1)
        for rank in range(_WIDTH):
            if level.scores[rank] > -np.inf and level.surpluses[rank] >= 0:
                for place in range(_MAX_ITEMS):
                    found[size, place] = level.itemsets[rank, place]
                size += 1
    return found[:size]


@hot
def _extend(
    table: Table,
    parent: Int64s,
    parent_score: float,
    items: Int64s,
    sums: Int64s,
    reach: tuple[Floats, Floats],
    level: _Level,
) -> None:
    """Offer the level the parent with each of the items, whose counts with it are in `sums`."""
    question, total, (rises, falls) = table.question, counts_at(table.totals, UNEXPLAINED), reach
    parent_cost = cost_of(table, parent)
    least = needed(question, parent_cost)
    for item in items:
        counts = counts_at(sums, item)
        most = max(rises[min(counts[1], len(rises) - 1)], falls[min(counts[3], len(falls) - 1)])
        hopeless = question == SUPPORT_CHANGE and most < least + table.costs[item]
        if counts[1] + counts[3] and not hopeless:
            score = strength(question, counts, total) - (parent_cost + table.costs[item])
            if score > max(parent_score, level.scores[_WIDTH - 1]):
                surplus = abs(evidence(question, counts, total)) - least - table.costs[item]
                _offer(level, parent, item, score, surplus)


@hot
def _offer(level: _Level, parent: Int64s, item: int, score: float, surplus: float) -> None:
    """The child is written to the spare last place, and moves up unless the level has it."""
    itemsets, scores, surpluses = level
    own_place = 0
    for place, member in enumerate(parent):
        itemsets[_WIDTH, place + (member > item)] = member
        own_place += member < item
    itemsets[_WIDTH, own_place] = item
    for rank in range(_WIDTH):
        same = scores[rank] == score
        for place in range(len(parent) + 1):
            same = same and itemsets[rank, place] == itemsets[_WIDTH, place]
        if same:
            return
    rank = _WIDTH
    while rank and scores[rank - 1] < score:
        scores[rank], surpluses[rank] = scores[rank - 1], surpluses[rank - 1]
        for place in range(len(parent) + 1):
            above, own = itemsets[rank - 1, place], itemsets[rank, place]
            itemsets[rank - 1, place], itemsets[rank, place] = own, above
        rank -= 1
    scores[rank], surpluses[rank] = score, surplus
