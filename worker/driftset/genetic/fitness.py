"""Evaluating an individual: its exact count, and the repairs that make it frequent and closed."""

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import hot, kernel
from driftset.mining.rules.covers import Bitmaps, basket_at, first_basket, narrow_cover, start_cover

COVERS = 2
"""An individual's cover, and the one to try a further gene in: `1 - cover`."""

_BASKETS_COMPARED = 4


@hot
def viable_cover(maps: Bitmaps, genes: Int32s, min_count: int) -> tuple[int, int]:
    """The cover and the count of the genes, passing over any that would make them infrequent."""
    cover, count = 0, start_cover(maps, 0, genes[0])
    for gene in genes[1:]:
        narrowed = narrow_cover(maps, cover, 1 - cover, gene)
        if narrowed >= min_count:
            cover, count = 1 - cover, narrowed
    return cover, count


@hot
def closure(maps: Bitmaps, cover: int, count: int, known: Int32s, genes: Int32s) -> int:
    """Write the genes that all `count` baskets of the cover hold, and return how many.

    The `known` ones are among them, and are spared the check.
    """
    basket = _short_basket(maps, cover)
    items = maps.items[maps.offsets[basket] : maps.offsets[basket + 1]]
    maps.reads[0] += len(items)
    size = passed = 0
    for item in items:
        if passed < len(known) and item == known[passed]:
            passed += 1
        elif maps.counts[item] < count or first_basket(maps, cover, item, False) >= 0:
            continue
        genes[size] = item
        size += 1
    return size


@hot
def _short_basket(maps: Bitmaps, cover: int) -> int:
    """Any basket of a cover holds its closure. The shortest of a few has least else to check."""
    shortest, least = -1, len(maps.counts) + 1
    for cell in range(min(maps.cover_sizes[cover], _BASKETS_COMPARED)):
        basket = basket_at(maps.cover_places[cover, cell], maps.cover_words[cover, cell])
        length = maps.offsets[basket + 1] - maps.offsets[basket]
        if length < least:
            shortest, least = basket, length
    return shortest


@kernel
def count_each(maps: Bitmaps, genes: Int32s, offsets: Int64s) -> Int64s:
    counts = np.empty(len(offsets) - 1, np.int64)
    for itemset in range(len(counts)):
        counts[itemset] = viable_cover(maps, genes[offsets[itemset] : offsets[itemset + 1]], 0)[1]
    return counts
