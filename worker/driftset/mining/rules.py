"""Association rules from closed itemsets alone.

A rule `A -> c` is reported when `A` is a closed itemset or a generator, the item `c` is not in
`A`, the two together are frequent, and the confidence is at least the least one. Any other
antecedent lies between a generator and its closure, and has the same metrics as both.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from driftset.batch import Batch, Int64s
from driftset.mining.antecedents import Level, levels
from driftset.mining.covers import rarest_first
from driftset.results.itemsets import Items, Itemsets
from driftset.results.rules import Rule, Rules


class _Candidate(NamedTuple):
    antecedents: Items
    consequent: str
    closure: int
    """Which closed itemset is the antecedents' closure."""
    count_both: int
    count_antecedents: int
    count_consequent: int


def derive_rules(itemsets: Itemsets, min_confidence: Decimal, max_rules: int) -> Rules:
    """The best `max_rules` rules, in the order of `Rules`.

    >>> itemsets = Itemsets({("b",): 3, ("a", "b"): 2}, baskets=3, min_count=1)
    >>> [(r.antecedents, r.consequents) for r in derive_rules(itemsets, Decimal(1), 10)]
    [(('a',), ('b',))]
    """
    if not itemsets.counts:
        return Rules()
    closed = list(itemsets.counts)
    counts = np.fromiter(itemsets.counts.values(), np.int64, len(closed))
    needed = _needed_counts(counts, min_confidence)
    batch = Batch.of(closed)
    names = rarest_first(batch, 1)

    best: list[_Candidate] = []
    limited = False
    for depth, level in enumerate(levels(batch, names)):
        if depth == 0:
            item_counts = counts[level.closures]
        # One more than is wanted shows whether any are cut.
        best += _best_of(level, names, counts, needed, item_counts, best[max_rules:], max_rules + 1)
        best = sorted(best, key=_merit)[: max_rules + 1]
        limited |= level.cut

    # A closed antecedent ties with its generators but is longer, so it only ever follows them.
    best += {
        (rule.closure, rule.consequent): rule._replace(antecedents=closed[rule.closure])
        for rule in best
        if rule.count_both < rule.count_antecedents
        and len(rule.antecedents) < len(closed[rule.closure])
    }.values()
    rules = Rules(
        Rule.from_counts(rule.antecedents, rule.consequent, *rule[3:], itemsets.baskets)
        for rule in sorted(best, key=_merit)[:max_rules]
    )
    rules.limited = limited or len(best) > max_rules
    return rules


def compile_kernels() -> None:
    derive_rules(Itemsets({("a", "b"): 1}, baskets=1, min_count=1), Decimal(1), 1)


def _needed_counts(counts: Int64s, min_confidence: Decimal) -> Int64s:
    """For each count of an antecedent, the least count of a rule. Exact, in Python's integers."""
    numerator, denominator = min_confidence.as_integer_ratio()
    distinct, which = np.unique(counts, return_inverse=True)
    return np.array([-(-count * numerator // denominator) for count in distinct.tolist()])[which]


def _merit(rule: _Candidate) -> tuple[float, float, int, int]:
    lift = rule.count_both / (rule.count_antecedents * rule.count_consequent)
    return -lift, -rule.count_both / rule.count_antecedents, -rule.count_both, len(rule.antecedents)


def _best_of(
    level: Level,
    names: list[str],
    counts: Int64s,
    needed: Int64s,
    item_counts: Int64s,
    to_beat: list[_Candidate],
    wanted: int,
) -> Iterator[_Candidate]:
    """A level's best confident rules: `_merit` on whole columns, as most never become objects."""
    table = level.extensions
    closure = level.closures[table.generator]
    rows = np.flatnonzero(counts[table.closure] >= needed[closure])
    table, closure = table.take(rows), closure[rows]
    both, antecedents, consequent = counts[table.closure], counts[closure], item_counts[table.item]

    lift = both / (antecedents * consequent)
    bar = -_merit(to_beat[0])[0] if to_beat else 0.0
    if len(lift) > wanted:
        bar = max(bar, np.partition(lift, -wanted)[-wanted])
    rows = np.flatnonzero(lift >= bar)
    rows = rows[np.lexsort((-both[rows], -both[rows] / antecedents[rows], -lift[rows]))[:wanted]]

    generators = level.generators[table.generator[rows]].tolist()
    return map(
        _Candidate,
        (tuple(sorted(map(names.__getitem__, items))) for items in generators),
        map(names.__getitem__, table.item[rows].tolist()),
        *(column[rows].tolist() for column in (closure, both, antecedents, consequent)),
    )
