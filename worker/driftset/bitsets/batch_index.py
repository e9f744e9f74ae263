"""An index of a batch that never changes, and its covers: the baskets that hold an itemset.

Rule derivation and the genetic search both count on it. Unlike the window's index it is built
once, and any item can narrow any cover. Items are numbered from the rarest, so an itemset in
ascending order starts with its smallest cover.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int32s, Int64s, numbering, offsets_of, recoded
from driftset.batch import Batch
from driftset.bitsets.cover import Cover, narrow, support
from driftset.jit import hot, kernel, lowest_bit, macro, unsigned

Words = NDArray[np.uint64]

_DENSE_WORDS = 4_000_000


class BatchIndex(NamedTuple):
    """Baskets by row and by item, with a stack of covers to work in. For one thread at a time."""

    offsets: Int64s
    items: Int32s
    """Basket `b` is `items[offsets[b]:offsets[b + 1]]`, ascending."""
    counts: Int64s
    starts: Int64s
    places: Int32s
    words: Words
    """Item `i` has the non-zero `words[starts[i]:starts[i + 1]]`, at those `places`."""
    dense: Words
    """Whole bitmaps of the most frequent items. The rest take turns in row 0."""
    loaded: Int64s
    """The rare item that row 0 holds now."""
    cover_sizes: Int64s
    cover_places: Int32s
    cover_words: Words
    """Each cover is its non-zero words only."""
    reads: Int64s
    """How many words have been read: a measure of work that is the same on every machine."""


def rarest_first(names: Sequence[str], counts: Int64s, min_count: int) -> Int64s:
    """The codes that reach a count, in an order that does not depend on how they were given out."""
    chosen = np.flatnonzero(counts >= min_count).tolist()
    codes = np.array(sorted(chosen, key=names.__getitem__), np.int64)
    return codes[counts[codes].argsort(kind="stable")]


def index_batch(batch: Batch, codes: Int64s, covers: int) -> BatchIndex:
    """Index baskets that repeat no item. Item `i` is `codes[i]`; other codes are left out."""
    items = recoded(batch.codes, numbering(codes, len(batch.names)))
    lengths, counts, word_counts = _count(items, batch.lengths, len(codes))
    offsets, starts, width = offsets_of(lengths), offsets_of(word_counts), len(batch) // 64 + 1
    index = BatchIndex(
        offsets=offsets,
        items=np.empty(offsets[-1], np.int32),
        counts=counts,
        starts=starts,
        places=np.full(starts[-1], -1, np.int32),
        words=np.zeros(starts[-1], np.uint64),
        dense=np.zeros((min(len(codes), _DENSE_WORDS // width) + 1, width), np.uint64),
        loaded=np.array([-1]),
        cover_sizes=np.zeros(covers, np.int64),
        cover_places=np.empty((covers, width + 1), np.int32),
        cover_words=np.empty((covers, width + 1), np.uint64),
        reads=np.zeros(1, np.int64),
    )
    _fill(index, items, batch.lengths)
    return index


@kernel
def _count(items: Int32s, lengths: Int64s, size: int) -> tuple[Int64s, Int64s, Int64s]:
    """Each basket's number of items, and each item's numbers of baskets and of non-zero words."""
    kept, counts = np.zeros(len(lengths), np.int64), np.zeros(size, np.int64)
    words, last_place, cell = np.zeros(size, np.int64), np.zeros(size, np.int64), 0
    for basket, length in enumerate(lengths):
        for item in items[cell : cell + length]:
            if item >= 0:
                kept[basket] += 1
                words[item] += (counts[item] == 0) | (last_place[item] != basket >> 6)
                counts[item] += 1
                last_place[item] = basket >> 6
        cell += length
    return kept, counts, words


@kernel
def _fill(index: BatchIndex, items: Int32s, lengths: Int64s) -> None:
    """Write the words by item. Read back in that order, they give each basket ascending."""
    starts, places, words, cell = index.starts, index.places, index.words, 0
    filled = np.zeros(len(starts), np.int64)
    for basket, length in enumerate(lengths):
        for item in items[cell : cell + length]:
            if item >= 0:
                last = starts[item] + max(filled[item] - 1, 0)
                filled[item] += places[unsigned(last)] != basket >> 6
                at = unsigned(starts[item] + filled[item] - 1)
                places[at] = basket >> 6
                words[at] |= np.uint64(1) << np.uint64(basket & 63)
        cell += length

    filled = np.zeros(len(lengths), np.int64)
    for item in range(len(starts) - 1):
        row = item - (len(index.counts) - len(index.dense))
        for at in range(starts[item], starts[item + 1]):
            word = words[at]
            if row > 0:
                index.dense[row, places[at]] = word
            while word:
                basket = unsigned(basket_at(places[at], word))
                index.items[unsigned(index.offsets[basket] + filled[basket])] = item
                filled[basket] += 1
                word &= word - np.uint64(1)


@hot
def basket_at(place: np.int32, word: np.uint64) -> int:
    """The first basket of a word."""
    return 64 * int(place) + lowest_bit(word)


@macro
def items_of(index: BatchIndex, basket: int) -> Int32s:
    return index.items[index.offsets[basket] : index.offsets[basket + 1]]


@hot
def start_cover(index: BatchIndex, cover: int, item: int) -> int:
    """Set a cover to the baskets that hold the item, and count them."""
    start, size = index.starts[item], index.starts[item + 1] - index.starts[item]
    for cell in range(size):
        index.cover_places[cover, cell] = index.places[start + cell]
        index.cover_words[cover, cell] = index.words[start + cell]
    index.cover_sizes[cover] = size
    index.reads[0] += size
    return int(index.counts[item])


@hot
def narrow_cover(index: BatchIndex, source: int, target: int, item: int) -> int:
    """Set cover `target` to the baskets of `source` that hold the item, and count them."""
    cover = Cover(index.cover_words[source], index.cover_places[source], index.cover_sizes[source])
    words, places = index.cover_words[target], index.cover_places[target]
    bitmap = index.dense[_dense_row(index, item)]
    size = index.cover_sizes[target] = narrow(cover, bitmap, words, places).size
    index.reads[0] += cover.size
    return support(words[:size])


@hot
def first_basket(index: BatchIndex, cover: int, item: int, holds: bool) -> int:
    """The cover's first basket that holds the item, or else that lacks it; -1 if none does."""
    bitmap = index.dense[_dense_row(index, item)]
    flip = np.uint64(0) if holds else ~np.uint64(0)
    places, words = index.cover_places[cover], index.cover_words[cover]
    for cell in range(index.cover_sizes[cover]):
        place = places[cell]
        word = words[cell] & (bitmap[unsigned(place)] ^ flip)
        if word:
            index.reads[0] += cell + 1
            return basket_at(place, word)
    index.reads[0] += index.cover_sizes[cover]
    return -1


@hot
def _dense_row(index: BatchIndex, item: int) -> int:
    """The item's row of `dense`. A rare item is first written into row 0."""
    row = item - (len(index.counts) - len(index.dense))
    loaded = index.loaded[0]
    if row <= 0 and loaded != item:
        if loaded >= 0:
            for cell in range(index.starts[loaded], index.starts[loaded + 1]):
                index.dense[0, index.places[cell]] = 0
        for cell in range(index.starts[item], index.starts[item + 1]):
            index.dense[0, index.places[cell]] = index.words[cell]
        index.loaded[0] = item
        index.reads[0] += index.starts[item + 1] - index.starts[item]
    return max(row, 0)
