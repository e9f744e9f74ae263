"""A beam search for the itemsets whose strength most exceeds the cost of naming them."""

import math
from typing import NamedTuple

import numpy as np

from driftset.arrays import Floats, Int64s
from driftset.causes.questions import (
    SUPPORT_CHANGE,
    Ceilings,
    ceilings,
    evidence,
    most_evidence,
    needed,
    strength,
)
from driftset.causes.table import UNEXPLAINED, Table, add_counts, cost_of, counts_at, extensions
from driftset.jit import hot, kernel

_WIDTH = 32
_MAX_ITEMS = 8
# On many baskets the beam narrows: a level ends after this much work, with at least four parents.
_READS_PER_LEVEL, _MIN_WIDTH = 200_000, 4

# The figures of an itemset: its score, the evidence that it has to spare, and the greatest cost
# of a further item with which it could still be significant and score higher.
_SCORE, _SURPLUS, _LEEWAY = range(3)


class _Level(NamedTuple):
    """The best itemsets of one size, the best first. An empty place has minus infinity."""

    itemsets: Int64s
    figures: Floats


@kernel
def promising_itemsets(table: Table) -> Int64s:
    """The significant ones among the best of each size, padded with -1. Each scores above its
    parent, among the unexplained baskets."""
    itemsets = np.full((_MAX_ITEMS + 1, _WIDTH + 1, _MAX_ITEMS), -1)
    figures = np.full((_MAX_ITEMS + 1, _WIDTH + 1, 3), -math.inf)
    found, size = np.empty((_MAX_ITEMS * _WIDTH, _MAX_ITEMS), np.int64), 0
    sums, reads = np.zeros(table.singles.shape, np.int64), table.baskets.reads
    reach = ceilings(counts_at(table.totals, UNEXPLAINED))
    for length in range(_MAX_ITEMS):
        level = _Level(itemsets[length + 1], figures[length + 1])
        limit = reads[0] + _READS_PER_LEVEL
        for rank in range(_WIDTH if length else 1):
            parent, score = itemsets[length, rank, :length], figures[length, rank, _SCORE]
            promising = len(sums) and figures[length, rank, _LEEWAY] >= table.costs[-1]
            if not length:
                _extend(table, parent, score, np.arange(len(sums)), table.singles, reach, level)
            elif promising and (rank < _MIN_WIDTH or reads[0] < limit):
                items = extensions(table, parent, sums)
                _extend(table, parent, score, items, sums, reach, level)
                for item in items:
                    add_counts(sums, item, counts_at(sums, item), -1)
        for rank in range(_WIDTH):
            if level.figures[rank, _SURPLUS] >= 0:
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
    reach: Ceilings,
    level: _Level,
) -> None:
    """Offer the level the parent with each of the items, whose counts with it are in `sums`."""
    question, total = table.question, counts_at(table.totals, UNEXPLAINED)
    parent_cost, least = cost_of(table, parent), needed(question, 0.0)
    # No basket adds more to the strength of a change in support than these.
    rise = math.log(1 + total[3] / max(total[1], 1))
    fall = math.log(1 + total[1] / max(total[3], 1))
    for item in items:
        counts, cost = counts_at(sums, item), parent_cost + table.costs[item]
        ceiling = strongest = math.inf
        if question == SUPPORT_CHANGE:
            ceiling = most_evidence(reach, counts)
            strongest = max(rise * counts[1], fall * counts[3]) + 1e-6
        bar = max(parent_score, level.figures[_WIDTH - 1, _SCORE])
        if ceiling >= least + cost and strongest - cost > bar and counts[1] + counts[3]:
            own = strength(question, counts, total)
            if own - cost > bar:
                surplus = abs(evidence(question, counts, total)) - least - cost
                leeway = min(ceiling - least - cost, strongest - own)
                if surplus >= 0 or leeway >= table.costs[-1]:
                    _offer(level, parent, item, (own - cost, surplus, leeway))


@hot
def _offer(level: _Level, parent: Int64s, item: int, own: tuple[float, float, float]) -> None:
    """The child is written to the spare last place, and moves up unless the level has it."""
    (itemsets, figures), own_place = level, 0
    for place, member in enumerate(parent):
        itemsets[_WIDTH, place + (member > item)] = member
        own_place += member < item
    itemsets[_WIDTH, own_place] = item
    rank = _WIDTH
    while rank and figures[rank - 1, _SCORE] < own[_SCORE]:
        rank -= 1
    for above in range(rank):
        same = figures[above, _SCORE] == own[_SCORE]
        for place in range(len(parent) + 1 if same else 0):
            same &= itemsets[above, place] == itemsets[_WIDTH, place]
        if same:
            return
    for place in range(len(parent) + 1):
        _insert(itemsets[:, place], rank, itemsets[_WIDTH, place])
    for kind in range(3):
        _insert(figures[:, kind], rank, own[kind])


@hot
def _insert(column: Int64s | Floats, rank: int, value: float) -> None:
    for lower in range(_WIDTH - 1, rank, -1):
        column[lower] = column[lower - 1]
    column[rank] = value
