"""What records and files are turned into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from driftset.arrays import Int32s, Int64s, offsets_of
from driftset.batch import Batch

DEFAULT_STREAM = "all"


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
    ordered = baskets.take(np.argsort(stream_codes, kind="stable"))
    bounds = offsets_of(np.bincount(stream_codes, minlength=len(streams))).tolist()
    for stream, start, end in zip(streams, bounds, bounds[1:], strict=False):
        if start < end:
            yield stream, ordered.slice(start, end).compact()
