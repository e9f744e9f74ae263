"""Keeps the few best of many candidates, inside kernels."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int64s
from driftset.drift.search.fisher import Floats
from driftset.jit import hot, subkernel


class Ranking(NamedTuple):
    """The values with the highest keys so far, highest first. Empty places have key 0."""

    keys: Floats
    values: Int64s


@subkernel
def empty_ranking(size: int) -> Ranking:
    return Ranking(np.zeros(size, np.float64), np.zeros(size, np.int64))


@hot
def offer(ranking: Ranking, key: float, value: int) -> None:
    keys, values = ranking
    place = len(keys) - 1
    while place > 0 and key > keys[place - 1]:
        place -= 1
    # An equal key is the same itemset reached another way, or one with the same baskets.
    if key > keys[place] and (place == 0 or key < keys[place - 1]):
        for later in range(len(keys) - 1, place, -1):
            keys[later], values[later] = keys[later - 1], values[later - 1]
        keys[place], values[place] = key, value
