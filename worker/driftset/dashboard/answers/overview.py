"""All streams side by side, and the latest drifts among them."""

import time
from collections import Counter
from dataclasses import dataclass, fields
from datetime import datetime

from driftset.dashboard.answers.drifts import DriftRow, by_urgency
from driftset.dashboard.answers.query import Json, Query
from driftset.dashboard.answers.table import Table
from driftset.dashboard.history import StreamHistory
from driftset.results.itemsets import Items
from driftset.results.messages import Snapshot

LATEST_DRIFTS = 10


@dataclass(slots=True)
class StreamRow:
    stream: str
    baskets: int
    position: int
    time: datetime | None
    age: int | None
    """Seconds since its last snapshot came. None if that was before the dashboard started."""
    rate: float | None
    drifts: int
    open: int
    last_drift_time: datetime | None
    last_drift_position: int | None
    last_drift_items: Items | None


def stream_row(history: StreamHistory, snapshot: Snapshot) -> StreamRow:
    age = None if history.received is None else int(time.monotonic() - history.received)
    window = snapshot.stream, snapshot.baskets, snapshot.position, snapshot.time
    counts = history.drift_count, sum(e.state == "open" for e in history.episodes.values())
    row = StreamRow(*window, age, history.points[-1].rate, *counts, None, None, None)
    if history.episodes:
        last = DriftRow.of(max(history.episodes.values(), key=lambda e: e.event.change_position))
        row.last_drift_time, row.last_drift_position = last.began_time, last.began
        row.last_drift_items = last.items
    return row


def streams(histories: dict[str, StreamHistory], query: Query) -> Table:
    """Those with open incidents first, then the largest."""
    rows = [stream_row(h, h.snapshot) for h in _chosen(histories, query) if h.snapshot]
    rows.sort(key=lambda row: (not row.open, -row.baskets, row.stream))
    return Table(tuple(field.name for field in fields(StreamRow)), rows)


def overview(histories: dict[str, StreamHistory], query: Query) -> Json:
    episodes = [e for history in _chosen(histories, query) for e in history.episodes.values()]
    latest = by_urgency(episodes)[:LATEST_DRIFTS]
    # With views, every stream's name starts with that of its view.
    in_views = all("/" in name for name in histories)
    views = Counter(name.partition("/")[0] for name in histories) if in_views else {}
    return {"views": sorted(views.items()), "drifts": list(map(DriftRow.of, latest))}


def _chosen(histories: dict[str, StreamHistory], query: Query) -> list[StreamHistory]:
    prefix = "" if query.view is None else f"{query.view}/"
    names = [name for name in histories if name.startswith(prefix)]
    return [histories[name] for name in query.matching(names, lambda name: [name])]
