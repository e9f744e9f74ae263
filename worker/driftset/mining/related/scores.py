"""Scores an item's companions from the baskets that hold it. No table of pairs is kept.

    score(a, c) = weight(a and c) / (weight(a) + PRIOR) / support(c) ^ (1/10)

A weight is a sum over baskets, in which one of n items counts (n - 1) ^ -3/4, so that wholesale
orders say little about any pair. The first factor is a confidence, shrunk where the baskets are
few. The second keeps best-sellers from heading every list. This is close to the random walk
RP3-beta of Paudel, Christoffel, Newell and Bernstein.
"""

import numpy as np

from driftset.arrays import Floats, Int32s, Int64s
from driftset.bitsets.bits import members
from driftset.jit import hot, kernel, unsigned
from driftset.mining.window.covering import covering, new_lookup
from driftset.mining.window.slots import Window, basket_in

PRIOR = 5
LONGEST_BASKET = 500
"""Longer baskets make no pairs, as their cost grows with the square of their length."""

# Whole numbers, so that a sum does not depend on the order of its baskets.
_UNIT = 2**20
_WEIGHTS = np.rint(_UNIT * np.arange(-1, LONGEST_BASKET).clip(1) ** -0.75).astype(np.int64)


@kernel
def best_companions(
    window: Window, items: Int32s, hashes: Int64s, companions: Int32s, scores: Floats
) -> None:
    """Fill a row for each item, best first. Ties go by `hashes`. The rest of a row stays 0."""
    lookup = new_lookup(window, 0)
    shared, met = np.zeros(len(hashes), np.int64), np.empty(len(hashes) + 1, np.int32)
    for row, item in enumerate(items):
        slots = lookup.slots[: covering(lookup, items[row : row + 1])]
        size = _add_baskets(window, slots, shared, met)
        scale = window.size**0.1 / (shared[item] + PRIOR * _UNIT)
        shared[item] = 0
        _keep_best(met[:size], shared, window.counts, hashes, companions[row], scores[row])
        for place in range(scores.shape[1]):
            scores[row, place] = scale * scores[row, place] ** 0.1


@hot
def _add_baskets(window: Window, slots: Int32s, shared: Int64s, met: Int32s) -> int:
    """Add the baskets' weights to their items, and list those. Returns how many there are."""
    size = 0
    for slot in slots:
        basket = basket_in(window, slot)
        if len(basket) <= LONGEST_BASKET:
            weight = _WEIGHTS[len(basket)]
            for item in basket:
                met[unsigned(size)] = item
                size += shared[unsigned(item)] == 0
                shared[unsigned(item)] += weight
    return size


@hot
def _keep_best(
    met: Int32s, shared: Int64s, counts: Int32s, hashes: Int64s, best: Int32s, keys: Floats
) -> None:
    """An insertion sort by the score's tenth power, which needs no root. It clears `shared`."""
    size = 0
    for item in met:
        key, place = float(shared[item]) ** 10 / counts[item], size
        shared[item] = 0
        if key == 0 or key < keys[len(keys) - 1]:
            continue
        while place and (key, hashes[item]) > (keys[place - 1], hashes[best[place - 1]]):
            if place < len(keys):
                keys[place], best[place] = keys[place - 1], best[place - 1]
            place -= 1
        if place < len(keys):
            keys[place], best[place] = key, item
            size = min(size + 1, len(keys))


@kernel
def weighted_sums(window: Window, values: Int64s) -> Int64s:
    """For each item, the sum over its baskets of their weight times their items' 32-bit values."""
    sums = np.zeros(len(values), np.int64)
    for slot in members(window.present):
        _add_values(basket_in(window, slot), values, sums)
    return sums


@hot
def _add_values(basket: Int32s, values: Int64s, sums: Int64s) -> None:
    if len(basket) <= LONGEST_BASKET:
        total = 0
        for item in basket:
            total += values[item] * _WEIGHTS[len(basket)]
        for item in basket:
            sums[item] = (sums[item] + total) & (2**62 - 1)
