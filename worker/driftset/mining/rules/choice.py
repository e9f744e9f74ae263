"""Which rules stay when there are too many.

Consequents take turns, so each has its best rule before any has a second. Within a round,
clusters of items take turns. Variants that add nothing to a shorter rule wait for the end.
"""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Floats, Int32s, Int64s


class Candidates(NamedTuple):
    """Rules as columns."""

    both: Int64s
    """The count of the antecedent with the consequent."""
    closure: Int32s
    """The closed itemset that has the antecedent's count."""
    consequent: Int32s
    merit: Floats
    """Above 0 for a productive rule."""

    def take(self, rows: Int64s) -> "Candidates":
        return Candidates._make(column[rows] for column in self)


def clusters_of(first: Int32s, second: Int32s, both: Int64s, counts: Int64s) -> Int64s:
    """A label for each item, shared by items that are each in half of the other's baskets."""
    mutual = 2 * both >= np.maximum(counts[first], counts[second])
    labels = np.arange(len(counts))
    np.minimum.at(labels, first[mutual], second[mutual].astype(np.int64))
    return labels[labels]


def choose(rules: Candidates, clusters: Int64s, wanted: int) -> Int64s:
    """The rows of the most useful rules. Among equals, earlier rows win."""
    if len(rules.merit) <= wanted:
        return np.arange(len(rules.merit))
    rows = np.argsort(-rules.merit, kind="stable")
    rounds = _turns(rules.consequent[rows])
    rounds[(rounds > 0) & (rules.merit[rows] <= 0)] += len(rows)
    last = np.partition(rounds, wanted - 1)[wanted - 1]
    sure, tied = rows[rounds < last], rows[rounds == last]
    tied = tied[np.argsort(_turns(clusters[rules.consequent[tied]]), kind="stable")]
    return np.sort(np.concatenate([sure, tied])[:wanted])


def _turns(groups: Int32s | Int64s) -> Int64s:
    """For each entry, how many of its group come before it."""
    order = groups.astype(np.min_scalar_type(groups.max())).argsort(kind="stable")  # by radix
    sizes = np.bincount(groups)
    turns = np.empty(len(groups), np.int64)
    turns[order] = np.arange(len(groups)) - (sizes.cumsum() - sizes).repeat(sizes)
    return turns
