"""An index from items to baskets that grows as baskets arrive."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.cover import Cover
from driftset.jit import hot, struct, subkernel, unsigned

_BLOCK = 8


@struct
class ItemIndex:
    """For each item, the bitmap of the slots whose baskets hold it.

    Only words that are not zero are kept, so a rare item costs little in a large window. An
    item's words lie in a chain of blocks, newest first. Entry 0 stands for none.
    """

    newest: Int32s
    """By item, its latest entry."""
    older: Int32s
    """By block, the entry that the chain goes on with."""
    places: Int32s
    words: Int64s
    blocks: int
    end: int
    """The first slot that is not indexed."""


@subkernel
def new_index(items: int, occurrences: int) -> ItemIndex:
    """An empty index with room for the worst case, which costs no memory until it is written."""
    blocks = 1 + items + occurrences // _BLOCK
    newest, older = np.zeros(items, np.int32), np.empty(blocks, np.int32)
    places, words = np.empty(blocks * _BLOCK, np.int32), np.empty(blocks * _BLOCK, np.int64)
    return ItemIndex(newest, older, places, words, 1, 0)


@hot
def index_baskets(index: ItemIndex, items: Int32s, offsets: Int64s, end: int) -> None:
    """Catch up with the baskets before slot `end`."""
    newest, places, words = index.newest, index.places, index.words
    for slot in range(index.end, end):
        for item in items[offsets[slot] : offsets[slot + 1]]:
            entry = unsigned(newest[item])
            if entry == 0 or places[entry] != slot >> 6:
                if entry == 0 or (entry + 1) % _BLOCK == 0:
                    index.older[index.blocks] = entry
                    entry = index.blocks * _BLOCK
                    index.blocks += 1
                else:
                    entry += 1
                newest[item], places[entry], words[entry] = entry, slot >> 6, 0
            words[entry] |= bit(slot)
    index.end = end


@hot
def copy_bitmap(index: ItemIndex, item: int, bitmap: Int64s) -> None:
    """Write an item's words into a bitmap that is zero."""
    last = unsigned(index.newest[item])
    while last:
        for entry in range(last & -_BLOCK, last + 1):
            bitmap[unsigned(index.places[unsigned(entry)])] = index.words[unsigned(entry)]
        last = unsigned(index.older[last // _BLOCK])


@hot
def cover_of(index: ItemIndex, item: int, words: Int64s, places: Int64s) -> Cover:
    """The baskets that hold an item, written to `words` and `places`."""
    size, last = 0, unsigned(index.newest[item])
    while last:
        for entry in range(last & -_BLOCK, last + 1):
            words[size], places[size] = index.words[entry], index.places[entry]
            size += 1
        last = unsigned(index.older[last // _BLOCK])
    return Cover(words, places, size)
