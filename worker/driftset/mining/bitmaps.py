"""Sets of small integers as bits in 64-bit words, and the index that says who holds an item."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.jit import hot, lowest_bit, popcount, struct, subkernel

LOW_HALF = 0xFFFF_FFFF
"""Of a word that packs two numbers."""
_BLOCK = 8


@hot
def bit(member: int) -> np.int64:
    """The member's bit within its word, which is word `member >> 6`."""
    return np.int64(1) << (member & 63)


@hot
def mixed(digest: int, word: int) -> int:
    """A hash of 31 bits, carried on over one more word."""
    word = int(word)
    return ((int(digest) << 32) + (word ^ word >> 32) + 1) * 0x2545F4914F6CDD1D >> 32 & 0x7FFF_FFFF


@subkernel
def members(bitmap: Int64s) -> Int32s:
    size = 0
    for word in bitmap:
        size += popcount(word)
    found = np.empty(size, np.int32)
    size = 0
    for index, word in enumerate(bitmap):
        while word:
            lowest = lowest_bit(word)
            word ^= bit(lowest)
            found[size] = index * 64 + lowest
            size += 1
    return found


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
            entry = newest[item]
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
def copy_bitmap(index: ItemIndex, item: int, target: Int64s, start: int, step: int) -> None:
    """Write an item's words to `target[start::step]`, but for those that are zero."""
    last = index.newest[item]
    while last:
        for entry in range(last & -_BLOCK, last + 1):
            target[start + step * index.places[entry]] = index.words[entry]
        last = index.older[last // _BLOCK]


@hot
def list_bitmap(index: ItemIndex, item: int, words: Int64s, places: Int64s) -> int:
    """Write an item's words that are not zero, and their places. Returns how many."""
    size, last = 0, index.newest[item]
    while last:
        for entry in range(last & -_BLOCK, last + 1):
            words[size], places[size] = index.words[entry], index.places[entry]
            size += 1
        last = index.older[last // _BLOCK]
    return size
