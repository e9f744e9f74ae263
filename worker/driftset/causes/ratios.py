"""Log-likelihood ratios of counts: half the G statistic, in nats, and negative for a fall.

On independent baskets, chance gives a ratio of x or more about once in e^x times at most.
"""

import math

from driftset.jit import hot, subkernel

Counts = tuple[int, int, int, int]
"""Targets, baskets, targets before and baskets before."""

_TINY = 1e-300


@hot
def plus(counts: Counts, more: Counts) -> Counts:
    return counts[0] + more[0], counts[1] + more[1], counts[2] + more[2], counts[3] + more[3]


@hot
def less(counts: Counts, part: Counts) -> Counts:
    return counts[0] - part[0], counts[1] - part[1], counts[2] - part[2], counts[3] - part[3]


@hot
def sign(value: float) -> int:
    return int(value > 0) - int(value < 0)


@hot
def divergence(seen: int, expected: float) -> float:
    """One cell's part of a ratio. The cells' expected counts have the same sum as the seen ones."""
    return seen * math.log(seen / max(expected, _TINY)) if seen else 0.0


@subkernel
def log_ratio(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """The evidence that two samples have different rates of hits."""
    rate = (hits + other_hits) / max(size + other_size, 1)
    ratio = divergence(hits, size * rate) + divergence(size - hits, size * (1 - rate))
    ratio += divergence(other_hits, other_size * rate)
    ratio += divergence(other_size - other_hits, other_size * (1 - rate))
    return sign(hits * other_size - other_hits * size) * max(ratio, 0.0)


@subkernel
def interaction(counts: Counts, others: Counts) -> float:
    """The evidence that two groups' rates changed by different factors, with Poisson targets."""
    gained, lost = counts[1] * others[3], counts[3] * others[1]
    if not (gained and lost):
        return 0.0
    own, recent = counts[0] + counts[2], counts[0] + others[0]
    everyone, odds = own + others[0] + others[2], gained / lost
    # Under one factor the targets have the odds ratio of the baskets. That and the margins give
    # a quadratic equation for the first cell.
    linear = everyone - own - recent + odds * (own + recent)
    root = math.sqrt(max(linear**2 + 4 * (1 - odds) * odds * own * recent, 0.0))
    first = 2 * odds * own * recent / max(linear + root, _TINY)
    ratio = divergence(counts[0], first) + divergence(counts[2], own - first)
    ratio += divergence(others[0], recent - first)
    ratio += divergence(others[2], everyone - own - recent + first)
    return sign(counts[0] - first) * max(ratio, 0.0)
