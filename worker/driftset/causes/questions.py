"""The three questions that causes answer, and how each weighs an itemset's counts."""

import math
from typing import NamedTuple

import numpy as np

from driftset.arrays import Floats
from driftset.causes.ratios import Counts, divergence, interaction, less, log_ratio, plus, sign
from driftset.jit import hot, kernel, subkernel

SUPPORT_CHANGE = 0
"""Which itemsets are in a larger or smaller share of the baskets than before?"""
TARGET_RATE = 1
"""Which itemsets' baskets meet the target more often than the others?"""
RATE_CHANGE = 2
"""Which itemsets' baskets meet the target more or less often than they did?"""

SIGNIFICANT = -math.log(0.01)
"""The evidence that a single test needs."""
_AMPLE = 50  # nats, and more than nearly any cause needs


class Ceilings(NamedTuple):
    """The evidence of a change in support if an itemset has 0, 1, 2... baskets now and none before,
    and the reverse. The last of each stands for all higher counts."""

    rises: Floats
    falls: Floats


@hot
def needed(question: int, cost: float) -> float:
    """The evidence that makes an itemset significant, after allowing for the search.

    It is Bonferroni's correction, with e^-cost as the weight. The weights sum to under e - 1.
    """
    directions = 1 if question == TARGET_RATE else 2
    return SIGNIFICANT + cost + math.log((math.e - 1) * directions)


@subkernel
def ceilings(total: Counts) -> Ceilings:
    return Ceilings(_ceilings(total[1], total[3]), _ceilings(total[3], total[1]))


@hot
def most_evidence(reach: Ceilings, counts: Counts) -> float:
    """Of a change in support, for any part of these baskets: so also with further items."""
    rises, falls = reach
    most: float = max(rises[min(counts[1], len(rises) - 1)], falls[min(counts[3], len(falls) - 1)])
    return most


@subkernel
def _ceilings(size: int, other_size: int) -> Floats:
    most, count = np.zeros(size + 2), 0
    while count < size and most[count] < _AMPLE:
        count += 1
        most[count] = log_ratio(count, size, 0, other_size)
    most[count + 1] = math.inf
    return most[: count + 2]


@subkernel
def contrast(question: int, counts: Counts, others: Counts) -> float:
    """The evidence that some baskets differ from other ones in what is asked about."""
    if question == SUPPORT_CHANGE:
        return log_ratio(counts[1], counts[1] + counts[3], others[1], others[1] + others[3])
    if question == TARGET_RATE:
        return max(log_ratio(counts[0], counts[1], others[0], others[1]), 0.0)
    # They changed by a larger factor than the others, or their higher rate stands out.
    direction = sign(_against_past(counts, plus(counts, others)))
    further = direction * interaction(counts, others)
    return direction * max(_apart(counts, others, direction), further)


@kernel
def evidence(question: int, counts: Counts, total: Counts) -> float:
    """What decides significance. For a change in rate, it is against the itemset's own past."""
    rest = less(total, counts)
    if question != RATE_CHANGE:
        return contrast(question, counts, rest)
    change = _against_past(counts, total)
    direction = sign(change)
    if direction * log_ratio(*rest) < SIGNIFICANT:
        return change
    # The rest moved too, so a cause must have moved further, and stand out from it.
    further = direction * interaction(counts, rest) >= SIGNIFICANT
    further = further or _is_new(counts, total) or _is_gone(counts, total)
    return change if further and _apart(counts, rest, direction) >= SIGNIFICANT else 0.0


@subkernel
def strength(question: int, counts: Counts, total: Counts) -> float:
    """What decides rank."""
    if question == SUPPORT_CHANGE:
        # By the itemset's own baskets: `status=500` rose, rather than `status=200` fell.
        share = (counts[1] + counts[3]) / max(total[1] + total[3], 1)
        now, before = share * total[1], share * total[3]
        return max(divergence(counts[1], now) + divergence(counts[3], before), 0.0)
    if question == TARGET_RATE:
        return contrast(question, counts, less(total, counts))
    change = _against_past(counts, total)
    return abs(change) + _apart(counts, less(total, counts), sign(change))


@subkernel
def _against_past(counts: Counts, total: Counts) -> float:
    now = total if _is_gone(counts, total) else counts
    past = total if _is_new(counts, total) else counts
    return log_ratio(now[0], now[1], past[2], past[3])


@hot
def _apart(counts: Counts, others: Counts, direction: int) -> float:
    """The evidence of a higher rate than the others have: now after a rise, or before a fall."""
    side = 0 if direction > 0 else 2
    return log_ratio(counts[side], counts[side + 1], others[side], others[side + 1])


@hot
def _is_new(counts: Counts, total: Counts) -> bool:
    """A new release has no past to speak of, so it is compared with the past of all baskets.

    Its share has quadrupled, and at today's rate its past would hold under five targets.
    """
    targets, baskets, _, baskets_before = counts
    grown = baskets * total[3] > 4 * baskets_before * total[1]
    return grown and baskets_before * targets < 5 * baskets


@hot
def _is_gone(counts: Counts, total: Counts) -> bool:
    """A release that was withdrawn is the same case backwards, if the overall rate fell with it."""
    backwards = _is_new(counts[2:] + counts[:2], total[2:] + total[:2])
    return backwards and log_ratio(*total) <= -SIGNIFICANT
