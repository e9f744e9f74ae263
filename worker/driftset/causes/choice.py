"""Chooses causes one at a time, each among the baskets that those above it leave unexplained."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from driftset.batch import Batch
from driftset.causes.beam import promising_itemsets
from driftset.causes.questions import SIGNIFICANT, Question, RateChange, SupportChange, TargetRate
from driftset.causes.ratios import Nats
from driftset.causes.senders import field_of
from driftset.causes.table import Counts, Itemset, Table
from driftset.results.itemsets import Items
from driftset.results.messages import Cause

MAX_CAUSES = 10

_LEAST_P = 1e-300
_MAX_SUSPECT_ITEMS = 40
_MAX_SENDERS = 8


def find_causes(
    baskets: Batch, before: Batch | None = None, suspects: Iterable[Items] = (), about: Items = ()
) -> list[Cause]:
    """What changed since `before`; without it, what the target baskets have in common.

    With targets on both sides, a change is one in the target's rate, and otherwise in support.
    `suspects` are tried beside what the search finds. No basket repeats an item.

    A change in support is told first by a cause with an item of `about`, if one is significant.
    A shop has many changes at once, and the largest may not be the one that raised the alarm.

    >>> before = Batch.of([["milk"]] * 50 + [["bread", "jam"]] * 50)
    >>> [cause] = find_causes(Batch.of([["milk"]] * 50 + [["bread"]] * 50), before)
    >>> cause.items, cause.count_before, cause.count
    (('jam',), 50, 0)
    """
    targeted = baskets.targets is not None and (not before or before.targets is not None)
    if not baskets or not (before or targeted):
        return []
    question = TargetRate() if not before else RateChange() if targeted else SupportChange()
    table = Table(baskets, before)
    numbers = {name: item for item, name in enumerate(table.names)}
    known = [
        tuple(sorted(numbers[name] for name in items if name in numbers))
        for items in suspects
        if len(items) <= _MAX_SUSPECT_ITEMS
    ]
    leading = set() if targeted else {numbers[name] for name in about if name in numbers}
    return _Choice(table, question).causes(known, leading)


class _Choice:
    def __init__(self, table: Table, question: Question) -> None:
        self._table, self._question = table, question
        self._broader: set[Itemset] = set()
        """The causes so far, less an item each. They are few, and took no search to find."""

    def causes(self, suspects: list[Itemset], leading: set[int]) -> list[Cause]:
        suspects = self._minimal(suspects)
        causes: list[Cause] = []
        widened: list[Itemset] = []
        while len(causes) < MAX_CAUSES:
            found = promising_itemsets(self._table, self._question)
            candidates = {*found, *suspects, *self._broader}
            first = set() if causes else set(filter(leading.intersection, candidates))
            if not (best := self._best(first) or self._best(candidates)):
                break
            itemset, surprise = self._sender(best[0]) or best
            if itemset in widened:  # the last cause was only a step on the way to this one
                causes.pop()
            causes.append(self._cause(itemset, max(math.exp(-surprise), _LEAST_P)))
            widened = _parents(itemset) if itemset in self._broader else []
            self._broader.update(_parents(itemset))
        return causes

    def _best(self, candidates: set[Itemset]) -> tuple[Itemset, float] | None:
        """The significant, minimal itemset with the highest score, and its -log p."""
        tried: set[Itemset] = {()}
        best = None
        while itemsets := sorted(candidates - tried):
            tried.update(itemsets)
            scores, surprises = self._judge(itemsets)
            for place in np.argsort(-scores, kind="stable"):
                if best and scores[place] <= best[0]:
                    break
                if surprises[place] >= SIGNIFICANT:
                    [minimal] = self._minimal([itemsets[place]])
                    candidates.add(minimal)
                    if minimal == itemsets[place]:
                        best = scores[place], minimal, surprises[place]
        return best and best[1:]

    def _sender(self, itemset: Itemset) -> tuple[Itemset, float] | None:
        """The client that sent nine tenths of what the itemset explains, if it is significant."""
        table, row = self._table, self._question.explained_row
        own = table.counts([itemset])
        if self._question.weigh(own, table.total)[0] < 0:
            return None
        items, counts = table.extensions(itemset)
        fields = {field_of(table.names[item]) for item in itemset}
        for item in sorted(items[counts[row] >= 0.9 * own[row]].tolist())[:_MAX_SENDERS]:
            field, surprise = field_of(table.names[item]), self._judge([(item,)])[1][0]
            rival = field and fields != {field} and surprise >= SIGNIFICANT
            if rival and (fields | {field}) & table.sender_fields == {field}:
                return (item,), surprise
        return None

    def _judge(self, itemsets: list[Itemset]) -> tuple[Nats, Nats]:
        """Each one's score, and -log p after allowing for the search."""
        table, question = self._table, self._question
        evidence, strength = question.weigh(table.counts(itemsets), table.total)
        costs = table.costs_of(itemsets)
        # Bonferroni's correction, with e^-cost as the weight. The weights sum to under e - 1.
        penalties = costs + math.log((math.e - 1) * question.directions)
        surprises = abs(evidence) - penalties
        if not self._broader:  # nothing has been set aside
            return strength - costs, surprises

        whole = question.weigh(table.counts(itemsets, whole=True), table.whole_total)
        overall = np.sign(evidence) * whole[0] - penalties
        if not isinstance(question, TargetRate):
            # Setting baskets aside can make an itemset seem to move that did not.
            surprises = np.minimum(surprises, overall)
        # A cause may reach further than its first form: then all of the broader form's baskets
        # count, provided that its unexplained ones pass a single test.
        reaches = np.array([itemset in self._broader for itemset in itemsets])
        reaches &= abs(evidence) >= SIGNIFICANT
        return np.where(reaches, whole[1], strength) - costs, np.where(reaches, overall, surprises)

    def _minimal(self, itemsets: list[Itemset]) -> list[Itemset]:
        """Drop items until each sets its itemset's baskets apart from those that lack only it."""
        table, question, minimal = self._table, self._question, list(itemsets)
        unsure: Iterable[int] = range(len(minimal))
        while pairs := [(place, parent) for place in unsure for parent in _parents(minimal[place])]:
            parents = [parent for _, parent in pairs]
            own, counts = (
                table.counts([minimal[place] for place, _ in pairs]),
                table.counts(parents),
            )
            directions = np.sign(question.weigh(own, table.total)[0])
            useless = np.flatnonzero(
                directions * question.contrast(own, counts - own) < SIGNIFICANT
            )
            if not len(useless):
                break
            scores = (question.strength(counts, table.total) - table.costs_of(parents))[useless]
            # The best parent of each comes last, and of equal ones the first.
            best = dict(pairs[pair] for pair in useless[np.argsort(-scores, kind="stable")[::-1]])
            for place, parent in best.items():
                minimal[place] = parent
            unsure = list(best)
        return minimal

    def _cause(self, itemset: Itemset, p_value: float) -> Cause:
        """Describes the itemset, and sets its baskets aside."""
        table, question = self._table, self._question
        counts = table.counts([itemset], whole=True)
        table.explain(itemset)
        targets, count, targets_before, count_before = _numbers(counts)
        _, baskets, _, baskets_before = _numbers(table.whole_total)
        items = tuple(sorted(table.names[item] for item in itemset))
        cause = Cause(items, count, count / baskets, p_value)
        if baskets_before:
            share = count_before / baskets_before
            cause = replace(cause, count_before=count_before, support_before=share)
        if not isinstance(question, SupportChange):
            rate, elsewhere = _rate(targets, count), _rate(*_numbers(table.total)[:2])
            cause = replace(cause, target_count=targets, rate=rate, rate_elsewhere=elsewhere)
        if isinstance(question, RateChange):
            rate = _rate(targets_before, count_before)
            cause = replace(cause, target_count_before=targets_before, rate_before=rate)
        return cause


def _parents(itemset: Itemset) -> list[Itemset]:
    return [itemset[:place] + itemset[place + 1 :] for place in range(len(itemset))]


def _numbers(counts: Counts) -> list[int]:
    return [int(count) for count in counts[:, 0]]


def _rate(targets: int, baskets: int) -> float | None:
    return targets / baskets if baskets else None
