"""Generated baskets for the drift tests."""

from functools import cache

import numpy as np

from driftset.batch import Batch


@cache
def shop(items=300, seed=0):
    """Baskets with a long tail of items, where the 20 most popular come in related groups."""
    random = np.random.default_rng(seed)
    held = random.random((5_000, items)) < 0.25 / np.arange(1, items + 1) ** 0.7
    for group in np.arange(20).reshape(5, 4).T:
        held[:, group] |= (random.random((5_000, 1)) < 0.1) & (random.random((5_000, 5)) < 0.7)
    return Batch.of([[f"item {item}" for item in np.flatnonzero(row)] for row in held])


def repeated(*runs):
    """`repeated(("ab", 2), ("c", 1))` is the baskets ab, ab, c."""
    return Batch.of([list(basket) for basket, times in runs for _ in range(times)])
