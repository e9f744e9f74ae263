"""The three questions that causes answer, and how each weighs an itemset's counts."""

import math
from abc import ABC, abstractmethod

import numpy as np

from driftset.arrays import Flags
from driftset.causes.ratios import Nats, divergence, interaction, log_ratio
from driftset.causes.table import Counts

SIGNIFICANT = -math.log(0.01)
"""The evidence that a single test needs."""


class Question(ABC):
    directions = 2
    """Whether a fall counts as well as a rise."""
    explained_row = 0
    """The row of the counts whose rise is to be explained."""

    @abstractmethod
    def contrast(self, counts: Counts, others: Counts) -> Nats:
        """The evidence that some baskets differ from other ones in what is asked about."""

    def weigh(self, counts: Counts, total: Counts) -> tuple[Nats, Nats]:
        """The evidence, which decides significance, and the strength, which decides rank."""
        evidence = self.contrast(counts, total - counts)
        return evidence, abs(evidence)

    def strength(self, counts: Counts, total: Counts) -> Nats:
        return self.weigh(counts, total)[1]


class SupportChange(Question):
    """Which itemsets are in a larger or smaller share of the baskets than before?"""

    explained_row = 1

    def contrast(self, counts: Counts, others: Counts) -> Nats:
        return log_ratio(counts[1], counts[1] + counts[3], others[1], others[1] + others[3])

    def weigh(self, counts: Counts, total: Counts) -> tuple[Nats, Nats]:
        return self.contrast(counts, total - counts), self.strength(counts, total)

    def strength(self, counts: Counts, total: Counts) -> Nats:
        """Ranks by the itemset's own baskets: `status=500` rose, rather than `status=200` fell."""
        expected = total[1::2] / (total[1] + total[3]) * (counts[1] + counts[3])
        return divergence(counts[1::2], expected)


class TargetRate(Question):
    """Which itemsets' baskets meet the target more often than the others?"""

    directions = 1

    def contrast(self, counts: Counts, others: Counts) -> Nats:
        return log_ratio(*counts[:2], *others[:2]).clip(0)


class RateChange(Question):
    """Which itemsets' baskets meet the target more or less often than they did?"""

    def contrast(self, counts: Counts, others: Counts) -> Nats:
        """They changed by a larger factor than the others, or their higher rate stands out."""
        direction = np.sign(_against_past(counts, counts + others))
        apart = _apart(counts, others, direction)
        return np.maximum(apart, direction * interaction(counts, others)) * direction

    def weigh(self, counts: Counts, total: Counts) -> tuple[Nats, Nats]:
        """The evidence is against the itemset's own past. Standing out from the rest adds rank."""
        evidence, rest = _against_past(counts, total), total - counts
        direction = np.sign(evidence)
        apart = _apart(counts, rest, direction)
        # If the rest moved too, a cause must have moved further, and stand out from it.
        further = direction * interaction(counts, rest) >= SIGNIFICANT
        further |= _is_new(counts, total) | _is_gone(counts, total)
        distinct = (direction * log_ratio(*rest) < SIGNIFICANT) | (further & (apart >= SIGNIFICANT))
        return np.where(distinct, evidence, 0), abs(evidence) + apart


def _against_past(counts: Counts, total: Counts) -> Nats:
    now = np.where(_is_gone(counts, total), total[:2], counts[:2])
    return log_ratio(*now, *np.where(_is_new(counts, total), total[2:], counts[2:]))


def _apart(counts: Counts, others: Counts, direction: Nats) -> Nats:
    """The evidence of a higher rate than the others have: now after a rise, or before a fall."""
    own, rest = (np.where(direction > 0, side[:2], side[2:]) for side in (counts, others))
    return log_ratio(*own, *rest)


def _is_new(counts: Counts, total: Counts) -> Flags:
    """A new release has no past to speak of, so it is compared with the past of all baskets.

    Its share has quadrupled, and at today's rate its past would hold under five targets.
    """
    targets, baskets, _, baskets_before = counts
    grown = baskets * total[3] > 4 * baskets_before * total[1]
    new: Flags = grown & (baskets_before * targets < 5 * baskets)
    return new


def _is_gone(counts: Counts, total: Counts) -> Flags:
    """A release that was withdrawn is the same case backwards, if the overall rate fell with it."""
    backwards = [2, 3, 0, 1]
    return _is_new(counts[backwards], total[backwards]) & (log_ratio(*total) <= -SIGNIFICANT)
