"""Numbers stretches of a text, so that only the distinct ones become Python strings."""

import secrets
from typing import Any

import numpy as np
from numba.core import types
from numpy.typing import NDArray

from driftset.arrays import Int32s, Int64s
from driftset.jit import hot, kernel, unsigned
from driftset.jit.instructions import WORD, compiles_to

Bytes = NDArray[np.uint8]

PADDING = bytes(8)
"""Room after a text for reading it eight bytes at a time."""

_LINE_FEED = ord("\n")
_MULTIPLIER = np.uint64(secrets.randbits(64) | 1)
"""Of the hash. It is random, so that no input can be made to collide."""
_CACHED_SLOTS = 2**16


def number_spans(text: Bytes, spans: Int64s) -> tuple[bytes, Int32s]:
    """The distinct stretches, one a line, and each one's index. A span is a start and an end.

    The spans are in order, a byte lies between any two, and none holds a line feed.
    """
    if len(spans) and spans[-1, 1] + len(PADDING) > len(text):
        text = np.append(text, np.frombuffer(PADDING, np.uint8))
    text = np.frombuffer(text.data.toreadonly(), np.uint8)  # or each kind would be compiled
    codes, distinct = np.empty(len(spans), np.int32), np.empty(len(text), np.uint8)
    enough = 2 << len(spans).bit_length()
    for slots in (min(enough, _CACHED_SLOTS), enough):
        table = np.full(slots, -1, np.int32)
        if (size := _number(text, spans, _MULTIPLIER, table, codes, distinct)) >= 0:
            break
    return distinct[: max(size - 1, 0)].tobytes(), codes


@kernel
def _number(
    text: Bytes, spans: Int64s, multiplier: np.uint64, table: Int32s, codes: Int32s, distinct: Bytes
) -> int:
    """Fill `codes`, and `distinct` with each new value and a line feed. Gives the bytes written.

    `table` is a hash table of the values' first places. If it is too small, the result is -1.
    """
    size = known = 0
    for place in range(len(codes)):
        start, end = spans[place, 0], spans[place, 1]
        digest = np.uint64(end - start)
        for at in range(start, end, 8):
            digest = (digest ^ np.uint64(_word_before(text, at, end))) * multiplier
            digest ^= digest >> np.uint64(32)
        slot = np.int64(digest * multiplier >> np.uint64(33)) & (len(table) - 1)
        while table[unsigned(slot)] >= 0:
            first = unsigned(table[unsigned(slot)])
            if equal_bytes(text, start, end, text, spans[first, 0], spans[first, 1]):
                codes[place] = codes[first]
                break
            slot = (slot + 1) & (len(table) - 1)
        else:
            if 2 * known >= len(table):
                return -1
            table[slot], codes[place] = place, known
            for at in range(start, end):
                distinct[unsigned(size + at - start)] = text[unsigned(at)]
            distinct[size + end - start] = _LINE_FEED
            size, known = size + end - start + 1, known + 1
    return size


@hot
def equal_bytes(text: Bytes, start: int, end: int, other: Bytes, at: int, other_end: int) -> bool:
    if end - start != other_end - at:
        return False
    while start < end and _word_before(text, start, end) == _word_before(other, at, other_end):
        start, at = start + 8, at + 8
    return start >= end


@hot
def _word_before(text: Bytes, at: int, end: int) -> int:
    """As `word_at`, without the bytes from `end` on."""
    return word_at(text, at) << 8 * max(at + 8 - end, 0)


def _load_word(builder: Any, text: Any, at: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(text, [at]), WORD.as_pointer()), align=1)


@compiles_to(types.int64, _load_word)
def word_at(text: Bytes, at: int) -> int:
    """Eight bytes as one number, with the first as its lowest."""
    word: int = text[at : at + 8].view("<i8")[0]
    return word
