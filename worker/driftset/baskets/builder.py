"""From columns to baskets: what topics and all kinds of file share."""

import time
from dataclasses import replace

import numpy as np

from driftset.arrays import Int64s
from driftset.baskets import times as clock
from driftset.baskets.advice import Adviser
from driftset.baskets.columns import (
    ABSENT,
    Column,
    Rejected,
    Rows,
    encode,
    labels,
    listed,
    one_each,
    recovering,
    reject_holders,
)
from driftset.baskets.decoded import DEFAULT_STREAM, Decoded
from driftset.baskets.limits import MAX_STREAM_CHARS, limit_baskets
from driftset.baskets.lists import split_items
from driftset.batch import MILLISECOND, Batch, distinct_values
from driftset.settings.input import InputSettings

_SEE_EACH = " (give --each if a record holds many events)"
_NO_ITEMS = (
    "array 'items' (give --items or --fields; with --basket if a record is one line of a basket, "
    "or --each if it holds many)"
)


class BasketBuilder:
    def __init__(self, settings: InputSettings, *, timed: bool) -> None:
        self.settings = settings
        self.timed = timed
        self.time_format = settings.time_format
        self.adviser = Adviser(settings.items, settings.fields)

    def build(self, rows: Rows, timestamps: Int64s | None = None) -> Decoded:
        """A basket for each row that is good."""
        baskets = self.items(rows)
        self.adviser.see_baskets(baskets)
        streams = self.streams(rows) if self.settings.stream else None
        times = None
        if self.settings.time:
            times = self.times(self.time_texts(rows), rows.rejected)
        elif timestamps is not None:
            times = self._kafka_times(timestamps, rows.rejected)
        return self.finish(replace(baskets, times=times), streams, rows.rejected)

    def items(self, rows: Rows) -> Batch:
        paths = self.settings.item_paths
        columns = [rows.column(path) for path in paths]
        fields = self.settings.fields
        first_field = len(paths) - len(fields)
        if self.settings.split and first_field:
            columns[0] = _split(columns[0], self.settings.split)
        parts = [encode(column, rows.rejected) for column in columns]
        for path, part in zip(paths, parts, strict=True):
            self.adviser.see(path, part)
        parts[first_field:] = map(_field_items, fields, parts[first_field:])
        baskets = _side_by_side(parts)
        if first_field == 0:
            _reject_absent(rows, columns, baskets, f"field among {listed(paths)}{_SEE_EACH}")
        else:
            wanted = f"items at {paths[0]!r}" if paths[0] else _NO_ITEMS
            _reject_absent(rows, columns[:1], parts[0], wanted)
        if self.settings.exclude:
            excluded = self.settings.excludes
            return baskets.renamed(["" if excluded(name) else name for name in baskets.names])
        return baskets

    def streams(self, rows: Rows, *, required: bool = True) -> Batch:
        streams = labels(rows, self.settings.stream or "", "--stream", required=required)
        reason = f"a stream's name is longer than {MAX_STREAM_CHARS} characters"
        faults = {n: reason for n, name in enumerate(streams.names) if len(name) > MAX_STREAM_CHARS}
        reject_holders(streams, faults, rows.rejected)
        return streams

    def time_texts(self, rows: Rows, *, required: bool = True) -> Batch:
        """Each row's time as it is written. A date and a time of day may stand apart."""
        parts = [
            labels(rows, path, "--time", required=required) for path in self.settings.time_paths
        ]
        if len(parts) == 1:
            return parts[0]
        texts = [" ".join(row).strip() for row in _side_by_side(parts)]
        return one_each(*distinct_values(texts))

    def times(self, texts: Batch, rejected: Rejected) -> Int64s:
        faults: dict[int, str] = {}

        def refuse(code: int, error: Exception) -> int:
            faults[code] = str(error)
            return 0

        forms = [self.time_format] * len(texts.names)
        distinct = np.array(recovering(map(clock.parse_time, texts.names, forms), refuse), np.int64)
        reject_holders(texts, faults, rejected)
        return distinct[texts.codes]

    def finish(self, baskets: Batch, streams: Batch | None, rejected: Rejected) -> Decoded:
        """Apply the limits, and leave out what was rejected."""
        baskets = limit_baskets(baskets, rejected)
        if self.timed and baskets.times is not None:
            self._reject_future(baskets.times, rejected)
        rows = np.arange(len(baskets))
        if streams is None:
            streams = one_each([DEFAULT_STREAM], np.zeros(len(rows), np.int32))
        if rejected:
            rows = np.delete(rows, list(rejected))
            baskets, streams = baskets.take(rows).compact(), streams.take(rows)
        streams = streams.compact()
        bad = sorted(rejected.items())
        return Decoded(baskets, list(streams.names), streams.codes, rows, bad, np.zeros_like(rows))

    def _kafka_times(self, timestamps: Int64s, rejected: Rejected) -> Int64s:
        usable = (timestamps >= 0) & (timestamps <= clock.LATEST)
        if self.timed:
            for row in np.flatnonzero(~usable).tolist():
                rejected.setdefault(
                    row, "no usable Kafka timestamp for the time window: give --time"
                )
        return np.where(usable, timestamps, 0)

    def _reject_future(self, times: Int64s, rejected: Rejected) -> None:
        horizon = time.time() * 1_000 + self.settings.max_future // MILLISECOND
        for row in np.flatnonzero(times > horizon).tolist():
            when = clock.format_time(int(times[row]))
            rejected.setdefault(row, f"the time {when} is further ahead than --max-future allows")


def _split(column: Column | Batch, separator: str) -> Column:
    if isinstance(column, Batch):
        lists = [split_items(text, separator) for text in column.names]
        return list(map(lists.__getitem__, column.codes.tolist()))
    return [split_items(value, separator) if type(value) is str else value for value in column]


def _field_items(field: str, values: Batch) -> Batch:
    return replace(values, names=[f"{field}={name}" for name in values.names])


def _reject_absent(rows: Rows, columns: list[Column | Batch], found: Batch, wanted: str) -> None:
    """An empty basket is good, unless it is empty because the paths lead nowhere."""
    for row in np.flatnonzero(found.lengths == 0).tolist():
        if all(isinstance(column, list) and _is_absent(column[row]) for column in columns):
            rows.reject_lacking(row, wanted)


def _is_absent(value: object) -> bool:
    if isinstance(value, list) and value:
        return all(element is ABSENT for element in value)
    return value is ABSENT


def _side_by_side(parts: list[Batch]) -> Batch:
    """For each row, the union of its baskets in all parts."""
    if len(parts) == 1:
        return parts[0]
    cells = len(parts) * len(parts[0])
    order = np.arange(cells).reshape(len(parts), -1).T.ravel()
    interleaved = Batch.join(parts).take(order)
    return replace(interleaved, offsets=interleaved.offsets[:: len(parts)].copy())
