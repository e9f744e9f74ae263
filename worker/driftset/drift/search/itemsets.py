"""Finds the itemsets whose newest baskets differ from their earlier ones.

Every item is tested. Pairs are tried in a pool of the most popular items and those that moved
most, and triples grow from the best pairs.
"""

import numpy as np

from driftset.arrays import Int64s
from driftset.drift.search.columns import Columns, baseline_depth, counts_of, cover_of
from driftset.drift.search.judge import judge, search_cost
from driftset.drift.search.look import Look
from driftset.drift.search.pool import PROMISING, pooled, promising_item, rank_items
from driftset.drift.search.ranking import empty_ranking, offer
from driftset.drift.search.screen import EMPTY, best_extensions, grid_of, joined, place_of
from driftset.jit import subkernel

MOVERS = 32
"""How many of the items that moved most join the pool."""


@subkernel
def changed_itemsets(columns: Columns, look: Look, found: Int64s) -> int:
    """How many rows of `found` it filled, by falling evidence. A row has how many blocks ago an
    itemset changed, and then its items, padded with -1."""
    popular, movers = empty_ranking(look.popular), empty_ranking(MOVERS)
    rank_items(columns, look, popular, movers)
    pool = pooled(popular, movers)
    grid = grid_of(columns, look, pool)

    singles = [(joined(EMPTY, place), place) for place in range(len(pool))]
    pairs = best_extensions(look, grid, singles)
    prefixes = [(pair, len(pool)) for pair in pairs.values if pair != EMPTY]
    for first in range(min(look.all_triples, len(pool))):
        for second in range(first):
            prefixes.append((joined(joined(EMPTY, first), second), second))
    triples = best_extensions(look, grid, prefixes)

    suspects = [EMPTY for _ in range(len(columns.targets) > 0)]
    for (surprises, itemsets), least in (
        (movers, promising_item(columns, look) + 0.1),
        (pairs, PROMISING),
        (triples, PROMISING),
    ):
        for rank in range(len(itemsets)):
            if surprises[rank] > least:
                suspects.append(itemsets[rank])

    best, rows = empty_ranking(len(found)), np.empty((len(suspects), 4), np.int64)
    for row, itemset in enumerate(suspects):
        size = 0
        for member in range(3):
            place = place_of(itemset, member)
            rows[row, 1 + member] = pool[place] if place >= 0 else -1
            size += place >= 0
        items = rows[row, 1 : 1 + size]
        counts = counts_of(columns, cover_of(columns, items, baseline_depth(columns, items)))
        evidence, rows[row, 0] = judge(columns, look, items, counts, search_cost(columns, items))
        offer(best, evidence, row)
    size = 0
    while size < len(found) and best.keys[size] > 0:
        for cell in range(4):
            found[size, cell] = rows[best.values[size], cell]
        size += 1
    return size
