"""The baskets that hold an itemset, and how it is crossed with items' bitmaps."""

from typing import NamedTuple

from driftset.arrays import Int64s
from driftset.bitsets.matrix import Matrix, word_at
from driftset.jit import hot
from driftset.jit.lanes import LANES, Lanes, load, popcounts, spread


class Cover(NamedTuple):
    """The first `size` words, and where they stand in a bitmap that is zero elsewhere."""

    words: Int64s
    places: Int64s
    size: int


@hot
def narrow(cover: Cover, matrix: Matrix, row: int, words: Int64s, places: Int64s) -> Cover:
    """The baskets that are also in a row, written to `words` and `places`."""
    size = 0
    for entry in range(cover.size):
        place = cover.places[entry]
        word = cover.words[entry] & word_at(matrix, row, place)
        words[size], places[size] = word, place
        size += word != 0
    return Cover(words, places, size)


@hot
def overlaps(cover: Cover, matrix: Matrix, group: int) -> Lanes:
    """For each row of a group, how many of the baskets are in it."""
    counts = spread(0)
    for entry in range(cover.size):
        shared = load(matrix[group], cover.places[entry] * LANES) & cover.words[entry]
        counts = counts + popcounts(shared)
    return counts
