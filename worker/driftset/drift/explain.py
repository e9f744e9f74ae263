"""From the itemsets that raised an alarm to when the change began and what moved."""

import math
from collections.abc import Sequence

import numpy as np

from driftset.arrays import Flags, Int64s
from driftset.batch import Batch
from driftset.drift.fisher import Floats, surprise
from driftset.results.messages import Change

MOST_CHANGES = 10
NOISE = 0.05
"""Bounds the number of items that a split names by chance, in each direction."""
LEAST_P = 1e-300


def holding(baskets: Batch, items: Sequence[int]) -> Flags:
    """Which baskets hold all of these items."""
    cells = np.concatenate([np.flatnonzero(baskets.codes == item) for item in items])
    rows = baskets.offsets.searchsorted(cells, "right") - 1
    held: Flags = np.bincount(rows, minlength=len(baskets)) == len(items)
    return held


def best_split(held: Flags, min_shift: float, table: Floats) -> int:
    """How many baskets precede the likeliest change in an itemset's support."""
    early = np.arange(1, len(held))
    late = len(held) - early
    early_hits = held[:-1].cumsum()
    late_hits = held.sum() - early_hits
    # The split that leaves the fewest ways to arrange the hits on either side explains most.
    ways = table[early] - table[early_hits] - table[early - early_hits]
    ways += table[late] - table[late_hits] - table[late - late_hits]
    ways[abs(late_hits * early - early_hits * late) < min_shift * (early * late)] = np.inf
    return int(early[ways.argmin()])


def changes_at(
    baskets: Batch, split: int, suspects: list[list[int]], min_shift: float, table: Floats
) -> list[Change]:
    """The first suspect, then the largest significant movers among the others and all items."""
    size, recent = len(baskets), len(baskets) - split
    totals, occurrences = np.bincount(baskets.codes), len(baskets.codes)
    hits = np.bincount(baskets.codes[baskets.offsets[split] :], minlength=len(totals))

    counts = {}
    for items in suspects:
        held = holding(baskets, items)
        counts[tuple(sorted(items))] = int(held[split:].sum()), int(held.sum())
    for item in _outliers(hits, totals, recent, size).tolist():
        counts[item,] = int(hits[item]), int(totals[item])

    changes: list[Change] = []
    for itemset, (late, total) in counts.items():
        before, after = (total - late) / split, late / recent
        p_value = max(math.exp(-surprise(late, recent, total, size, table)), LEAST_P)
        weight = math.prod(int(totals[item]) for item in itemset) / occurrences ** len(itemset)
        if not changes or (abs(after - before) >= min_shift and p_value <= NOISE * weight):
            names = tuple(sorted(baskets.names[item] for item in itemset))
            changes.append(Change(names, before, after, p_value))
    return [changes[0], *largest_first(changes[1:])][:MOST_CHANGES]


def largest_first(changes: list[Change]) -> list[Change]:
    def standing(change: Change) -> tuple[float, Sequence[str]]:
        return -abs(change.support_after - change.support_before), change.items

    return sorted(changes, key=standing)


def _outliers(hits: Int64s, totals: Int64s, recent: int, size: int) -> Int64s:
    """The items whose counts lie three standard deviations from what no change would give."""
    share = recent / size
    variance = share * (1 - share) * totals * (1 - totals / size)
    return np.flatnonzero(((hits - share * totals) ** 2 > 9 * variance) & (totals > 2))
