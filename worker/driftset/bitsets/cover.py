"""An itemset's cover, or tid-set: the baskets that hold it."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from driftset.jit import hot, popcount, unsigned

Integers = NDArray[Any]


class Cover(NamedTuple):
    """A sparse bitmap: the first `size` words, and their places in one that is zero elsewhere."""

    words: Integers
    places: Integers
    size: int


@hot
def narrow(cover: Cover, bitmap: Integers, words: Integers, places: Integers) -> Cover:
    """The intersection with a bitmap, written to `words` and `places`, which may be the cover's."""
    size = 0
    for entry in range(cover.size):
        place = unsigned(cover.places[entry])
        word = cover.words[entry] & bitmap[place]
        words[size], places[size] = word, place
        size += word != 0
    return Cover(words, places, size)


@hot
def support(words: Integers) -> int:
    """The number of baskets in these words."""
    count = 0
    for word in words:
        count += popcount(word)
    return count
