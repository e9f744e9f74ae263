"""Log-likelihood ratios of counts: half the G statistic, in nats, and negative for a fall.

On independent baskets, chance gives a ratio of x or more about once in e^x times at most.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int64s

Nats = NDArray[np.float64]

_TINY = 1e-300


def log_ratio(hits: Any, size: Any, other_hits: Any, other_size: Any) -> Nats:
    """The evidence that two samples have different rates of hits. Of arrays, or of numbers.

    The genetic search compiles this as its fitness, so it calls nothing but NumPy.
    """
    rate = (hits + other_hits) / np.maximum(size + other_size, 1)
    ratio = 0.0
    for seen, expected in (
        (hits, size * rate),
        (size - hits, size * (1 - rate)),
        (other_hits, other_size * rate),
        (other_size - other_hits, other_size * (1 - rate)),
    ):
        ratio = ratio + seen * np.log(np.maximum(seen, 1) / np.maximum(expected, _TINY))
    signed: Nats = np.sign(hits * other_size - other_hits * size) * np.maximum(ratio, 0.0)
    return signed


def divergence(seen: Int64s, expected: Nats) -> Nats:
    """The ratio of each column of counts against the expected ones, which have the same sum."""
    terms = seen * np.log(np.maximum(seen, 1) / np.maximum(expected, _TINY))
    ratio: Nats = terms.sum(axis=0).clip(0)
    return ratio


def interaction(counts: Int64s, others: Int64s) -> Nats:
    """The evidence that two groups' rates changed by different factors, with Poisson targets."""
    seen = np.array(np.broadcast_arrays(counts[0], counts[2], others[0], others[2]))
    own, recent, everyone = seen[0] + seen[1], seen[0] + seen[2], seen.sum(axis=0)
    # Under one factor the targets have the odds ratio of the baskets. That and the margins give
    # a quadratic equation for the first cell.
    gained, lost = counts[1] * others[3], counts[3] * others[1]
    odds = np.maximum(gained, 1) / np.maximum(lost, 1)
    linear = everyone - own - recent + odds * (own + recent)
    root = np.sqrt(np.maximum(linear**2 + 4 * (1 - odds) * odds * own * recent, 0))
    first = 2 * odds * own * recent / np.maximum(linear + root, _TINY)
    expected = np.array([first, own - first, recent - first, everyone - own - recent + first])
    ratio = np.sign(seen[0] - first) * divergence(seen, expected)
    return np.where((gained > 0) & (lost > 0), ratio, 0)
