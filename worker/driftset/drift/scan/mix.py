"""Tells a change in a rate from a change in the mix of baskets that have different rates."""

import numpy as np

from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.drift.search.fisher import Floats

CONFOUNDER = 16.0
"""The chi-square at which an item's rate differs from that of its stratum."""
MOST_SPLITS = 12
UNEXPLAINED = 0.7
"""A shift stands if the mix leaves this share of it."""


def is_mix(view: View, shift: Shift) -> bool:
    """Whether the old rates, applied to the new baskets, account for the shift.

    The baskets are split into strata by one item after another. Each is an item whose rate already
    differed before the change, and whose change of share explains most of what is left.
    """
    positions, baskets, targets = view.baskets_of(shift)
    if not len(baskets.codes):
        return False
    split, items = int(positions.searchsorted(shift.position)), len(baskets.names)
    rows = np.repeat(np.arange(len(baskets)), baskets.lengths)
    cut = baskets.offsets[split]

    def before(values: Floats) -> Floats:
        """By item, the sum over its baskets before the change."""
        return np.bincount(baskets.codes[:cut], values[rows[:cut]], items).astype(np.float64)

    earlier = np.bincount(baskets.codes[:cut], minlength=items)
    later = np.bincount(baskets.codes[cut:], minlength=items)
    strata, rates, left = np.zeros(len(baskets), np.int64), np.array([shift.before.rate]), 1.0
    for _ in range(MOST_SPLITS):
        expected = rates[strata]
        excess, variance = before(targets - expected), before(expected * (1 - expected))
        variance *= 1 - variance / max((expected * (1 - expected))[:split].sum(), 1)
        old, new = (np.bincount(side, minlength=len(rates)) for side in np.split(strata, [split]))
        gained = later - before((new / np.maximum(old, 1))[strata])
        explained = np.sign(shift.size) * gained * excess / np.maximum(earlier, 1)
        explained[excess**2 < CONFOUNDER * (variance + 1)] = 0
        item = (explained.round(3) + view.columns.tiebreaks[:items] / 1_000).argmax()
        if explained[item] < 1:
            break
        holds = np.bincount(rows[baskets.codes == item], minlength=len(strata))
        _, firsts, strata = np.unique(2 * strata + holds, return_index=True, return_inverse=True)
        # One more basket, at the wider stratum's rate, stands in where a new one has none.
        hits = np.bincount(strata[:split], targets[:split], len(firsts)) + expected[firsts]
        rates = hits / (np.bincount(strata[:split], minlength=len(firsts)) + 1)
        left = (shift.after.rate - rates[strata[split:]].mean()) / shift.size
    return bool(left < UNEXPLAINED and max(left, 0) ** 2 * shift.surprise < 2 * view.rules.level)
