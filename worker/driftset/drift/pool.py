"""Tests every item, and picks those of which pairs and triples are tried."""

import numpy as np

from driftset.arrays import Int64s
from driftset.drift.columns import Chains
from driftset.drift.look import LEAST_COUNT, SCALES, Look, greatest_surprise
from driftset.drift.ranking import Ranking, offer
from driftset.jit import subkernel

LEAST_EXPECTED = 10
"""An item expected fewer times than this cannot be missed enough to matter."""
ITEM_SCREEN = 4.0
"""The least chi-square at which an item gets the exact test."""


@subkernel
def rank_items(chains: Chains, look: Look, popular: Ranking, movers: Ranking) -> None:
    """Rank the items by their counts, and by how much they moved."""
    _, _, newest_block, totals, tiebreaks = chains
    common = max(LEAST_COUNT, LEAST_EXPECTED * look.depth // SCALES[look.scales - 1])
    # Only a common item can fall, and a rise shows first in a block that holds the item.
    candidates, size = np.empty(len(tiebreaks) + 1, np.int64), 0
    for item in range(len(tiebreaks)):
        candidates[size] = item  # then kept or overwritten, which is faster than a branch
        present = (newest_block[item] == look.newest_block) & (totals[item] >= LEAST_COUNT)
        size += present | (totals[item] >= common)

    # Reading the newest baskets once is quicker than following so many chains.
    counts, hits = np.zeros(len(tiebreaks), np.int32), np.empty((size, look.scales), np.int64)
    end = look.offsets[-1]
    for scale in range(look.scales):
        start = look.offsets[-1 - SCALES[scale] * look.block]
        for item in look.codes[start:end]:
            counts[np.uint32(item)] += 1
        end = start
        for row in range(size):
            hits[row, scale] = counts[candidates[row]]

    for row, item in enumerate(candidates[:size]):
        total = totals[item]
        if total + tiebreaks[item] > popular.keys[-1] and 3 * total >= common:
            offer(popular, total + tiebreaks[item], item)
        if counts[item] >= LEAST_COUNT or total >= common:
            surprise = greatest_surprise(look, hits[row], total, look.depth, ITEM_SCREEN)
            if surprise > 0 and surprise + tiebreaks[item] > movers.keys[-1]:
                offer(movers, surprise + tiebreaks[item], item)


@subkernel
def pooled(popular: Ranking, movers: Ranking) -> Int64s:
    """The items of both rankings, each once. The rankings' values become places in it, from 1."""
    pool, size = np.zeros(len(popular.keys) + len(movers.keys), np.int64), 0
    for keys, items in (popular, movers):
        for rank in range(len(keys)):
            if keys[rank] > 0:
                place = 0
                while place < size and pool[place] != items[rank]:
                    place += 1
                pool[place], items[rank] = items[rank], place + 1
                size += place == size
    return pool[:size]
