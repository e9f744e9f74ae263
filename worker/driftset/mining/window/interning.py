"""Gives each distinct value in many baskets a code, without a Python call for each value.

msgspec writes the baskets as MessagePack, and a kernel looks each value's bytes up in a hash table.
"""

from collections.abc import Sequence
from itertools import chain, islice
from operator import getitem
from typing import Any

import msgspec
import numpy as np

from driftset.arrays import Int64s
from driftset.batch import item_name
from driftset.bitsets.bits import LOW_HALF, mixed
from driftset.jit import extended, hot, kernel, struct, subkernel, unsigned

# By a value's first byte, its length. It is 0 for longer text, and for what is no item.
_LENGTHS = np.zeros(256, np.int64)
_LENGTHS[:0x80] = _LENGTHS[0xE0:] = _LENGTHS[0xC0:0xC4] = 1  # small integers, None and booleans
_LENGTHS[0xA0:0xC0] = range(1, 33)  # text of up to 31 bytes
_LENGTHS[0xCA:0xD4] = 5, 9, 2, 3, 5, 9, 2, 3, 5, 9  # floats and other integers
_TEXT_8, _TEXT_16, _LIST_16 = 0xD9, 0xDA, 0xDC
_ENCODER = msgspec.msgpack.Encoder(decimal_format=item_name)
_FAILED = -1
_SAMPLE = 16
_MOST_BYTES = 64


@struct
class Interner:
    """The values seen so far. Their codes count from 0 in order of first sight."""

    size: int
    words: Int64s
    """For each value its code, then its bytes. Those begin with what says their length."""
    used: int
    table: Int64s
    """By open addressing: `hash << 32 | place in words`, or 0."""


@kernel
def new_interner() -> Interner:
    return Interner(0, np.zeros(0, np.int64), 1, np.zeros(1_024, np.int64))


def worth_interning(baskets: Sequence[Sequence[Any]]) -> bool:
    """For few baskets or long names a dictionary is quicker."""
    if len(baskets) < _SAMPLE:
        return False
    values = list(islice(chain.from_iterable(baskets[:_SAMPLE]), _SAMPLE))
    return sum(len(value) for value in values if type(value) is str) <= _MOST_BYTES * len(values)


def intern(
    interner: Interner, baskets: Sequence[Sequence[Any]]
) -> tuple[Int64s, Int64s, list[object]] | None:
    """Each value's code, where each basket starts, and the values that took new codes.

    None unless all values are plain numbers and text. The interner must then be discarded.
    """
    try:
        packed = _ENCODER.encode(baskets)
    except (TypeError, ValueError, OverflowError, RecursionError):
        return None
    words = np.ndarray(len(packed) + 1, "<i8", packed + bytes(8), strides=1)
    codes, new = np.empty((2, len(packed)), np.int64)
    offsets = np.zeros(len(baskets) + 1, np.int64)
    unseen = _intern(interner, words, codes, offsets, new)
    if unseen == _FAILED:
        return None
    rows = offsets.searchsorted(new[:unseen], "right") - 1
    holders, places = map(baskets.__getitem__, rows.tolist()), new[:unseen] - offsets[rows]
    return codes[: offsets[-1]], offsets, list(map(getitem, holders, places.tolist()))


@kernel
def _intern(interner: Interner, words: Int64s, codes: Int64s, offsets: Int64s, new: Int64s) -> int:
    """`words[at]` has the eight bytes from `at` on. Returns how many cells of `codes` are `new`."""
    return _intern_all(interner, words, codes, offsets, new)


@hot
def _intern_all(
    interner: Interner, words: Int64s, codes: Int64s, offsets: Int64s, new: Int64s
) -> int:
    known, cell = interner.size, 0
    _, at = _open_list(words, 0)
    for basket in range(1, len(offsets)):
        values, at = _open_list(words, at)
        if values == _FAILED:
            return _FAILED
        for _ in range(values):
            length = unsigned(_length(words, at))
            if length == 0:
                return _FAILED
            new[unsigned(interner.size - known)] = cell  # it stays if the value is new
            codes[unsigned(cell)] = _code(interner, words, at, length)
            cell += 1
            at += length
        offsets[basket] = cell
    return interner.size - known


@hot
def _open_list(words: Int64s, at: int) -> tuple[int, int]:
    """How many values a list has, and where the first one is."""
    first = words[at] & 0xFF
    if first == _LIST_16:
        return _two_bytes(words, at + 1), at + 3
    return (first & 0x0F if first >> 4 == 9 else _FAILED), at + 1


@hot
def _length(words: Int64s, at: int) -> int:
    """Of the value that begins here, or 0 if it is no item."""
    first = int(words[unsigned(at)] & 0xFF)
    if first == _TEXT_8:
        return 2 + int(words[at + 1] & 0xFF)
    return 3 + _two_bytes(words, at + 1) if first == _TEXT_16 else int(_LENGTHS[first])


@hot
def _two_bytes(words: Int64s, at: int) -> int:
    return int((words[at] & 0xFF) << 8 | words[at + 1] & 0xFF)


@hot
def _part(words: Int64s, at: int, length: int, start: int) -> int:
    """Up to eight bytes of a value, from its byte `start` on. What follows it is shifted out."""
    return int(words[unsigned(at + start)] << 8 * max(start + 8 - length, 0))


@hot
def _digest(words: Int64s, at: int, length: int) -> int:
    digest = start = 0
    while start < length:
        digest = mixed(digest, _part(words, at, length, start))
        start += 8
    return digest


@hot
def _code(interner: Interner, words: Int64s, at: int, length: int) -> int:
    """The code of the value that begins here. One that is not in the table takes the next."""
    table, known, digest = interner.table, interner.words, _digest(words, at, length)
    slot = unsigned(digest & (len(table) - 1))
    while table[slot]:
        if table[slot] >> 32 == digest:
            place, start = table[slot] & LOW_HALF, 0
            while known[unsigned(place + 1 + start // 8)] == _part(words, at, length, start):
                start += 8
                if start >= length:
                    return int(known[place])
        slot = unsigned((slot + 1) & (len(table) - 1))

    place = interner.used
    table[slot] = digest << 32 | place
    interner.used += 1 + (length + 7) // 8
    if interner.used > len(known) or 8 * interner.size > len(table):
        _reserve(interner)
    interner.words[place] = interner.size
    for start in range(0, length, 8):
        interner.words[place + 1 + start // 8] = _part(words, at, length, start)
    interner.size += 1
    return interner.size - 1


@subkernel
def _reserve(interner: Interner) -> None:
    interner.words = extended(interner.words, interner.used)
    if 8 * interner.size > len(interner.table):
        table = np.zeros(2 * len(interner.table), np.int64)
        for entry in interner.table:
            slot = (entry >> 32) & (len(table) - 1)
            while table[slot]:
                slot = (slot + 1) & (len(table) - 1)
            table[slot] = entry
        interner.table = table
