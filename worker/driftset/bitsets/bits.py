"""Sets of small integers as bits in 64-bit words."""

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.bitsets.cover import support
from driftset.jit import hot, lowest_bit, subkernel

LOW_HALF = 0xFFFF_FFFF
"""Of a word that packs two numbers."""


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
    found, size = np.empty(support(bitmap), np.int32), 0
    for index, word in enumerate(bitmap):
        while word:
            lowest = lowest_bit(word)
            word ^= bit(lowest)
            found[size] = index * 64 + lowest
            size += 1
    return found
