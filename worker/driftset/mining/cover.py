"""The baskets that hold an itemset, in the form that is quickest to cross with an item's bitmap."""

from typing import NamedTuple

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import hot, lowest_bit, popcount
from driftset.mining.bitmaps import bit


class Cover(NamedTuple):
    """Many baskets are a whole bitmap, which vector instructions get through fastest.

    Few are only its words that are not zero. `words` is then shorter than `places`.
    """

    words: Int64s
    places: Int32s


@hot
def place_of(cover: Cover, entry: int) -> int:
    """Which word of the whole bitmap an entry is."""
    return entry if len(cover.words) == len(cover.places) else int(cover.places[entry])


@hot
def overlap(cover: Cover, bitmap: Int64s) -> int:
    """How many of the baskets are in the bitmap."""
    count = 0
    for entry in range(len(cover.words)):
        count += popcount(cover.words[entry] & bitmap[place_of(cover, entry)])
    return count


@hot
def within(cover: Cover, bitmap: Int64s) -> bool:
    """Whether all of the baskets are in the bitmap."""
    entry = 0
    while entry < len(cover.words) and not cover.words[entry] & ~bitmap[place_of(cover, entry)]:
        entry += 1
    return entry == len(cover.words)


@hot
def narrow(cover: Cover, bitmap: Int64s, count: int, words: Int64s, places: Int32s) -> Cover:
    """The `count` baskets that are also in the bitmap, written to `words` and `places`."""
    if len(cover.words) < len(words):
        return _narrow_list(cover, bitmap, words, places)
    if 4 * count <= len(words):
        return _narrow_to_list(cover, bitmap, words, places)
    for place in range(len(words)):
        words[place] = cover.words[place] & bitmap[place]
    return Cover(words, places)


@hot
def _narrow_list(cover: Cover, bitmap: Int64s, words: Int64s, places: Int32s) -> Cover:
    kept = 0
    for entry in range(len(cover.words)):
        place = cover.places[entry]
        word = cover.words[entry] & bitmap[place]
        words[kept], places[kept] = word, place
        kept += word != 0
    return Cover(words[:kept], places)


@hot
def _narrow_to_list(cover: Cover, bitmap: Int64s, words: Int64s, places: Int32s) -> Cover:
    """Nearly all words come out as zero, so vector instructions first find the others."""
    kept = 0
    for start in range(0, len(words), 64):
        ours, theirs = cover.words[start : start + 64], bitmap[start : start + 64]
        hits = np.int64(0)
        for place in range(len(ours)):
            hits |= np.int64(ours[place] & theirs[place] != 0) << place
        while hits:
            place = lowest_bit(hits)
            hits ^= bit(place)
            words[kept], places[kept] = ours[place] & theirs[place], start + place
            kept += 1
    return Cover(words[:kept], places)
