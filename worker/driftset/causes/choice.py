"""Chooses causes one at a time, each among the baskets that those above it leave unexplained."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from driftset.batch import Batch
from driftset.batch.encoded import offsets_of_baskets
from driftset.causes.beam import promising_itemsets
from driftset.causes.distinct import tabulate
from driftset.causes.judging import idle_item, judge_each
from driftset.causes.questions import (
    RATE_CHANGE,
    SIGNIFICANT,
    SUPPORT_CHANGE,
    TARGET_RATE,
    evidence,
)
from driftset.causes.senders import field_of, sender_fields
from driftset.causes.table import UNEXPLAINED, WHOLE, count, extensions, set_aside
from driftset.results.itemsets import Items
from driftset.results.messages import Cause

MAX_CAUSES = 10

_LEAST_P = 1e-300
_MAX_SUSPECT_ITEMS = 40
_MAX_SENDERS = 8
_SAMPLE = 30_000
"""Enough baskets to tell what kind a field is."""

Itemset = tuple[int, ...]
"""Ascending item numbers."""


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
    question = TARGET_RATE if not before else RATE_CHANGE if targeted else SUPPORT_CHANGE
    choice = _Choice(question, Batch.join([baskets, before]) if before else baskets, len(baskets))
    known = [choice.itemset(items) for items in suspects if len(items) <= _MAX_SUSPECT_ITEMS]
    return choice.causes(known, set(() if targeted else choice.itemset(about)))


class _Choice:
    def __init__(self, question: int, baskets: Batch, recent: int) -> None:
        self._baskets = baskets
        self._table, self._names = tabulate(question, baskets, recent)
        self._numbers = dict(zip(self._names, range(len(self._names)), strict=True))
        self._has_fields = "=" in "".join(self._names)
        self._broader: set[Itemset] = set()
        """The causes so far, less an item each. They are few, and took no search to find."""

    def itemset(self, items: Items) -> Itemset:
        """Without those that cannot matter."""
        return tuple(sorted(self._numbers[name] for name in items if name in self._numbers))

    def causes(self, suspects: list[Itemset], leading: set[int]) -> list[Cause]:
        suspects = list(map(self._minimal, suspects))
        causes: list[Cause] = []
        widened: list[Itemset] = []
        while len(causes) < MAX_CAUSES:
            rows = promising_itemsets(self._table).tolist()
            found = (tuple(row[: len(row) - row.count(-1)]) for row in rows)
            candidates = {*found, *suspects, *self._broader}
            first = set() if causes else set(filter(leading.intersection, candidates))
            if not (best := self._best(first) or self._best(candidates)):
                break
            itemset, surprise = (self._has_fields and self._sender(best[0])) or best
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
            judged = zip(self._judge(itemsets), itemsets, strict=True)
            for (score, surprise), itemset in sorted(judged, key=lambda each: -each[0][0]):
                if best and score <= best[0]:
                    break
                if surprise >= SIGNIFICANT:
                    candidates.add(minimal := self._minimal(itemset))
                    if minimal == itemset:
                        best = score, itemset, surprise
        return best and best[1:]

    def _judge(self, itemsets: list[Itemset]) -> list[list[float]]:
        """Each one's score and -log p."""
        items, offsets = np.fromiter(chain(*itemsets), np.int64), offsets_of_baskets(itemsets)
        broader = np.fromiter(map(self._broader.__contains__, itemsets), np.bool_)
        verdicts: list[list[float]] = judge_each(self._table, items, offsets, broader).tolist()
        return verdicts

    def _minimal(self, itemset: Itemset) -> Itemset:
        while itemset and (place := idle_item(self._table, np.array(itemset))) >= 0:
            itemset = _parents(itemset)[place]
        return itemset

    def _sender(self, itemset: Itemset) -> tuple[Itemset, float] | None:
        """The client that sent nine tenths of what the itemset explains, if it is significant."""
        table, names = self._table, self._names
        own = count(table, UNEXPLAINED, np.array(itemset))
        if evidence(table.question, own, tuple(table.totals[UNEXPLAINED])) < 0:
            return None
        sums, explained = np.zeros_like(table.singles), int(table.question == SUPPORT_CHANGE)
        items = extensions(table, np.array(itemset), sums)
        fields = {field_of(names[item]) for item in itemset}
        sent_most = sorted(items[sums[items, explained] >= 0.9 * own[explained]].tolist())
        for item in sent_most[:_MAX_SENDERS]:
            if (field := field_of(names[item])) and fields != {field}:
                [(_, surprise)] = self._judge([(item,)])
                if surprise >= SIGNIFICANT and (fields | {field}) & self._sender_fields == {field}:
                    return (item,), surprise
        return None

    @cached_property
    def _sender_fields(self) -> set[str]:
        return sender_fields(self._baskets.slice(0, _SAMPLE))

    def _cause(self, itemset: Itemset, p_value: float) -> Cause:
        """Describes the itemset, and sets its baskets aside."""
        table = self._table
        targets, held, targets_before, held_before = map(
            int, count(table, WHOLE, np.array(itemset))
        )
        set_aside(table, np.array(itemset))
        (_, baskets, _, baskets_before), (other_targets, others, _, _) = table.totals.tolist()
        items = tuple(sorted(self._names[item] for item in itemset))
        cause = Cause(items, held, held / baskets, p_value)
        if baskets_before:
            share = held_before / baskets_before
            cause = replace(cause, count_before=held_before, support_before=share)
        if table.question != SUPPORT_CHANGE:
            rate, elsewhere = _rate(targets, held), _rate(other_targets, others)
            cause = replace(cause, target_count=targets, rate=rate, rate_elsewhere=elsewhere)
        if table.question == RATE_CHANGE:
            rate = _rate(targets_before, held_before)
            cause = replace(cause, target_count_before=targets_before, rate_before=rate)
        return cause


def _parents(itemset: Itemset) -> list[Itemset]:
    return [itemset[:place] + itemset[place + 1 :] for place in range(len(itemset))]


def _rate(targets: int, baskets: int) -> float | None:
    return targets / baskets if baskets else None
