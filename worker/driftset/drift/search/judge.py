"""Decides from an itemset's counts whether it has changed, or only moved as it usually does."""

import math

from driftset.arrays import Int64s
from driftset.drift.search.columns import Columns, Counts, cells, item_depth
from driftset.drift.search.dispersion import BURST_MEMORY, dispersion, is_bursty
from driftset.drift.search.fisher import surprise
from driftset.drift.search.look import BUDGET_SHARES, Look, Rules, screened_surprise
from driftset.jit import hot

SCREEN = 11.0
"""The least chi-square that gets the exact test."""
OVERWHELMING = 4
"""Evidence this many times what is needed halves the time for which a change must last."""
PARTS = 4
PART_SHOWS = 1 / 3
"""A part shows a change if it has gone this share of the way."""


@hot
def judge(
    columns: Columns, look: Look, items: Int64s, counts: Counts, cost: float
) -> tuple[float, int]:
    """The evidence of a change, less the `cost` of the search, and how many blocks ago it began.
    Zeros if there is none. Evidence that proves to be no change marks the stream as bursty.
    """
    rules, depth = look.rules, len(counts.hits) - 1
    greatest, rise = 0.0, False
    for scale in look.scales:
        value = _surprise(rules, counts, scale) if scale < depth else 0.0
        if value:
            if len(columns.targets) and not look.watching:
                value = max(value, _against_all(rules, counts, look.overall, scale))
            value /= dispersion(columns, look.habits, items, 1 if look.watching else scale)
            value += math.log(BUDGET_SHARES[min(scale, len(BUDGET_SHARES) - 1)])
            if value > greatest:
                greatest, rise = value, _rose(counts, scale)
    margin = greatest / (rules.level + cost)
    if margin < 1:
        return 0.0, 0
    peak, age = 0.0, 0
    for split in range(1, depth):
        value = _surprise(rules, counts, split) if _rose(counts, split) == rise else 0.0
        if value > peak:
            peak, age = value, split
    baseline = depth if look.watching else depth - age
    changed = baseline >= 2 and 2 * _earlier_extreme(rules, counts, age) <= peak
    if changed and is_bursty(look.habits):
        hold = rules.hold // 2 if margin > OVERWHELMING else rules.hold
        own = _own_dispersion(counts, age) / dispersion(columns, look.habits, items, age)
        changed = min(age, baseline) >= hold and own <= margin and _lasts(rules, counts, age)
    if changed:
        return greatest - cost, age
    look.habits.burst[0] = BURST_MEMORY
    return 0.0, 0


@hot
def _surprise(rules: Rules, counts: Counts, age: int) -> float:
    hits, trials = counts
    depth = len(hits) - 1
    return screened_surprise(rules, hits[age], trials[age], hits[depth], trials[depth], SCREEN)


@hot
def _against_all(rules: Rules, counts: Counts, overall: Counts, age: int) -> float:
    """The surprise of a rise over the earlier rate of all baskets, if the itemset had that rate.

    Its own baseline is much smaller, and would take half as long again to show the same rise.
    """
    depth, (hits, trials) = len(counts.hits) - 1, counts
    all_hits = overall.hits[depth] - overall.hits[age]
    everything = overall.trials[depth] - overall.trials[age]
    expected = rate(overall, age, depth) * (trials[depth] - trials[age])
    alike = expected >= 5 and hits[depth] - hits[age] <= expected + 1.5 * math.sqrt(expected)
    if not alike or rate(counts, 0, age) <= rate(overall, age, depth):
        return 0.0
    total, size = hits[age] + all_hits, trials[age] + everything
    return screened_surprise(rules, hits[age], trials[age], total, size, SCREEN)


@hot
def _rose(counts: Counts, age: int) -> bool:
    hits, trials = counts
    return bool(hits[age] * trials[len(hits) - 1] > hits[len(hits) - 1] * trials[age])


@hot
def rate(counts: Counts, newer: int, older: int) -> float:
    """The share of hits between two ages."""
    hits, trials = counts
    share: float = (hits[older] - hits[newer]) / max(trials[older] - trials[newer], 1)
    return share


@hot
def _lasts(rules: Rules, counts: Counts, age: int) -> bool:
    """Whether every part since the change shows it, and the parts just before it mostly do not."""
    depth = len(counts.hits) - 1
    span, early = min(max(age, 2 * rules.hold), depth - age), 0
    for part in range(PARTS):
        if _progress(counts, age, age * part // PARTS, age * (part + 1) // PARTS) < PART_SHOWS:
            return False
        newer, older = age + span * part // PARTS, age + span * (part + 1) // PARTS
        early += _progress(counts, age, newer, older) > 1 - PART_SHOWS
    return early <= 1


@hot
def _progress(counts: Counts, age: int, newer: int, older: int) -> float:
    """How much of the way from the old rate to the new a part has gone. Half, if it is empty."""
    if counts.trials[newer] == counts.trials[older]:
        return 0.5
    before = rate(counts, age, len(counts.hits) - 1)
    return (rate(counts, newer, older) - before) / (rate(counts, 0, age) - before)


@hot
def _own_dispersion(counts: Counts, age: int) -> float:
    """From the steps between neighbouring blocks, but for those around the change."""
    hits, trials = counts
    squares = expected = 0.0
    for older in range(2, len(hits)):
        size, found = trials[older] - trials[older - 2], hits[older] - hits[older - 2]
        if 0 < found < size and not age <= older <= age + 2:
            early = trials[older] - trials[older - 1]
            squares += (hits[older] - hits[older - 1] - found * early / size) ** 2
            expected += found * (size - found) * early * (size - early) / (size * size * (size - 1))
    return squares / expected if expected else 1.0


@hot
def _earlier_extreme(rules: Rules, counts: Counts, age: int) -> float:
    """The surprise of the baseline's stretch, of the same length, that went furthest that way."""
    hits, trials = counts
    depth, sign = len(hits) - 1, 1 if _rose(counts, age) else -1
    usual, furthest, found, size = rate(counts, age, depth), 0.0, 0, 0
    for older in range(2 * age, depth + 1):
        count, among = hits[older] - hits[older - age], trials[older] - trials[older - age]
        distance = sign * (count - usual * among) / math.sqrt(max(among, 1))
        if distance > furthest:
            furthest, found, size = distance, count, among
    total, everything = hits[depth] - hits[age], trials[depth] - trials[age]
    return surprise(found, size, total, everything, rules.log_factorials) if size else 0.0


@hot
def search_cost(columns: Columns, items: Int64s) -> float:
    """The evidence that an itemset must bring for being one of so many: -log of its weight.

    The weight is its chance in a lottery: size k comes up with chance 2^-k, then k items are drawn
    by how often they occur. The lottery is blind to the order of the baskets, so it divides the
    budget soundly however the itemset was picked.
    """
    first, end = columns.extent[0]["first"], columns.extent[0]["end"]
    per_block, weight = len(cells(columns, first, end)) / (end - first), 1.0
    for size, item in enumerate(items):
        share = max(columns.totals[item], 1) / max(item_depth(columns, item), 1) / per_block
        weight *= (size + 1) / 2 * share
    return -math.log(weight)
