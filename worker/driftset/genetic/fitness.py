"""Evaluating an individual: its exact count, and the repairs that make it frequent and closed."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.batch_index import (
    BatchIndex,
    basket_at,
    first_basket,
    items_of,
    narrow_cover,
    start_cover,
)
from driftset.jit import hot, kernel

COVERS = 2
"""An individual's cover, and the one to try a further gene in: `1 - cover`."""

_BASKETS_COMPARED = 4


@hot
def frequent_cover(index: BatchIndex, genes: Int32s, min_count: int) -> tuple[int, int]:
    """The cover and the count of the genes, passing over any that would make them infrequent."""
    cover, count = 0, start_cover(index, 0, genes[0])
    for gene in genes[1:]:
        narrowed = narrow_cover(index, cover, 1 - cover, gene)
        if narrowed >= min_count:
            cover, count = 1 - cover, narrowed
    return cover, count


@hot
def closure(index: BatchIndex, cover: int, count: int, known: Int32s, genes: Int32s) -> int:
    """Write the genes that all `count` baskets of the cover hold, and return how many.

    The `known` ones are among them, and are spared the check.
    """
    basket = _short_basket(index, cover)
    items = items_of(index, basket)
    index.reads[0] += len(items)
    size = passed = 0
    for item in items:
        if passed < len(known) and item == known[passed]:
            passed += 1
        elif index.counts[item] < count or first_basket(index, cover, item, False) >= 0:
            continue
        genes[size] = item
        size += 1
    return size


@hot
def _short_basket(index: BatchIndex, cover: int) -> int:
    """Any basket of a cover holds its closure. The shortest of a few has least else to check."""
    shortest, least = -1, len(index.counts) + 1
    for cell in range(min(index.cover_sizes[cover], _BASKETS_COMPARED)):
        basket = basket_at(index.cover_places[cover, cell], index.cover_words[cover, cell])
        length = len(items_of(index, basket))
        if length < least:
            shortest, least = basket, length
    return shortest


@kernel
def count_each(index: BatchIndex, genes: Int32s, offsets: Int64s) -> Int64s:
    counts = np.empty(len(offsets) - 1, np.int64)
    for itemset in range(len(counts)):
        counts[itemset] = frequent_cover(index, genes[offsets[itemset] : offsets[itemset + 1]], 0)[
            1
        ]
    return counts
