"""Whether a rule says more than its shorter forms: the test of Webb's OPUS Miner.

`A -> c` is productive if, for each item `x` of `A`, the baskets with all of `A` hold `c`
significantly more often than those that have the rest of `A` and lack `x`.
"""

import math

import numpy as np

from driftset.arrays import Floats, Int64s
from driftset.jit import hot, kernel, unsigned
from driftset.mining.rules.antecedents import Level

SIGNIFICANT = 9.55
"""The G statistic at a one-sided p of 0.001."""


def evidence(level: Level, rows: Int64s, counts: Int64s, counts_below: Int64s) -> Floats:
    """For these extensions, G against the nearest shorter form, or 0 if it is not significant.

    `counts` are those of the closed itemsets, `counts_below` of the generators one level down.
    """
    starts = np.searchsorted(level.below.generator, np.arange(len(counts_below) + 1))
    found = np.empty(len(rows))
    _test_rules(level, rows, counts, counts_below, starts, found)
    return found.round(6)  # so that equal rules tie whatever the machine's logarithm


@kernel
def _test_rules(
    level: Level, rows: Int64s, counts: Int64s, counts_below: Int64s, starts: Int64s, found: Floats
) -> None:
    table, below = level.extensions, level.below
    for rule, row in enumerate(rows):
        generator, item = table.generator[row], table.item[row]
        hits, baskets = counts[table.closure[row]], counts[level.closures[generator]]
        least = math.inf
        for place in range(level.subsets.shape[1]):
            subset = level.subsets[generator, place]
            start, size = starts[subset], starts[subset + 1] - starts[subset]
            while size > 1:  # a bisection without branches
                half = size >> 1
                start += half * (below.item[unsigned(start + half)] <= item)
                size -= half
            other_hits, others = counts[below.closure[start]] - hits, counts_below[subset] - baskets
            least = min(least, _g_statistic(hits, baskets, other_hits, others))
            if least < SIGNIFICANT:
                least = 0.0
                break
        found[rule] = least


@hot
def _g_statistic(hits: int, baskets: int, other_hits: int, others: int) -> float:
    """How much better two rates fit two groups than one does; 0 unless the first is higher."""
    if hits * others <= other_hits * baskets:
        return 0.0
    apart = _log_likelihood(hits, baskets) + _log_likelihood(other_hits, others)
    return 2 * (apart - _log_likelihood(hits + other_hits, baskets + others))


@hot
def _log_likelihood(hits: int, baskets: int) -> float:
    if not 0 < hits < baskets:
        return 0.0
    misses = baskets - hits
    return hits * math.log(hits / baskets) + misses * math.log(misses / baskets)
