"""From columns to baskets: what topics and all kinds of file share."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from driftset.arrays import Int64s
from driftset.baskets import times as clock
from driftset.baskets.advice import Adviser
from driftset.baskets.assembly.keys import NO_KEY, Keys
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
from driftset.baskets.decoded import ANY_STREAM, DEFAULT_STREAM, Decoded, is_any_stream
from driftset.baskets.items import ItemReader, side_by_side
from driftset.baskets.limits import MAX_STREAM_CHARS, limit_baskets
from driftset.baskets.records.envelope import reject_unavailable, with_dates
from driftset.batch import MILLISECOND, Batch, distinct_values
from driftset.settings.input import InputSettings
from driftset.settings.views import View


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
        taken, kept = self.select(rows)
        decoded = self._build(taken, None if timestamps is None else timestamps[kept])
        if len(kept) == rows.size:
            return decoded
        decoded = decoded.among(kept, rows.size)
        if not self.settings.has_ids:
            return decoded
        others = decoded.left_out
        removals = self._removals(rows.take(others), decoded.baskets).among(others, rows.size)
        filtered = others if rows.deleted is None else others[~rows.deleted[others]]
        return replace(Decoded.join([decoded, removals]), left_out=filtered)

    def _build(self, rows: Rows, timestamps: Int64s | None) -> Decoded:
        settings = self.settings
        baskets = rows.once(("items", settings.target), self.items)
        if not settings.basket:
            self.adviser.see_baskets(baskets)
        if settings.is_debezium:
            reject_unavailable(baskets, rows.rejected)
        streams = rows.once(("streams", settings.stream), self.streams) if settings.stream else None
        times = None
        if settings.time:
            times = rows.once("times", lambda own: self.times(self.time_texts(own), own.rejected))
        elif timestamps is not None:
            times = self._kafka_times(timestamps, rows.rejected)
        keys = rows.once("keys", self._keys) if settings.assembles else None
        return self.finish(replace(baskets, times=times), streams, rows.rejected, keys)

    def _keys(self, rows: Rows) -> Keys:
        ids = _key(rows, self.settings.id_paths, "--id")
        return Keys(
            _key(rows, self.settings.basket, "--basket"), ids, np.zeros(rows.size, np.bool_)
        )

    def _removals(self, rows: Rows, like: Batch) -> Decoded:
        """Rows that are deleted or fail --where, and so take back their earlier versions."""
        settings, none = self.settings, np.zeros(rows.size, np.int32)
        ids = _key(rows, settings.id_paths, "--id")
        streams = one_each([ANY_STREAM], none)
        if settings.stream and not settings.ids_span_streams:
            streams = self.streams(replace(rows, rejected={}), required=False)
            names = [name[:MAX_STREAM_CHARS] or ANY_STREAM for name in streams.names]
            streams = replace(streams, names=names)
        times = None if like.times is None else none.astype(np.int64)
        empty = Batch([], none[:0], np.zeros(rows.size + 1, np.int64), times)
        baskets = one_each([NO_KEY], none) if settings.basket else None
        keys = Keys(baskets, ids, np.ones(rows.size, np.bool_))
        decoded = self.finish(empty, streams, rows.rejected, keys)
        # A row that the user's filter leaves out need not have an id.
        deleted = none if rows.deleted is None else rows.deleted
        return replace(decoded, rejected=[bad for bad in decoded.rejected if deleted[bad[0]]])

    def select(self, rows: Rows) -> tuple[Rows, Int64s]:
        """The rows that meet --where or are already known to be bad, and their indices."""
        known_bad = list(rows.rejected)
        self.adviser.bad_rows = len(known_bad)
        rows = self._items.split(replace(rows, rejected=dict(rows.rejected)))
        for path in self.adviser.untried_conditions:
            self.adviser.see(path, encode(rows.column(path), {}))
        wanted = meet_all(self._where, rows)
        wanted[list(rows.rejected)] = True
        if rows.deleted is not None:
            wanted &= ~rows.deleted
            wanted[known_bad] = True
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
        for code in (n for n, name in enumerate(streams.names) if is_any_stream(name)):
            faults[code] = "a stream's name cannot be a null character"
        reject_holders(streams, faults, rows.rejected)
        return streams

    def time_texts(self, rows: Rows, *, required: bool = True) -> Batch:
        """Each row's time as it is written. A date and a time of day may stand apart."""
        parts = [
            labels(rows, path, "--time", required=required) for path in self.settings.time_paths
        ]
        if len(parts) == 1:
            may_be_days = self.settings.is_debezium and self.settings.time_format == "auto"
            return with_dates(parts[0]) if may_be_days else parts[0]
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

    def finish(
        self, baskets: Batch, streams: Batch | None, rejected: Rejected, keys: Keys | None = None
    ) -> Decoded:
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
            keys = keys and keys.take(rows)
        streams = streams.compact()
        bad, events = sorted(rejected.items()), np.zeros_like(rows)
        return Decoded(baskets, list(streams.names), streams.codes, rows, bad, events, keys=keys)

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


def builders_for(
    kind: type[BasketBuilder], settings: InputSettings, timed: bool, views: Sequence[View]
) -> dict[str, BasketBuilder]:
    """One for each view, by its name."""
    builders = {view.name: kind(view.input, timed=view.timed) for view in views}
    return builders or {"": kind(settings, timed=timed)}


def _key(rows: Rows, paths: Sequence[str], option: str) -> Batch | None:
    """For each row, its values under these paths as one name."""
    parts = [labels(rows, path, option) for path in paths]
    if len(parts) < 2:
        return parts[0] if parts else None
    return one_each(*distinct_values(list(map("\0".join, side_by_side(parts)))))
