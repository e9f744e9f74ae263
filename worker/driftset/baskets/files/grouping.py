"""Files with an item a row. The rows may come in any order, so all are read first, as integers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s, offsets_of
from driftset.baskets.builder import BasketBuilder
from driftset.baskets.columns import Rejected, Rows, labels, one_each, reject_holders
from driftset.baskets.decoded import Decoded
from driftset.baskets.files.text import Chunk, LineError, refuse_first
from driftset.baskets.times import LATEST
from driftset.batch import Batch

_BASKETS_AT_ONCE = 20_000
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d{1,5})?E\+[1-9]\d")
_BLANK = 0


class _Column:
    """The names in one column of the whole file, as codes. A blank has the code 0."""

    def __init__(self) -> None:
        self.names: defaultdict[str, int] = defaultdict(count(1).__next__, {"": _BLANK})
        self._parts: list[Int32s] = []

    def add(self, batch: Batch) -> None:
        codes = np.fromiter(map(self.names.__getitem__, batch.names), np.int32, len(batch.names))
        self._parts.append(codes[batch.codes])

    def take_codes(self) -> Int32s:
        parts, self._parts = self._parts, []
        return np.concatenate(parts)


def group_rows(
    chunks: Iterable[Chunk], key_columns: tuple[str, ...], builder: BasketBuilder
) -> Iterator[tuple[Decoded, Int64s]]:
    """The baskets in order of time, else of their first rows, and the line of each first row."""
    table = _Table(key_columns, builder)
    for chunk in chunks:
        table.add(chunk)
    if not any(map(len, table.lines)):
        return
    baskets, streams, lines = table.baskets()
    times = baskets.times
    order = np.arange(len(baskets)) if times is None else times.argsort(kind="stable")
    for start in range(0, len(order), _BASKETS_AT_ONCE):
        some = order[start : start + _BASKETS_AT_ONCE]
        their_streams = None if streams is None else streams.take(some)
        yield builder.finish(baskets.take(some).compact(), their_streams, {}), lines[some]


class _Table:
    def __init__(self, key_columns: tuple[str, ...], builder: BasketBuilder) -> None:
        self._builder = builder
        self._keys = {name: _Column() for name in key_columns}
        self._items, self._streams, self._times = _Column(), _Column(), _Column()
        self._lengths: list[Int32s] = []
        self._targets: list[Flags] = []
        self.lines: list[Int32s] = []

    def add(self, chunk: Chunk) -> None:
        builder = self._builder
        rows, kept = builder.select(chunk.rows)
        lines = _as_array(chunk)[kept]
        for name, key in self._keys.items():
            key.add(_key(rows, name))
        self._items.add(items := builder.items(rows))
        if builder.settings.stream:
            self._streams.add(builder.streams(rows, required=False))
        if builder.settings.time:
            self._times.add(builder.time_texts(rows, required=False))
        refuse_first(rows.rejected, lines)
        self._lengths.append(items.lengths.astype(np.int32))
        self.lines.append(lines)
        if items.targets is not None:
            self._targets.append(items.targets)

    def baskets(self) -> tuple[Batch, Batch | None, Int64s]:
        """The baskets in the order of their first rows, with their streams and first lines."""
        settings = self._builder.settings
        lines, self.lines = np.concatenate(self.lines), []
        keys = [key.take_codes() for key in self._keys.values()]
        if settings.stream:
            keys.append(_filled_down(self._streams.take_codes(), keys, lines))
        owners, firsts = _number_baskets(keys)
        times = _earliest(self._times, owners, lines, self._builder) if settings.time else None
        streams = one_each([*self._streams.names], keys[-1][firsts]) if settings.stream else None
        targets = None
        if self._targets:  # a basket meets the target if any of its rows does
            targets = np.bincount(owners[np.concatenate(self._targets)], minlength=len(firsts)) > 0
        owners = owners.repeat(np.concatenate(self._lengths))
        offsets = offsets_of(np.bincount(owners, minlength=len(firsts)))
        codes = self._items.take_codes()[owners.argsort(kind="stable")]
        return (
            Batch([*self._items.names], codes, offsets, times, targets),
            streams,
            lines[firsts].astype(int),
        )


def _as_array(chunk: Chunk) -> Int32s:
    if isinstance(lines := chunk.lines, range):
        return np.arange(lines.start, lines.stop, dtype=np.int32)
    return np.array(lines, np.int32)


def _key(rows: Rows, name: str) -> Batch:
    key = labels(rows, name, "--basket")
    damage = "is a long number that a spreadsheet has rounded, which would merge baskets"
    suspects = key.names if "E+" in "".join(key.names) else []
    if rounded := next(filter(_ROUNDED_NUMBER.fullmatch, suspects), None):
        reject_holders(key, {key.names.index(rounded): f"the id {rounded} {damage}"}, rows.rejected)
    return key


def _run_starts(keys: list[Int32s]) -> Int32s:
    """The rows whose keys differ from those of the row before."""
    differs = np.any([np.diff(key, prepend=np.int32(-1)) != 0 for key in keys], axis=0)
    return np.flatnonzero(differs).astype(np.int32)


def _filled_down(streams: Int32s, keys: list[Int32s], lines: Int32s) -> Int32s:
    """Shops export an order's own fields on its first row only."""
    if streams.all():
        return streams
    starts = _run_starts(keys)
    if len(lacking := starts[streams[starts] == _BLANK]):
        raise LineError(lines[lacking[0]], "no value for --stream")
    return streams[np.maximum.accumulate(np.where(streams, np.arange(len(streams)), 0))]


def _number_baskets(keys: list[Int32s]) -> tuple[Int32s, Int32s]:
    """Each row's basket, numbered in the order of their first rows, and those rows."""
    starts = _run_starts(keys)
    codes = keys[0][starts]
    for key in keys[1:]:
        pairs = codes.astype(np.int64) << 32 | key[starts]
        codes = np.unique(pairs, return_inverse=True)[1].astype(np.int32)
    firsts = np.full(codes.max() + 1, end := np.int32(len(keys[0])))
    np.minimum.at(firsts, codes, starts)
    is_first = firsts[codes] == starts
    numbers = np.zeros(len(firsts), np.int32)
    numbers[codes[is_first]] = np.arange(is_first.sum())
    return numbers[codes].repeat(np.diff(starts, append=end)), starts[is_first]


def _earliest(texts: _Column, owners: Int32s, lines: Int32s, builder: BasketBuilder) -> Int64s:
    """Times are read at the end, since a late date may settle the order of day and month."""
    codes, names = texts.take_codes(), list(texts.names)[1:]
    rejected: Rejected = {}
    distinct = builder.times(one_each(names, np.arange(len(names), dtype=np.int32)), rejected)
    if rejected:
        raise LineError(lines[np.argmax(codes == min(rejected) + 1)], rejected[min(rejected)])
    earliest = np.full(owners.max() + 1, LATEST + 1)
    np.minimum.at(earliest, owners, np.append(LATEST + 1, distinct)[codes])
    if (untimed := earliest > LATEST).any():
        raise LineError(lines[np.argmax(untimed[owners])], "no row of this basket has a --time")
    return earliest
