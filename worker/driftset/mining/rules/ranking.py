"""Which rules are reported, and in what order.

A rule `A -> c` is reported when `A` is a closed itemset or a generator, the item `c` is not in
`A`, the two together are frequent, and the confidence is high enough. Any other antecedent lies
between a generator and its closure, and has the same metrics as both.
"""

from dataclasses import replace
from decimal import Decimal

import numpy as np

from driftset.arrays import Int64s
from driftset.batch import Batch
from driftset.bitsets.batch_index import rarest_first
from driftset.collector import collector_paused
from driftset.mining.rules.antecedents import Level, levels
from driftset.results.itemsets import Itemsets
from driftset.results.rules import Rule, Rules


@collector_paused()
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
    rules = Rules(sorted(best[:max_rules], key=standing))
    rules.limited = out_of_work or len(best) > max_rules
    return rules


def standing(rule: Rule) -> tuple[float, float, int, int]:
    """What rules are sorted by."""
    return -rule.lift, -rule.confidence, -rule.count, len(rule.antecedents)


def compile_kernels() -> None:
    derive_rules(Itemsets({("a", "b"): 1}, baskets=1, min_count=1), Decimal(1), 1)


class _Ranking:
    """Each level's best rules, as columns. Only the best of them all become objects."""

    def __init__(self, itemsets: Itemsets, min_confidence: Decimal, wanted: int) -> None:
        self._itemsets = list(itemsets.counts)
        self.closed = Batch.of(self._itemsets)
        self.names = rarest_first(self.closed, 1)
        self._baskets, self._wanted = itemsets.baskets, wanted
        self._counts = np.fromiter(itemsets.counts.values(), np.int64, len(itemsets))
        self._needed = _needed_counts(self._counts, min_confidence)
        self._generators: list[list[int]] = []
        self._figures: list[Int64s] = []
        """Rows of the rules' three counts, their consequents and their generators' closures."""

    def add(self, level: Level) -> None:
        table, counts = level.extensions, self._counts
        if level.generators.shape[1] == 1:
            self._item_counts = counts[level.closures]
        closures = level.closures[table.generator]
        rows = np.flatnonzero(counts[table.closure] >= self._needed[closures])
        table, closures = table.take(rows), closures[rows]
        sides = counts[table.closure], counts[closures], self._item_counts[table.item]
        rows = self._leaders(*sides)
        self._figures.append(np.stack([column[rows] for column in (*sides, table.item, closures)]))
        self._generators += level.generators[table.generator[rows]].tolist()

    def with_closed_antecedents(self) -> list[Rule]:
        """Closures can be very long, so they only get the places that the generators leave."""
        figures = np.hstack(self._figures)
        best = self._leaders(*figures[:3])
        rules, closed_forms, name = [], {}, self.names.__getitem__
        columns = best.tolist(), *figures[:, best].tolist()
        for place, both, left, right, item, closure in zip(*columns, strict=True):
            antecedents = tuple(sorted(map(name, self._generators[place])))
            rule = Rule.from_counts(antecedents, name(item), (both, left, right), self._baskets)
            rules.append(rule)
            if both < left and len(antecedents) < len(self._itemsets[closure]):
                closed_forms[closure, item] = replace(rule, antecedents=self._itemsets[closure])
        return [*rules, *closed_forms.values()]

    def _leaders(self, both: Int64s, left: Int64s, right: Int64s) -> Int64s:
        """The places of as many rules as are wanted, by `standing`. Ties keep their order."""
        lift, wanted = both * self._baskets / (left * right), self._wanted
        bar = np.partition(lift, -wanted)[-wanted] if len(lift) > wanted else 0
        rows = np.flatnonzero(lift >= bar)
        return rows[np.lexsort((-both[rows], -both[rows] / left[rows], -lift[rows]))[:wanted]]


def _needed_counts(counts: Int64s, min_confidence: Decimal) -> Int64s:
    """For each count of an antecedent, the least count of a rule. Exact, in Python's integers."""
    numerator, denominator = min_confidence.as_integer_ratio()
    distinct, which = np.unique(counts, return_inverse=True)
    return np.array([-(-count * numerator // denominator) for count in distinct.tolist()])[which]
