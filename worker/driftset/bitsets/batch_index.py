"""An index of a batch that never changes, and its covers: the baskets that hold an itemset.

Rule derivation and the genetic search both count on it. Unlike the window's index it is built
once, and any item can narrow any cover. Items are numbered from the rarest, so an itemset in
ascending order starts with its smallest cover.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int32s, Int64s, offsets_of, sort_within
from driftset.batch import Batch
from driftset.bitsets.cover import Cover, narrow, support
from driftset.jit import hot, lowest_bit, macro, unsigned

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


def rarest_first(batch: Batch, min_count: int) -> list[str]:
    """The items that enough baskets hold, in an order that does not depend on their codes."""
    counts = np.bincount(batch.codes, minlength=len(batch.names))
    codes = np.flatnonzero(counts >= min_count)
    names = map(batch.names.__getitem__, codes.tolist())
    return [name for _, name in sorted(zip(counts[codes].tolist(), names, strict=True))]


def index_batch(batch: Batch, names: Sequence[str], covers: int) -> BatchIndex:
    """Index baskets that repeat no item. Item `i` is `names[i]`; other items are left out."""
    number = {name: item for item, name in enumerate(names)}
    numbers = map(number.get, batch.names, repeat(-1))
    items = np.fromiter(numbers, np.int32, len(batch.names)).take(batch.codes)
    kept = items >= 0
    items, rows = items[kept], np.arange(len(batch), dtype=np.int32).repeat(batch.lengths)[kept]
    offsets = offsets_of(np.bincount(rows, minlength=len(batch)))
    counts = np.bincount(items, minlength=len(names))
    starts, places, words = _words_by_item(items, rows, len(names))
    items = sort_within(items, offsets)

    width = len(batch) // 64 + 1
    dense = np.zeros((min(len(names), _DENSE_WORDS // width) + 1, width), np.uint64)
    dense_starts = starts[len(names) - len(dense) + 1 :]
    dense_rows = np.arange(1, len(dense), dtype=np.int32).repeat(np.diff(dense_starts))
    dense[dense_rows, places[dense_starts[0] :]] = words[dense_starts[0] :]

    return BatchIndex(
        offsets=offsets,
        items=items,
        counts=counts,
        starts=starts,
        places=places,
        words=words,
        dense=dense,
        loaded=np.array([-1]),
        cover_sizes=np.zeros(covers, np.int64),
        cover_places=np.empty((covers, width + 1), np.int32),
        cover_words=np.empty((covers, width + 1), np.uint64),
        reads=np.zeros(1, np.int64),
    )


def _words_by_item(items: Int32s, rows: Int32s, size: int) -> tuple[Int64s, Int32s, Words]:
    """Sorted by item, then basket, the cells that share a word stand together."""
    cells = items.astype(np.int64)
    cells <<= 32  # in place, as a job's index is large
    cells |= rows
    cells.sort()
    bits = np.uint64(1) << (cells.astype(np.uint8) & 63)
    cells >>= 6
    opens_word = np.ones(len(cells), np.bool_)
    opens_word[1:] = cells[1:] != cells[:-1]
    cells = cells[opens_word]
    words = np.bitwise_or.reduceat(bits, np.flatnonzero(opens_word))
    starts = cells.searchsorted(np.arange(size + 1) << 26)
    return starts, cells.astype(np.int32) & 2**26 - 1, words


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
