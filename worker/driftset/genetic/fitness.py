"""Evaluating an individual: its counts and fitness, and the repairs to a frequent, closed one."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import Batch
from driftset.bitsets.batch_index import (
    BatchIndex,
    Words,
    basket_at,
    first_basket,
    index_batch,
    items_of,
    narrow_cover,
    start_cover,
)
from driftset.causes.ratios import log_ratio
from driftset.jit import hot, kernel, popcount

COVERS = 2
"""An individual's cover, and the one to try a further gene in: `1 - cover`."""

_BASKETS_COMPARED = 4
_STEPS_PER_NAT = 4_096  # a whole number ranks alike wherever logarithms differ in the last bit


class Side(NamedTuple):
    """The baskets that are searched, or those from before the change."""

    baskets: BatchIndex
    size: int
    targets: Words
    """A bitmap of the baskets that meet the target. Empty without a target."""
    target_count: int


def new_side(batch: Batch, codes: Int64s) -> Side:
    flags = np.zeros(0, np.bool_) if batch.targets is None else batch.targets
    padded = np.append(flags, np.zeros(-len(flags) % 64, np.bool_))
    words = np.packbits(padded, bitorder="little").view(np.uint64)
    return Side(index_batch(batch, codes, COVERS), len(batch), words, int(flags.sum()))


@hot
def targets_in(side: Side, cover: int) -> int:
    index, count = side.baskets, 0
    for cell in range(index.cover_sizes[cover] if side.target_count else 0):
        word = index.cover_words[cover, cell]
        count += popcount(word & side.targets[index.cover_places[cover, cell]])
    return count


@hot
def fitness_of(counts: tuple[int, int, int, int], now: Side, past: Side) -> int:
    """The evidence for a change, or that an itemset goes with the target. Else its count."""
    targets, count, targets_before, count_before = counts
    if len(now.targets) and (len(past.targets) or not past.size):
        evidence = max(log_ratio(targets, count, now.target_count - targets, now.size - count), 0)
        evidence += abs(log_ratio(targets, count, targets_before, count_before))
    elif past.size:
        evidence = abs(log_ratio(count, now.size, count_before, past.size))
    else:
        return count
    return round(_STEPS_PER_NAT * float(evidence))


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
