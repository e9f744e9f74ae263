"""Files with an item a row. The rows may come in any order, so all are read first, as integers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s, offsets_of
from driftset.baskets.assembly.grouping import (
    merge_rows,
    number_baskets,
    number_sessions,
    run_starts,
)
from driftset.baskets.builder import BasketBuilder
from driftset.baskets.columns import Rejected, Rows, labels, one_each, reject_holders
from driftset.baskets.decoded import Decoded, join_views
from driftset.baskets.files.text import Chunk, LineError, LineNumbers, refuse_first
from driftset.baskets.times import LATEST
from driftset.batch import MILLISECOND, Batch
from driftset.settings.views import View

_NO_TIME = LATEST + 1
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
    chunks: Iterable[Chunk], builders: Mapping[str, BasketBuilder], views: Sequence[View]
) -> Iterator[tuple[Decoded, LineNumbers]]:
    """Each view's baskets, in order of time, else of their first rows."""
    tables = {view: _Table(builder) for view, builder in builders.items()}
    for chunk in chunks:
        for table in tables.values():
            table.add(chunk)
    if found := {view: t.baskets() for view, t in tables.items() if any(map(len, t.lines))}:
        for piece in join_views(found).in_order_of_time(views):
            yield piece, range(piece.rows.max() + 1)


class _Table:
    def __init__(self, builder: BasketBuilder) -> None:
        self._builder = builder
        self._keys = {name: _Column() for name in builder.settings.basket}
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

    def baskets(self) -> Decoded:
        """The row of each basket is the number of its first line."""
        settings = self._builder.settings
        lines, self.lines = np.concatenate(self.lines), []
        keys = [key.take_codes() for key in self._keys.values()]
        if settings.stream:
            keys.append(_filled_down(self._streams.take_codes(), keys, lines))
        owners, firsts = number_baskets(keys)
        times = _times(self._times, lines, self._builder) if settings.time else None
        if settings.session_gap and times is not None:
            _refuse_untimed(times, lines, "--session-gap needs a --time in every row")
            owners, firsts = number_sessions(owners, times, settings.session_gap // MILLISECOND)
        targets = np.concatenate(self._targets) if self._targets else None
        offsets = offsets_of(np.concatenate(self._lengths, dtype=np.int64))
        rows = Batch([*self._items.names], self._items.take_codes(), offsets, times, targets)
        baskets, lines, rejected = merge_rows(rows, owners, firsts), lines[firsts], Rejected()
        if baskets.times is not None:
            _refuse_untimed(baskets.times, lines, "no row of this basket has a --time")
        streams = one_each([*self._streams.names], keys[-1][firsts]) if settings.stream else None
        decoded = self._builder.finish(baskets, streams, rejected)
        refuse_first(rejected, lines)
        return replace(decoded, rows=lines.astype(np.int64))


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


def _filled_down(streams: Int32s, keys: list[Int32s], lines: Int32s) -> Int32s:
    """Shops export an order's own fields on its first row only."""
    if streams.all():
        return streams
    starts = run_starts(keys)
    if len(lacking := starts[streams[starts] == _BLANK]):
        raise LineError(lines[lacking[0]], "no value for --stream")
    return streams[np.maximum.accumulate(np.where(streams, np.arange(len(streams)), 0))]


def _times(texts: _Column, lines: Int32s, builder: BasketBuilder) -> Int64s:
    """Times are read at the end, since a late date may settle the order of day and month."""
    codes, names = texts.take_codes(), list(texts.names)[1:]
    rejected: Rejected = {}
    distinct = builder.times(one_each(names, np.arange(len(names), dtype=np.int32)), rejected)
    if rejected:
        raise LineError(lines[np.argmax(codes == min(rejected) + 1)], rejected[min(rejected)])
    return np.append(_NO_TIME, distinct)[codes]


def _refuse_untimed(times: Int64s, lines: Int32s, reason: str) -> None:
    if (untimed := times == _NO_TIME).any():
        raise LineError(lines[np.argmax(untimed)], reason)
