"""What records and files are turned into."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from driftset.arrays import Int32s, Int64s, offsets_of
from driftset.baskets.assembly.keys import Keys
from driftset.baskets.columns import one_each
from driftset.batch import Batch
from driftset.clocks.ageing import InputClock
from driftset.clocks.votes import JUMP, sort_keys
from driftset.settings.views import View, prefix_of, view_of

DEFAULT_STREAM = "all"
ANY_STREAM = "\0"
"""Stands for the stream of a removed row, which only its id can tell."""

_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Decoded:
    """Basket `i` belongs to `streams[stream_codes[i]]`. Every stream listed has a basket."""

    baskets: Batch
    streams: list[str]
    stream_codes: Int32s
    rows: Int64s
    """Each basket's index among the records given."""
    rejected: list[tuple[int, str]]
    """The index of each record that is bad or has a bad event, and why."""
    events: Int64s
    """Each basket's index within its record, which is 0 without --each."""
    left_out: Int64s = field(default_factory=lambda: np.zeros(0, np.int64))
    """The index of each record that --where left out; with --each, once for each such event."""
    keys: Keys | None = None
    """If these are the rows of baskets, or their versions, and not yet the baskets themselves."""

    @classmethod
    def join(cls, parts: Sequence["Decoded"]) -> "Decoded":
        """What several readings of the same rows gave, in the order of those rows."""
        if len(parts) == 1:
            return parts[0]
        labels = Batch.join([one_each(part.streams, part.stream_codes) for part in parts])
        rows = np.concatenate([part.rows for part in parts])
        keys = [part.keys for part in parts if part.keys is not None]
        rejected = dict(reversed([reason for part in parts for reason in part.rejected]))
        return cls(
            join_baskets([part.baskets for part in parts]),
            list(labels.names),
            labels.codes,
            rows,
            sorted(rejected.items()),
            np.zeros_like(rows),
            reduce(np.intersect1d, (part.left_out for part in parts)),
            Keys.join(keys) if keys else None,
        ).take(rows.argsort(kind="stable"))

    def take(self, indices: Int64s) -> "Decoded":
        streams = one_each(self.streams, self.stream_codes[indices]).compact()
        return replace(
            self,
            baskets=self.baskets.take(indices),
            streams=list(streams.names),
            stream_codes=streams.codes,
            rows=self.rows[indices],
            events=self.events[indices],
            keys=self.keys and self.keys.take(indices),
        )

    def in_order_of_time(self, views: Sequence[View]) -> Iterator["Decoded"]:
        """In pieces. Baskets of the same time, or without one, go by their rows."""
        times = self.baskets.times
        keys = self.rows if times is None else self._sort_keys(times, views)
        order = np.lexsort([self.rows, keys])
        for start in range(0, len(order), _AT_ONCE):
            piece = self.take(order[start : start + _AT_ONCE])
            yield replace(piece, baskets=piece.baskets.compact())

    def _sort_keys(self, times: Int64s, views: Sequence[View]) -> Int64s:
        """A stray that would be sorted past its stream's end stays where it can be told as one."""
        if not any(view.timed for view in views):
            return times
        by_name, keys = {view.name: view for view in views}, times.copy()
        order = np.lexsort((self.rows, self.stream_codes))
        parts = np.split(order, np.bincount(self.stream_codes).cumsum()[:-1])
        for stream, own in zip(self.streams, parts, strict=True):
            if span := view_of(stream, by_name).span:
                judged = sort_keys(times[own], span)
                keys[own] = np.where(times[own] > judged.max() + JUMP * span, judged, times[own])
        return keys

    def input_times(self, clock: InputClock, now: int) -> Int64s | None:
        """The input's time at each row. A basket votes once, whatever its rows and views."""
        if (times := self.baskets.times) is None:
            return None
        votes = (np.diff(self.rows, prepend=-1) != 0) | (np.diff(self.events, prepend=-1) != 0)
        if self.keys:
            votes &= ~self.keys.removed
            if self.keys.baskets:
                votes &= np.diff(self.keys.baskets.codes, prepend=-1) != 0
        reached: Int64s = np.append(clock.time, clock.observe(times[votes], now))[votes.cumsum()]
        return reached

    def among(self, kept: Int64s, total: int) -> "Decoded":
        """The same, where row `i` was row `kept[i]` of `total`, and the others were left out."""
        rejected = [(int(kept[row]), reason) for row, reason in self.rejected]
        left_out = np.delete(np.arange(total), kept)
        return replace(self, rows=kept[self.rows], rejected=rejected, left_out=left_out)

    def by_record(self, records: Int64s) -> "Decoded":
        """The same, where row `i` was an event of record `records[i]`."""
        events = np.arange(len(records)) - records.searchsorted(records)
        sizes = np.bincount(records)
        reasons: dict[int, str] = {}
        for row, reason in self.rejected:
            place = f"event {events[row] + 1} of {sizes[records[row]]} (the good ones are taken): "
            reasons.setdefault(int(records[row]), place * int(sizes[records[row]] > 1) + reason)
        rows, left_out, rejected = records[self.rows], records[self.left_out], [*reasons.items()]
        return replace(
            self, rows=rows, rejected=rejected, events=events[self.rows], left_out=left_out
        )

    def by_stream(self) -> Iterator[tuple[str, Batch]]:
        return by_stream(self.baskets, self.streams, self.stream_codes)


def by_stream(
    baskets: Batch, streams: Sequence[str], stream_codes: Int32s
) -> Iterator[tuple[str, Batch]]:
    """Each stream that has baskets here, with those baskets in their order."""
    if len(streams) == 1 and len(baskets):
        yield streams[0], baskets
        return
    narrow = stream_codes.astype(np.min_scalar_type(len(streams)))  # for a radix sort
    ordered = baskets.take(narrow.argsort(kind="stable"))
    bounds = offsets_of(np.bincount(stream_codes, minlength=len(streams))).tolist()
    for stream, start, end in zip(streams, bounds, bounds[1:], strict=False):
        if start < end:
            yield stream, ordered.slice(start, end).compact()


def join_views(views: Mapping[str, Decoded]) -> Decoded:
    """The baskets of all views, with each view's name before those of its streams."""
    parts = []
    for view, part in views.items():
        streams = [prefix_of(view) + stream for stream in part.streams]
        rejected = [(row, f"view {view}: {why}" if view else why) for row, why in part.rejected]
        parts.append(replace(part, streams=streams, rejected=rejected))
    return Decoded.join(parts)


def join_baskets(batches: Sequence[Batch]) -> Batch:
    """Those of views without a target get a column of targets too, if others have one."""
    if any(batch.targets is not None for batch in batches):
        batches = [
            replace(b, targets=np.zeros(len(b), np.bool_)) if b.targets is None else b
            for b in batches
        ]
    return Batch.join(batches)


def of_view(view: View, baskets: Batch) -> Batch:
    """The baskets without the column of targets, if that is only there for another view."""
    return replace(baskets, targets=None) if view.name and not view.input.target else baskets


def is_any_stream(stream: str) -> bool:
    return stream.rpartition("/")[2] == ANY_STREAM
