"""For a long, dense cover: intersections with one plain bitmap at a time.

Unlike the matrix, this can skip single rows, and stop early where no count is needed.
"""

from driftset.arrays import Int64s
from driftset.bitsets.cover import Cover
from driftset.bitsets.matrix import Matrix, bitmap_of
from driftset.jit import has_feature, hot, popcount
from driftset.jit.lanes import LANES, equal, load, popcounts, spread, store, store_some, total

WIDE = 64 if has_feature("avx512vpopcntdq") else 8
"""A bitmap is wide if it has more words. The matrix pays for longer where lanes count bits fast."""


@hot
def lay_out(matrix: Matrix, bitmaps: Int64s) -> None:
    """Copy each row of the matrix to a plain bitmap, which is padded with zeros to whole lanes."""
    for row in range(len(bitmaps)):
        store(bitmaps[row], bitmaps.shape[1] - LANES, spread(0))
        for place, word in enumerate(bitmap_of(matrix, row)):
            bitmaps[row, place] = word


@hot
def narrow_wide(cover: Cover, bitmap: Int64s, count: int, words: Int64s, places: Int64s) -> Cover:
    """The `count` baskets that are also in the bitmap. Few are cut down to their own words."""
    if 2 * count >= cover.size:
        for start in range(0, cover.size, LANES):
            store(words, start, load(cover.words, start) & load(bitmap, start))
        return Cover(words, cover.places, cover.size)
    size = 0
    for start in range(0, cover.size, LANES):
        shared = load(cover.words, start) & load(bitmap, start)
        kept = equal(shared, 0) ^ 0xFFFF
        store_some(words, size, shared, kept)
        store_some(places, size, load(cover.places, start), kept)
        size += popcount(kept)
    return Cover(words, places, size)


@hot
def overlap(cover: Cover, bitmap: Int64s) -> int:
    """How many of the baskets are in the bitmap."""
    counts = spread(0)
    for start in range(0, cover.size, LANES):
        counts = counts + popcounts(load(cover.words, start) & load(bitmap, start))
    return total(counts)


@hot
def within(cover: Cover, bitmap: Int64s) -> bool:
    """Whether all of the baskets are in the bitmap."""
    place = 0
    while place < cover.size and not cover.words[place] & ~bitmap[place]:
        place += 1
    return place == cover.size
