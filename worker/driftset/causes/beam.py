"""A beam search for the itemsets whose strength most exceeds the cost of naming them."""

import numpy as np

from driftset.causes.questions import Question
from driftset.causes.table import Extensions, Itemset, Table

_WIDTH = 32
_MAX_ITEMS = 8
# On many baskets the beam narrows: a level ends after this much work, with at least four parents.
_READS_PER_LEVEL, _MIN_WIDTH = 200_000, 4


def promising_itemsets(table: Table, question: Question) -> list[Itemset]:
    """The best of each size among the unexplained baskets. Each scores above its parent."""
    found: list[Itemset] = []
    beam: dict[Itemset, float] = {(): -np.inf}
    for _ in range(_MAX_ITEMS):
        if beam := _children(table, question, beam):
            found += beam
        else:
            break
    return found


def _children(table: Table, question: Question, beam: dict[Itemset, float]) -> dict[Itemset, float]:
    parents, limit = list(beam), table.reads + _READS_PER_LEVEL
    extensions: list[Extensions] = []
    for parent in parents:
        if len(extensions) < _MIN_WIDTH or table.reads < limit:
            extensions.append(table.extensions(parent))
    owners = np.arange(len(extensions)).repeat([len(items) for items, _ in extensions])
    items, counts = (np.concatenate(columns, axis=-1) for columns in zip(*extensions, strict=True))
    costs = table.costs_of(parents)[owners]
    scores = question.strength(counts, table.total) - costs - table.costs[items]

    better = np.flatnonzero(scores > np.array(list(beam.values()))[owners])
    if len(better) > (enough := _WIDTH * _MAX_ITEMS):  # a child comes once from each parent
        better = better[scores[better] >= np.partition(scores[better], -enough)[-enough]]
    children: dict[Itemset, float] = {}
    for child in better[np.lexsort([items[better], -scores[better]])]:
        if len(children) == _WIDTH:
            break
        itemset = tuple(sorted({*parents[owners[child]], int(items[child])}))
        children.setdefault(itemset, scores[child])
    return children
