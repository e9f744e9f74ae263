"""Finds and numbers the items in valid JSON, without a Python string for each."""

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int32s, Int64s
from driftset.baskets.spans import Bytes, equal_bytes, number_spans
from driftset.jit import hot, kernel, unsigned

_QUOTE, _BACKSLASH, _COMMA, _COLON, _SPACE = b'"\\,: '
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"


def scan(
    data: bytes, ends: Int64s, steps: list[bytes], *, bare_arrays: bool
) -> tuple[bytes, Int32s, Int64s] | None:
    """The distinct values at a path as a JSON array, each value's index, and the records' offsets.

    A step is a key, or b"" for each element of an array. With `bare_arrays`, a record that is an
    array skips the first step. None if some record does not have exactly this shape.
    """
    text, keys = np.frombuffer(data, np.uint8), np.frombuffer(b"".join(steps), np.uint8)
    key_ends = np.cumsum([0, *map(len, steps)])
    spans, offsets = np.empty((len(data) // 2, 2), np.int64), np.zeros(len(ends) + 1, np.int64)
    seen = np.zeros(len(steps), np.bool_)
    if not _find_values(text, ends, keys, key_ends, bare_arrays, seen, spans, offsets):
        return None
    distinct, codes = number_spans(text, spans[: offsets[-1]])
    return b"[%b]" % distinct.replace(b"\n", b","), codes, offsets


@kernel
def _find_values(
    text: Bytes,
    ends: Int64s,
    keys: Bytes,
    key_ends: Int64s,
    bare_arrays: bool,
    seen: NDArray[np.bool_],
    spans: Int64s,
    offsets: Int64s,
) -> bool:
    """`depth` steps are taken, and `seen[step]` says whether its object has shown its key."""
    at = count = 0
    for record in range(len(ends)):
        depth = 1 if bare_arrays and text[at] == _OPEN_ARRAY else 0
        off_path = 0  # open arrays and objects that are passed over
        wanted, at_key = True, False
        while at < ends[record]:
            start, byte = at, text[unsigned(at)]
            at = _string_end(text, at) if byte == _QUOTE else at + 1
            opens = (byte == _OPEN_ARRAY) | (byte == _OPEN_OBJECT)
            closes = (byte == _CLOSE_ARRAY) | (byte == _CLOSE_OBJECT)
            if byte <= _SPACE or byte == _COLON:
                continue
            if off_path:
                off_path += int(opens) - int(closes)
            elif byte == _COMMA:
                at_key = key_ends[depth] > key_ends[depth - 1]
            elif closes:
                depth -= 1
                if byte == _CLOSE_OBJECT and not seen[depth]:
                    return False
                wanted, at_key = True, False
            elif at_key:
                key_start, key_end = key_ends[depth - 1], key_ends[depth]
                wanted, at_key = (
                    equal_bytes(text, start + 1, at - 1, keys, key_start, key_end),
                    False,
                )
                if seen[depth - 1] if wanted else _has_escape(text, start, at):
                    return False  # the key may be there twice
                seen[depth - 1] |= wanted
            elif not wanted:
                off_path = int(opens)
            elif opens != (depth < len(seen)):
                return False
            elif opens:
                at_key, seen[depth] = key_ends[depth + 1] > key_ends[depth], False
                if at_key != (byte == _OPEN_OBJECT):
                    return False
                depth += 1
            else:
                while byte != _QUOTE and not _ends_value(text[unsigned(at)]):
                    at += 1
                spans[count, 0], spans[count, 1] = start, at
                count += 1
        offsets[record + 1] = count
    return True


@hot
def _string_end(text: Bytes, at: int) -> int:
    at += 1
    while text[unsigned(at)] != _QUOTE:
        at += 2 if text[unsigned(at)] == _BACKSLASH else 1
    return at + 1


@hot
def _ends_value(byte: int) -> bool:
    return (byte <= _SPACE) | (byte == _COMMA) | (byte == _CLOSE_ARRAY) | (byte == _CLOSE_OBJECT)


@hot
def _has_escape(text: Bytes, start: int, end: int) -> bool:
    while start < end and text[unsigned(start)] != _BACKSLASH:
        start += 1
    return start < end
