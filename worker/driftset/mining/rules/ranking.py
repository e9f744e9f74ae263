"""Which rules are reported, and in what order.

A rule `A -> c` is reported when `A` is a closed itemset or a generator, the item `c` is not in
`A`, the two together are frequent, and the confidence is high enough. Any other antecedent lies
between a generator and its closure, and has the same metrics as both.
"""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

import numpy as np

from driftset.batch import Batch, Int64s
from driftset.mining.rules.antecedents import Level, levels
from driftset.mining.rules.batch_index import rarest_first
from driftset.results.itemsets import Items, Itemsets
from driftset.results.rules import Rule, Rules


def derive_rules(itemsets: Itemsets, min_confidence: Decimal, max_rules: int) -> Rules:
    """The best `max_rules` rules, by their `standing`.

    >>> itemsets = Itemsets({("b",): 3, ("a", "b"): 2}, baskets=3, min_count=1)
    >>> [(r.antecedents, r.consequents) for r in derive_rules(itemsets, Decimal(1), 10)]
    [(('a',), ('b',))]
    """
    if not itemsets.counts:
        return Rules()
    # One more than is wanted shows whether any are cut.
    ranking = _Ranking(itemsets, min_confidence, max_rules + 1)
    out_of_work = False
    for level in levels(ranking.closed, ranking.names):
        ranking.add(level)
        out_of_work = level.cut
    best = ranking.with_closed_antecedents()
    rules = Rules(best[:max_rules])
    rules.limited = out_of_work or len(best) > max_rules
    return rules


def standing(rule: Rule) -> tuple[float, float, int, int]:
    """What rules are sorted by."""
    return -rule.lift, -rule.confidence, -rule.count, len(rule.antecedents)


def compile_kernels() -> None:
    derive_rules(Itemsets({("a", "b"): 1}, baskets=1, min_count=1), Decimal(1), 1)


class _Ranking:
    """The best rules so far whose antecedents are generators, each with the generator's closure."""

    def __init__(self, itemsets: Itemsets, min_confidence: Decimal, wanted: int) -> None:
        self._itemsets = list(itemsets.counts)
        self.closed = Batch.of(self._itemsets)
        self.names = rarest_first(self.closed, 1)
        self._baskets, self._wanted = itemsets.baskets, wanted
        self._counts = np.fromiter(itemsets.counts.values(), np.int64, len(itemsets))
        self._needed = _needed_counts(self._counts, min_confidence)
        self._best: list[tuple[Rule, Items]] = []

    def add(self, level: Level) -> None:
        if level.generators.shape[1] == 1:
            self._item_counts = self._counts[level.closures]
        self._best += self._contenders(level)
        self._best.sort(key=lambda entry: standing(entry[0]))
        del self._best[self._wanted :]

    def with_closed_antecedents(self) -> list[Rule]:
        """A closure ties with its generators and is longer, so it can only ever follow them."""
        twins = {
            (closure, rule.consequents): replace(rule, antecedents=closure)
            for rule, closure in self._best
            if rule.confidence < 1 and len(rule.antecedents) < len(closure)
        }
        return sorted([*(rule for rule, _ in self._best), *twins.values()], key=standing)

    def _contenders(self, level: Level) -> Iterator[tuple[Rule, Items]]:
        """Rules are weighed a column at a time, and only those that may stay become objects."""
        table, counts, wanted = level.extensions, self._counts, self._wanted
        closures = level.closures[table.generator]
        rows = np.flatnonzero(counts[table.closure] >= self._needed[closures])
        table, closures = table.take(rows), closures[rows]
        both, left, right = counts[table.closure], counts[closures], self._item_counts[table.item]

        lift = both * self._baskets / (left * right)
        bar = self._best[-1][0].lift if len(self._best) == wanted else 0.0
        if len(lift) > wanted:
            bar = max(bar, np.partition(lift, -wanted)[-wanted])
        rows = np.flatnonzero(lift >= bar)
        rows = rows[np.lexsort((-both[rows], -both[rows] / left[rows], -lift[rows]))[:wanted]]

        generators = level.generators[table.generator[rows]].tolist()
        columns = (column[rows].tolist() for column in (closures, table.item, both, left, right))
        for generator, closure, item, *rule_counts in zip(generators, *columns, strict=True):
            antecedents = tuple(sorted(map(self.names.__getitem__, generator)))
            rule = Rule.from_counts(antecedents, self.names[item], rule_counts, self._baskets)
            yield rule, self._itemsets[closure]


def _needed_counts(counts: Int64s, min_confidence: Decimal) -> Int64s:
    """For each count of an antecedent, the least count of a rule. Exact, in Python's integers."""
    numerator, denominator = min_confidence.as_integer_ratio()
    distinct, which = np.unique(counts, return_inverse=True)
    return np.array([-(-count * numerator // denominator) for count in distinct.tolist()])[which]
