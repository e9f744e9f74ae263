"""Which rules are reported, and in what order.

A rule `A -> c` is reported when `A` is a closed itemset or a generator, the item `c` is not in
`A`, the two together are frequent, and the confidence is high enough. Any other antecedent lies
between a generator and its closure, and has the same metrics as both.
"""

from decimal import Decimal

import numpy as np

from driftset.arrays import Int64s
from driftset.batch import Batch
from driftset.batch.encoded import names_at
from driftset.bitsets.batch_index import rarest_first
from driftset.collector import collector_paused
from driftset.mining.rules.antecedents import Level, keys_of, levels
from driftset.mining.rules.choice import Candidates, choose, clusters_of
from driftset.mining.rules.significance import evidence
from driftset.results.itemsets import Items, Itemsets
from driftset.results.rules import Rules


@collector_paused()
def derive_rules(itemsets: Itemsets, min_confidence: Decimal, max_rules: int) -> Rules:
    """The most useful `max_rules` rules, by falling lift.

    >>> itemsets = Itemsets({("b",): 3, ("a", "b"): 2}, baskets=3, min_count=1)
    >>> [(r.antecedents, r.consequents) for r in derive_rules(itemsets, Decimal(1), 10)]
    [(('a',), ('b',))]
    """
    if not itemsets.counts:
        return Rules()
    ranking = _Ranking(itemsets, min_confidence, max_rules)
    for level in levels(ranking.closed, ranking.codes):
        ranking.add(level)
    return ranking.rules()


class _Ranking:
    """Each level's best rules, as columns. Only the best of them all become objects."""

    def __init__(self, itemsets: Itemsets, min_confidence: Decimal, wanted: int) -> None:
        self._itemsets = list(itemsets.counts)
        self.closed = Batch.of_names(self._itemsets)
        self.codes = rarest_first(self.closed.names, np.bincount(self.closed.codes), 1)
        self._baskets, self._wanted = itemsets.baskets, wanted
        self._counts = np.fromiter(itemsets.counts.values(), np.int64, len(itemsets))
        self._needed = _needed_counts(self._counts, min_confidence)
        self._counts_below = np.array([itemsets.baskets])
        self._names = names_at(self.closed.names, self.codes)
        by_name = sorted(range(len(self._names)), key=self._names.__getitem__)
        self._alphabet = np.array(self._names, np.object_)[by_name]
        self._alphabetical = np.argsort(by_name)
        """By item, its place in `_alphabet`."""
        self._generators: list[Items] = []
        self._candidates: list[Candidates] = []
        self._limited = False

    def add(self, level: Level) -> None:
        table, counts, size = level.extensions, self._counts, level.generators.shape[1]
        both, closures = counts[table.closure], level.closures[table.generator]
        if size == 1:
            self._item_counts = counts[level.closures]
            self._clusters = clusters_of(table.generator, table.item, both, self._item_counts)
        rows = np.flatnonzero(both >= self._needed[closures])
        both, closures = both[rows], closures[rows]
        strength = evidence(level, rows, counts, self._counts_below)
        # Among rules that are not productive, the shorter are better, and then the more confident.
        merit = np.where(strength > 0, strength, both / counts[closures] - size)
        found = Candidates(both, closures, table.item[rows], merit)
        best = choose(found, self._clusters, self._wanted)
        self._candidates.append(found.take(best))
        generators = np.sort(self._alphabetical[level.generators[table.generator[rows[best]]]])
        self._generators += zip(*self._alphabet[generators.T].tolist(), strict=True)
        self._counts_below = counts[level.closures]
        self._limited |= level.cut or len(best) < len(rows)

    def rules(self) -> Rules:
        found = Candidates._make(map(np.concatenate, zip(*self._candidates, strict=True)))
        best = choose(found, self._clusters, self._wanted)
        both, closures, consequents, _ = found.take(best)
        antecedents = list(map(self._generators.__getitem__, best.tolist()))
        counts = np.stack([both, self._counts[closures], self._item_counts[consequents]])

        # Closures can be very long, so they only get the places that the generators leave.
        shorter = np.fromiter(map(len, antecedents), np.int64) < self.closed.lengths[closures]
        rows = np.flatnonzero(shorter & (both < counts[1]))
        _, firsts = np.unique(keys_of(closures[rows], consequents[rows]), return_index=True)
        closed_forms = rows[np.sort(firsts)][: self._wanted - len(best)]
        antecedents += map(self._itemsets.__getitem__, closures[closed_forms].tolist())

        rows = np.append(np.arange(len(best)), closed_forms)
        items = [(self._names[item],) for item in consequents[rows].tolist()]
        rules = Rules.from_counts(antecedents, items, counts[:, rows], self._baskets)
        cut = len(best) < len(found.merit) or len(closed_forms) < len(firsts)
        rules.limited = self._limited or cut
        return rules


def _needed_counts(counts: Int64s, min_confidence: Decimal) -> Int64s:
    """For each count of an antecedent, the least count of a rule. Exact, in Python's integers."""
    numerator, denominator = min_confidence.as_integer_ratio()
    distinct, which = np.unique(counts, return_inverse=True)
    return np.array([-(-count * numerator // denominator) for count in distinct.tolist()])[which]
