"""Finds the itemset whose newest baskets differ most from its earlier ones.

Every item is tested. Pairs are tried in a pool of the most popular items and those that moved
most, and triples grow from the best pairs. A cheap screen over a short span picks the few pairs
and triples that are then tested against the whole history.

An itemset is packed in one number: its items' places in the pool, from 1, a byte each.
"""

import math

import numpy as np

from driftset.arrays import Int64s
from driftset.drift.columns import Chains, read_column
from driftset.drift.look import LEAST_COUNT, SCALES, Look, greatest_surprise
from driftset.drift.pool import pooled, rank_items
from driftset.drift.ranking import Ranking, empty_ranking, offer
from driftset.jit import hot, kernel, popcount, subkernel

EMPTY = 0
MOVERS = 32
"""How many of the items that moved most join the pool."""
BEAM = 8
"""How many pairs, and how many triples, get past the screen."""
SCREEN = 11.0
"""The least chi-square at which a pair or triple gets the exact test."""
PROMISING = 8.0
"""The least surprise in the screen that earns a test against the whole history."""
LANES = 16
"""Loops over the pool run to a multiple of this, so that vector instructions do all the work."""


@kernel
def search(chains: Chains, look: Look, found: Int64s) -> float:
    """The greatest evidence of a change. The rows of `found` get the itemsets with the most
    evidence, best first, padded with -1."""
    popular, movers = empty_ranking(look.popular), empty_ranking(MOVERS)
    rank_items(chains, look, popular, movers)
    pool = pooled(popular, movers)
    grid = _grid(chains, look, pool)

    singles = [(_joined(EMPTY, place), place) for place in range(len(pool))]
    pairs = _best_extensions(look, grid, singles)
    prefixes = [(pair, len(pool)) for pair in pairs.values if pair != EMPTY]
    for first in range(min(look.all_triples, len(pool))):
        for second in range(first):
            prefixes.append((_joined(_joined(EMPTY, first), second), second))
    triples = _best_extensions(look, grid, prefixes)

    best = empty_ranking(len(found))
    for (surprises, itemsets), least in (
        (movers, look.level),
        (pairs, PROMISING),
        (triples, PROMISING),
    ):
        for rank in range(len(itemsets)):
            if surprises[rank] > least:
                offer(best, _evidence(chains, look, pool, itemsets[rank]), itemsets[rank])
    for row in range(len(found)):
        for member in range(3):
            place = _place(best.values[row], member)
            found[row, member] = pool[place] if place >= 0 else -1
    evidence: float = best.keys[0]
    return evidence


@hot
def _joined(itemset: int, place: int) -> int:
    return (itemset << 8) | (place + 1)


@hot
def _place(itemset: int, member: int) -> int:
    """Where in the pool a member is, the last to join being 0. -1 if there is no such member."""
    return ((itemset >> (8 * member)) & 255) - 1


@subkernel
def _grid(chains: Chains, look: Look, pool: Int64s) -> Int64s:
    """The pool's words over the screen's span, by age and place."""
    span = min(3 * SCALES[look.scales - 1], look.depth)
    grid, column = np.zeros((span, _whole_lanes(len(pool))), np.int64), np.zeros(span, np.int64)
    for place in range(len(pool)):
        read_column(chains, pool[place], look.newest_block, column)
        for age in range(span):
            grid[age, place] = column[age]
    return grid


@subkernel
def _whole_lanes(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@subkernel
def _best_extensions(look: Look, grid: Int64s, prefixes: list[tuple[int, int]]) -> Ranking:
    """Screen each (itemset, n) joined with each of the pool's first n items."""
    span, width = grid.shape
    baskets = span * look.block
    best = empty_ranking(BEAM)
    totals, within = np.zeros(width, np.int64), np.zeros((look.scales, width), np.int64)
    peaks, hits = np.zeros(width, np.float64), np.zeros(look.scales, np.int64)
    for prefix, partners in prefixes:
        first, second = _place(prefix, 0), _place(prefix, 1)
        if second < 0:
            second = first
        lanes = _whole_lanes(partners)
        for place in range(lanes):
            totals[place], peaks[place] = 0, 0.0
        scale = 0
        for age in range(span):
            word = grid[age, first] & grid[age, second]
            if word:
                for place in range(lanes):
                    totals[place] += popcount(word & grid[age, place])
            if scale < look.scales and age + 1 == SCALES[scale]:
                for place in range(lanes):
                    within[scale, place] = totals[place]
                scale += 1
        # Each partner's greatest chi-square over the scales, but for a factor of its own.
        for scale in range(look.scales):
            share = SCALES[scale] / span
            weight = baskets / (share * (1 - share))
            for place in range(lanes):
                excess = within[scale, place] - share * totals[place]
                peak = excess * excess * weight
                peaks[place] = peak if peak > peaks[place] else peaks[place]
        for place in range(partners):
            total = totals[place]
            moved = (total >= LEAST_COUNT) & (peaks[place] > SCREEN * total * (baskets - total))
            if moved and place != first and place != second:
                for scale in range(look.scales):
                    hits[scale] = within[scale, place]
                surprise = greatest_surprise(look, hits, total, span, SCREEN)
                offer(best, surprise, _joined(prefix, place))
    return best


@subkernel
def _evidence(chains: Chains, look: Look, pool: Int64s, itemset: int) -> float:
    """-log(p / weight) over the whole history.

    The weight is the chance of this itemset in a lottery: size k comes up with chance 2^-k, then k
    items are drawn by how often they occur. The lottery is blind to the order of the baskets, so
    it divides the budget soundly however the itemset was picked.
    """
    common, column = np.zeros(look.depth, np.int64), np.zeros(look.depth, np.int64)
    weight, size = 1.0, 0
    while _place(itemset, size) >= 0:
        item = pool[_place(itemset, size)]
        read_column(chains, item, look.newest_block, column)
        for age in range(look.depth):
            common[age] = common[age] & column[age] if size else column[age]
        size += 1
        weight *= size / 2 * chains.totals[item] / look.occurrences
    hits = np.zeros(look.scales, np.int64)
    total = scale = 0
    for age in range(look.depth):
        total += popcount(common[age])
        if scale < look.scales and age + 1 == SCALES[scale]:
            hits[scale] = total
            scale += 1
    return greatest_surprise(look, hits, total, look.depth, SCREEN) + math.log(weight)
