"""From columns to baskets: what topics and all kinds of file share."""

import time
from dataclasses import replace

import numpy as np

from driftset.arrays import Int64s
from driftset.baskets import times as clock
from driftset.baskets.advice import Adviser
from driftset.baskets.columns import (
    Rejected,
    Rows,
    encode,
    labels,
    one_each,
    recovering,
    reject_holders,
)
from driftset.baskets.conditions import meet_all, meet_any
from driftset.baskets.decoded import DEFAULT_STREAM, Decoded
from driftset.baskets.items import ItemReader, side_by_side
from driftset.baskets.limits import MAX_STREAM_CHARS, limit_baskets
from driftset.batch import MILLISECOND, Batch, distinct_values
from driftset.settings.input import InputSettings


class BasketBuilder:
    def __init__(self, settings: InputSettings, *, timed: bool) -> None:
        self.settings = settings
        self.timed = timed
        self.time_format = settings.time_format
        self._where, self._targets = settings.filters, settings.targets
        self.adviser = Adviser(settings)
        self._items = ItemReader(settings, self.adviser)

    def build(self, rows: Rows, timestamps: Int64s | None = None) -> Decoded:
        """A basket for each row that is good and meets --where. The rows stay as they are."""
        total = rows.size
        rows, kept = self.select(rows)
        baskets = self.items(rows)
        self.adviser.see_baskets(baskets)
        streams = self.streams(rows) if self.settings.stream else None
        times = None
        if self.settings.time:
            times = self.times(self.time_texts(rows), rows.rejected)
        elif timestamps is not None:
            times = self._kafka_times(timestamps[kept], rows.rejected)
        decoded = self.finish(replace(baskets, times=times), streams, rows.rejected)
        return decoded if len(kept) == total else decoded.among(kept, total)

    def select(self, rows: Rows) -> tuple[Rows, Int64s]:
        """The rows that meet --where or are already known to be bad, and their indices."""
        rows = self._items.split(replace(rows, rejected=dict(rows.rejected)))
        for path in self.adviser.untried_conditions:
            self.adviser.see(path, encode(rows.column(path), {}))
        wanted = meet_all(self._where, rows)
        wanted[list(rows.rejected)] = True
        kept = np.flatnonzero(wanted)
        return rows if len(kept) == rows.size else rows.take(kept), kept

    def items(self, rows: Rows) -> Batch:
        """Each row's items, and with --target whether it meets one."""
        targets = meet_any(self._targets, rows) if self._targets else None
        return replace(self._items.read(rows), targets=targets)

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
        texts = [" ".join(row).strip() for row in side_by_side(parts)]
        return one_each(*distinct_values(texts))

    def times(self, texts: Batch, rejected: Rejected) -> Int64s:
        if (distinct := clock.parse_by_hour(texts.names, self.time_format)) is not None:
            return distinct[texts.codes]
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
