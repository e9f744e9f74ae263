"""Numbers stretches of a text, so that only the distinct ones become Python strings."""

import secrets

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int32s, Int64s
from driftset.jit import hot, kernel, unsigned

Bytes = NDArray[np.uint8]

_LINE_FEED = ord("\n")
_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)
"""Of the hash. It is random, so that no input can be made to collide."""


def number_spans(text: Bytes, spans: Int64s) -> tuple[bytes, Int32s]:
    """The distinct stretches, one a line, and each one's index. A span is a start and an end.

    A byte lies between any two spans, and none holds a line feed.
    """
    codes, distinct = np.empty(len(spans), np.int32), np.empty(len(text) + 1, np.uint8)
    table = np.full(2 << len(spans).bit_length(), -1, np.int32)
    size = _number(text, spans, _MULTIPLIER, table, codes, distinct)
    return distinct[: max(size - 1, 0)].tobytes(), codes


@kernel
def _number(
    text: Bytes, spans: Int64s, multiplier: np.uint64, table: Int32s, codes: Int32s, distinct: Bytes
) -> int:
    """Fill `codes`, and `distinct` with each new value and a line feed. Gives the bytes written.

    `table` is a hash table of the values' first places.
    """
    size = known = 0
    for place in range(len(codes)):
        start, end = spans[place, 0], spans[place, 1]
        before = max(place - 1, 0)  # a table's ids and times come in runs
        if place and equal_bytes(text, start, end, text, spans[before, 0], spans[before, 1]):
            codes[place] = codes[before]
            continue
        digest = np.uint64(0)
        for at in range(start, end):
            digest = (digest ^ (digest >> np.uint64(29)) ^ text[unsigned(at)]) * multiplier
        slot = np.int64(digest >> np.uint64(33)) & (len(table) - 1)
        while table[slot] >= 0:
            first = table[slot]
            if equal_bytes(text, start, end, text, spans[first, 0], spans[first, 1]):
                codes[place] = codes[first]
                break
            slot = (slot + 1) & (len(table) - 1)
        else:
            table[slot], codes[place] = place, known
            for at in range(start, end):
                distinct[size + at - start] = text[at]
            distinct[size + end - start] = _LINE_FEED
            size, known = size + end - start + 1, known + 1
    return size


@hot
def equal_bytes(text: Bytes, start: int, end: int, other: Bytes, at: int, other_end: int) -> bool:
    if end - start != other_end - at:
        return False
    while start < end and text[unsigned(start)] == other[unsigned(at)]:
        start, at = start + 1, at + 1
    return start == end
