"""Finds and numbers the values at some paths in valid JSON, without a Python object for each."""

from collections.abc import Sequence

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.baskets.spans import PADDING, Bytes, equal_bytes, word_at
from driftset.jit import Records, hot, kernel, lowest_bit, unsigned

Steps = tuple[bytes, ...]
"""The way to a value. A step is a key, or b"" for each element of an array."""

_QUOTE, _BACKSLASH, _COMMA, _COLON, _SPACE, _NULL = b'"\\,: n'
_OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"[]{}"
_EACH_BYTE = 0x0101_0101_0101_0101

_NOWHERE, _RECORD = 0, 1
_NODE = [
    *("paths", "as_scalar", "as_array", "as_object"),  # those that come here, and what they expect
    *("parent", "element", "first_field", "next_field"),
    *("key_start", "key_end"),
]


class Scanner:
    """Holds the paths as a tree of steps. A set of paths is a mask, with a bit for each."""

    def __init__(self, paths: Sequence[Sequence[Steps]]) -> None:
        """Each path is given as the ways by which a record may lead to its values."""
        ways = [(1 << n, way) for n, path in enumerate(paths) for way in path]
        places = sorted({way[:n] for _, way in ways for n in range(len(way) + 1)})
        index = {place: n for n, place in enumerate(places, _RECORD)}
        nodes = np.zeros(len(places) + 1, [(name, np.int64) for name in _NODE]).view(np.recarray)
        keys = b""
        for place in places[1:]:
            node, parent = nodes[index[place]], nodes[index[place[:-1]]]
            node.parent, node.key_start = index[place[:-1]], len(keys)
            node.key_end = len(keys := keys + place[-1])
            if place[-1]:
                node.next_field, parent.first_field = parent.first_field, index[place]
            else:
                parent.element = index[place]
        for bit, way in ways:
            kinds = ["as_object" if step else "as_array" for step in way]
            for length, kind in enumerate([*kinds, "as_scalar"]):
                for mask in (kind, "paths"):
                    nodes[mask][index[way[:length]]] |= bit
        self._nodes, self._keys = nodes, np.frombuffer(keys + PADDING, np.uint8)
        self._spans, self._owners = np.empty((0, 2), np.int64), np.empty(0, np.int32)

    def find(self, text: Bytes, bounds: Int64s) -> tuple[int, Int64s, Int32s, Int64s]:
        """The paths that some record does not fit, and the values' spans, paths and offsets.

        Record `i` lies between the commas at `bounds[i]` and `bounds[i + 1]`. The next call
        overwrites the spans and their paths.
        """
        if len(text) > 2 * len(self._owners):
            self._owners = np.empty(len(text), np.int32)
            self._spans = np.empty((len(text), 2), np.int64)
        spans, owners = self._spans, self._owners
        offsets, seen = np.zeros_like(bounds), np.zeros(len(self._nodes), np.int64)
        unfit = _find(text, bounds, self._nodes, self._keys, seen, spans, owners, offsets)
        return unfit, spans[: offsets[-1]], owners[: offsets[-1]], offsets


