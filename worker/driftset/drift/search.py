"""Finds the itemset whose newest baskets differ most from its earlier ones.

Every item is tested. Pairs are tried in a pool of the most popular items and those that moved
most, and triples grow from the best pairs. A cheap screen over a short span picks the few pairs
and triples that are then tested against the whole history.

An itemset is packed in one number: its items' places in the pool, from 1, a byte each.
"""

import math

import numpy as np

from driftset.batch import Int64s
from driftset.drift.columns import Chains, read_column
from driftset.drift.look import LEAST_COUNT, SCALES, Look, greatest_surprise
from driftset.drift.pool import pooled, rank_items
from driftset.drift.ranking import Ranking, empty_ranking, offer
from driftset.jit import kernel, popcount, subkernel

MOVERS = 32
BEAM = 8
"""How many pairs, and how many triples, get past the screen."""
SCREEN = 11.0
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

    singles = [(place + 1, place) for place in range(len(pool))]
    pairs = _best_extensions(look, grid, singles)
    prefixes = [(pair, len(pool)) for pair in pairs.values if pair]
    for first in range(min(look.all_triples, len(pool))):
        for second in range(first):
            prefixes.append((first + 1 << 8 | second + 1, second))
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
        for byte in range(3):
            place = best.values[row] >> 8 * byte & 255
            found[row, byte] = pool[place - 1] if place else -1
    evidence: float = best.keys[0]
    return evidence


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
        first = (prefix & 255) - 1
        second = (prefix >> 8) - 1 if prefix >> 8 else first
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
                offer(best, surprise, prefix << 8 | place + 1)
    return best


@subkernel
def _evidence(chains: Chains, look: Look, pool: Int64s, itemset: int) -> float:
    """-log(p / weight) over the whole history.

    The weight is k! / 2^k times the product of the k items' shares of all occurrences. Weights sum
    to at most 1 over all itemsets and do not depend on the order of the baskets, so the budget
    holds however the itemset was picked.
    """
    common, column = np.zeros(look.depth, np.int64), np.zeros(look.depth, np.int64)
    weight, size = 1.0, 0
    while itemset:
        item = pool[(itemset & 255) - 1]
        read_column(chains, item, look.newest_block, column)
        for age in range(look.depth):
            common[age] = common[age] & column[age] if size else column[age]
        size += 1
        weight *= size / 2 * chains.totals[item] / look.occurrences
        itemset >>= 8
    total = 0
    for age in range(look.depth):
        total += popcount(common[age])
        common[age] = total
    for scale in range(look.scales):
        column[scale] = common[SCALES[scale] - 1]
    return greatest_surprise(look, column, total, look.depth, SCREEN) + math.log(weight)
