"""Whether an itemset makes a good cause, among the baskets that are still unexplained."""

import numpy as np

from driftset.arrays import Flags, Floats, Int64s
from driftset.causes.questions import (
    SIGNIFICANT,
    TARGET_RATE,
    contrast,
    evidence,
    needed,
    strength,
)
from driftset.causes.ratios import less, sign
from driftset.causes.table import UNEXPLAINED, WHOLE, Table, cost_of, count, counts_at
from driftset.jit import kernel, subkernel


@kernel
def judge_each(table: Table, items: Int64s, offsets: Int64s, broader: Flags) -> Floats:
    """A row for each itemset, as `_judge` gives it."""
    verdicts = np.empty((len(broader), 2), np.float64)
    for row, is_broader in enumerate(broader):
        itemset = items[offsets[row] : offsets[row + 1]]
        verdicts[row, 0], verdicts[row, 1] = _judge(table, itemset, is_broader)
    return verdicts


@subkernel
def _judge(table: Table, itemset: Int64s, broader: bool) -> tuple[float, float]:
    """Its score, and -log p after allowing for the search. A `broader` one is an earlier cause
    less an item, which took no search to find."""
    question, cost = table.question, cost_of(table, itemset)
    penalty = needed(question, cost) - SIGNIFICANT
    counts, total = count(table, UNEXPLAINED, itemset), counts_at(table.totals, UNEXPLAINED)
    left = evidence(question, counts, total)
    score, surprise = strength(question, counts, total) - cost, abs(left) - penalty

    counts, total = count(table, WHOLE, itemset), counts_at(table.totals, WHOLE)
    overall = sign(left) * evidence(question, counts, total) - penalty
    # A cause may reach further than its first form: then all of the broader form's baskets
    # count, provided that its unexplained ones pass a single test.
    if broader and abs(left) >= SIGNIFICANT:
        return strength(question, counts, total) - cost, overall
    # Setting baskets aside can make an itemset seem to move that did not.
    return score, surprise if question == TARGET_RATE else min(surprise, overall)


@kernel
def idle_item(table: Table, itemset: Int64s) -> int:
    """The place of the item that is least missed, or -1 if each one sets the itemset's baskets
    apart from those that lack only it."""
    question, total = table.question, counts_at(table.totals, UNEXPLAINED)
    own, parent = count(table, UNEXPLAINED, itemset), np.empty(len(itemset) - 1, np.int64)
    direction, best, idle = sign(evidence(question, own, total)), -np.inf, -1
    for place in range(len(itemset)):
        for other in range(len(parent)):
            parent[other] = itemset[other + (other >= place)]
        counts = count(table, UNEXPLAINED, parent)
        score = strength(question, counts, total) - cost_of(table, parent)
        if direction * contrast(question, own, less(counts, own)) < SIGNIFICANT and score > best:
            best, idle = score, place
    return idle