@kernel
def _find(
    text: Bytes,
    bounds: Int64s,
    nodes: Records,
    keys: Bytes,
    seen: Int64s,
    spans: Int64s,
    owners: Int32s,
    offsets: Int64s,
) -> int:
    """The next value is at `node`, within `inside`. `seen` has the paths of the keys so far."""
    unfit = count = 0
    for record in range(1, len(bounds)):
        at, inside, node = bounds[record - 1] + 1, _NOWHERE, _RECORD
        off_path = 0  # open arrays and objects that are passed over
        in_object = at_key = escaped = False
        while at < bounds[record]:
            start, byte = at, text[unsigned(at)]
            at += 1
            if byte == _QUOTE:
                at, escaped = _string_end(text, at)
            elif byte <= _SPACE or byte == _COLON:
                continue
            opens = (byte == _OPEN_ARRAY) | (byte == _OPEN_OBJECT)
            closes = (byte == _CLOSE_ARRAY) | (byte == _CLOSE_OBJECT)
            if off_path:
                off_path += int(opens) - int(closes)
            elif byte == _COMMA:
                if inside == _NOWHERE:
                    return -1
                at_key = in_object
            elif closes:
                if in_object:
                    unfit |= nodes[inside].as_object & ~seen[inside]
                node, inside = inside, nodes[inside].parent
                in_object, at_key = node != nodes[inside].element, False
            elif at_key:
                node, at_key = _field(nodes, inside, keys, text, start + 1, at - 1), False
                # Of a key that is there twice, however it is spelled, the last would count.
                unfit |= nodes[inside].as_object if escaped else nodes[node].paths & seen[inside]
                seen[inside] |= nodes[node].paths
            elif opens:
                fit = nodes[node].as_object if byte == _OPEN_OBJECT else nodes[node].as_array
                unfit |= nodes[node].paths & ~fit
                if fit:
                    inside, seen[node], node = node, 0, nodes[node].element
                    in_object = at_key = byte == _OPEN_OBJECT
                else:
                    off_path = 1
            else:
                while byte != _QUOTE and not _ends_value(text[unsigned(at)]):
                    at += 1
                here = nodes[unsigned(node)]
                unfit |= here.paths & ~here.as_scalar
                if here.as_scalar:
                    if here.as_array and (byte == _NULL or _may_open(text[start + 1])):
                        unfit |= here.as_array  # a missing array, or one within a string
                    spans[unsigned(count), 0], spans[unsigned(count), 1] = start, at
                    owners[unsigned(count)], count = here.as_scalar, count + 1
        if at > bounds[record] or inside != _NOWHERE or off_path:
            return -1  # it is valid only together with the next
        offsets[record] = count
    return unfit


@kernel
def select(codes: Int32s, owners: Int32s, offsets: Int64s, path: int) -> tuple[Int32s, Int64s]:
    """The codes of one path's values, and each record's offset among them."""
    own, own_offsets, count = np.empty_like(codes), np.zeros_like(offsets), 0
    for record in range(1, len(offsets)):
        for at in range(offsets[record - 1], offsets[record]):
            own[unsigned(count)] = codes[unsigned(at)]
            count += owners[unsigned(at)] >> path & 1
        own_offsets[record] = count
    return own[:count], own_offsets


@hot
def _field(nodes: Records, inside: int, keys: Bytes, text: Bytes, start: int, end: int) -> int:
    node: int = nodes[unsigned(inside)].first_field
    while node != _NOWHERE:
        field = nodes[unsigned(node)]
        if equal_bytes(text, start, end, keys, field.key_start, field.key_end):
            break
        node = field.next_field
    return node


@hot
def _string_end(text: Bytes, at: int) -> tuple[int, bool]:
    """The place after the closing quote, and whether there is an escape before it."""
    escaped = False
    while True:
        word = word_at(text, at)
        found = _first_byte(word, _QUOTE) | _first_byte(word, _BACKSLASH)
        if found:
            at += lowest_bit(found) >> 3
            if text[unsigned(at)] == _QUOTE:
                return at + 1, escaped
            at, escaped = at + 2, True
        else:
            at += 8


@hot
def _first_byte(word: int, byte: int) -> int:
    """A word whose lowest set bit, if any, lies in the first byte of this value."""
    others = word ^ _EACH_BYTE * byte
    return ((others - _EACH_BYTE) & ~others) >> 7 & _EACH_BYTE


@hot
def _ends_value(byte: int) -> bool:
    return (byte <= _SPACE) | (byte == _COMMA) | (byte == _CLOSE_ARRAY) | (byte == _CLOSE_OBJECT)


@hot
def _may_open(byte: int) -> bool:
    return (byte == _OPEN_ARRAY) | (byte == _OPEN_OBJECT) | (byte == _BACKSLASH)
