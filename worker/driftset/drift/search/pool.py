"""Tests every item, and picks those of which pairs and triples are tried."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.drift.search.columns import Columns, cells, counts_of, cover_of, item_depth
from driftset.drift.search.dispersion import dispersion
from driftset.drift.search.judge import judge, search_cost
from driftset.drift.search.look import LEAST_COUNT, Look, screened_surprise
from driftset.drift.search.ranking import Ranking, offer
from driftset.jit import hot, lowest_bit, subkernel, unsigned

LEAST_EXPECTED = 10
"""An item expected fewer times than this cannot be missed enough to matter."""
ITEM_SCREEN = 4.0
"""The least chi-square at which an item gets the exact test."""
PROMISING = 8.0
"""The least surprise in a screen that earns an itemset the full test."""


@hot
def promising_item(columns: Columns, look: Look) -> float:
    """With a target, the full test can find much more than the screen."""
    return PROMISING if len(columns.targets) else look.rules.level


@subkernel
def rank_items(columns: Columns, look: Look, popular: Ranking, movers: Ranking) -> None:
    """Rank the items by their counts, and by how much they moved."""
    first, end, scales = columns.extent[0]["first"], columns.extent[0]["end"], look.scales
    common = max(LEAST_COUNT, LEAST_EXPECTED * (end - first) // scales[-1])
    items = _candidates(columns, common, end - scales[0])
    held = _recent_counts(columns, scales, items, columns.counted)
    met = _recent_counts(columns, scales, items, columns.targets) if len(columns.targets) else held
    _offer_items(columns, look, items, held, met, common, popular, movers)


@hot
def _offer_items(
    columns: Columns,
    look: Look,
    items: Int64s,
    held: Int32s,
    met: Int32s,
    common: int,
    popular: Ranking,
    movers: Ranking,
) -> None:
    blocks, scales = columns.extent[0]["end"] - columns.extent[0]["first"], look.scales
    targeted = len(columns.targets) > 0
    for row, item in enumerate(items):
        depth, total, tiebreak = (
            item_depth(columns, item),
            columns.totals[item],
            columns.tiebreaks[item],
        )
        popularity = total if depth == blocks else total * blocks // depth
        if popularity + tiebreak > popular.keys[-1] and 3 * popularity >= common:
            offer(popular, popularity + tiebreak, item)
        if held[row, len(scales) - 1] < LEAST_COUNT and popularity < common:
            continue
        hits = columns.target_totals[item] if targeted else total
        trials = total if targeted else depth * columns.block
        moved, screen = 0.0, ITEM_SCREEN
        for index in range(len(scales)):
            if scales[index] < depth:
                recent = held[row, index] if targeted else scales[index] * columns.block
                value = screened_surprise(look.rules, met[row, index], recent, hits, trials, screen)
                moved = max(moved, value)
        if moved:
            moved /= dispersion(columns, look.habits, items[row : row + 1], scales[0])
            # An item that often moves this far must not keep others out of the pool.
            if moved > promising_item(columns, look) and not _has_changed(columns, look, item):
                moved = promising_item(columns, look)
            offer(movers, moved + tiebreak, item)


@subkernel
def _has_changed(columns: Columns, look: Look, item: int) -> bool:
    items = np.full(1, item, np.int64)
    counts = counts_of(columns, cover_of(columns, items, item_depth(columns, item)))
    return judge(columns, look, items, counts, search_cost(columns, items))[1] > 0


@subkernel
def _candidates(columns: Columns, common: int, newest: int) -> Int64s:
    """Only a common item can fall, and a rise shows first in the blocks from `newest` on."""
    totals, since, blocks = columns.totals, columns.since, columns.newest_block
    first, end = np.int32(columns.extent[0]["first"]), np.int32(columns.extent[0]["end"])
    per_block = np.float32(common / (end - first))
    chosen = np.zeros(len(totals) // 8 * 8 + 8, np.uint8)
    for item in range(len(totals)):  # in vector instructions
        enough = np.float32(totals[item]) >= per_block * np.float32(end - max(since[item], first))
        chosen[item] = (totals[item] >= LEAST_COUNT) & (enough | (blocks[item] >= newest))
    candidates, size = np.empty(len(totals), np.int64), 0
    for group, flags in enumerate(chosen.view(np.int64)):
        while flags:
            candidates[size] = 8 * group + (lowest_bit(flags) >> 3)
            size, flags = size + 1, flags & (flags - 1)
    return candidates[:size]


@subkernel
def _recent_counts(columns: Columns, scales: Int64s, items: Int64s, among: Int64s) -> Int32s:
    """For each item and scale, how many of the baskets marked in `among` hold the item.

    Reading the newest baskets once is quicker than following so many chains.
    """
    counts = np.zeros(len(columns.tiebreaks), np.int32)
    within = np.empty((len(items), len(scales)), np.int32)
    end = block = columns.extent[0]["end"]
    for index, scale in enumerate(scales):
        while block > end - scale:
            block -= 1
            _count_block(columns, block, among[block], counts)
        for row, item in enumerate(items):
            within[row, index] = counts[unsigned(item)]
    return within


@hot
def _count_block(columns: Columns, block: int, word: int, counts: Int32s) -> None:
    if not len(columns.targets):
        for cell in cells(columns, block, block + 1):
            counts[unsigned(columns.codes[unsigned(cell)])] += 1
        return
    for place in range(columns.block):
        if word >> place & 1:
            basket = (block - 1) * columns.block + place
            for item in columns.codes[columns.offsets[basket] : columns.offsets[basket + 1]]:
                counts[item] += 1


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
