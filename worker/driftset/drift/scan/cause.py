"""From the itemset that the search found to the one that the change really concerns."""

from itertools import combinations

import numpy as np

from driftset.arrays import Flags
from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.drift.search.fisher import surprise

CLEAR = 4.6
"""The surprise of p = 1%."""
WORSE = 3
"""The rest counts as spared if its rate grew by a factor this many times smaller."""
MANY, MOST = 0.4, 0.6
"""Shares of the targets: an item with many is tried, and one with most is waited for."""


def minimal(view: View, shift: Shift) -> Shift:
    """The shift without the items that add nothing to its evidence."""
    if len(shift.items) > (0 if view.targeted else 1):
        subsets = combinations(shift.items, len(shift.items) - 1)
        shifts = [view.shift(items, shift.position, shift.start) for items in subsets]
        best = max(shifts, key=lambda each: each.surprise)
        if best.surprise > shift.surprise - 1 and best.size * shift.size > 0:
            return minimal(view, best)
    return shift


def rarer_first(shifts: list[Shift]) -> list[Shift]:
    """If another shift mirrors the first, as status=500 does status=200, the rarer one leads."""
    size, rate = shifts[0].size, shifts[0].before.rate
    for other in shifts:
        complement = abs(other.before.rate + rate - 1) < 0.05
        if complement and abs(other.size + size) < 0.05 * abs(size) and other.before.rate < rate:
            return [other, *(shift for shift in shifts if shift is not other)]
    return shifts


def narrowed(view: View, shift: Shift, clients: Flags) -> tuple[Shift, bool]:
    """A rise in rate with the items added outside which little rose, and whether that is settled.

    It is not while nearly all the targets share one more item, and too few baskets without it have
    come to tell whether they are spared. But evidence to spare does not wait for long.
    """
    if shift.after.rate <= shift.before.rate:
        return shift, True
    positions, baskets, targets = view.baskets_of(shift)
    since = baskets.take(np.flatnonzero((positions >= shift.position) & targets))
    shared = (np.bincount(since.codes, minlength=len(clients)) >= MANY * len(since)) & ~clients
    cover, factorials = view.cover(shift.items, shift.start), view.rules.log_factorials
    best, clearest, settled = shift, CLEAR, True
    for name in view.names(np.flatnonzero(shared).tolist()):
        holding = view.cover((name,), shift.start)
        items = tuple(sorted({*shift.items, name}))
        inside = view.shift_within(cover & holding, items, shift.position)
        rest = view.shift_within(cover & ~holding, (), shift.position)
        spared = rest.size <= 0 or rest.surprise < CLEAR or _factor(inside) > WORSE * _factor(rest)
        if inside.after.rate < rest.after.rate or not spared:
            continue
        contrast = surprise(*inside.after[:2], *shift.after[:2], factorials)
        if contrast > clearest and inside.after.rate > inside.before.rate:
            best, clearest = inside, contrast
        narrower = inside.before.trials < MOST * shift.before.trials
        settled &= not (narrower and inside.after.hits >= MOST * shift.after.hits)
    if best is not shift:
        return narrowed(view, best, clients)
    overdue = view.end - shift.position >= view.hold and shift.surprise >= 2 * view.rules.level
    return shift, settled or overdue


def _factor(shift: Shift) -> float:
    return shift.after.rate * (shift.before.trials + 1) / (shift.before.hits + 1)
