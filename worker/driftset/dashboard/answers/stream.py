"""One stream's figures, chart and drifts."""

from bisect import bisect_left
from itertools import chain, islice

from driftset.dashboard.answers.drifts import drifts, opened
from driftset.dashboard.answers.overview import stream_row
from driftset.dashboard.answers.query import Json, Query
from driftset.dashboard.history import BASELINE, StreamHistory
from driftset.results.itemsets import Items
from driftset.results.messages import Snapshot

_DEFAULT_LINES = 4
_CHARTABLE_CHANGES = 10


def stream(history: StreamHistory, snapshot: Snapshot, query: Query) -> Json:
    drift = opened(history, query.drift)
    lines = _default_lines(history, snapshot, drift) if query.lines is None else query.lines
    points = history.points
    return {
        "summary": stream_row(history, snapshot),
        "epoch": history.epoch,
        "window": {
            "itemsets": len(snapshot.itemsets),
            "min_count": snapshot.min_count,
            "max_count": next(iter(snapshot.itemsets.counts.values()), 0),
            "limited": snapshot.limited,
            "target_count": snapshot.target_count,
        },
        "drifts": drifts(history).rows,
        "opened": drift,
        "has_baseline": BASELINE in history.searches,
        "points": [
            {"position": p.position, "time": p.time, "rate": p.rate, "floor": p.floor}
            for p in points
        ],
        "lines": [{"items": i, "supports": [p.support(i) for p in points]} for i in lines],
    }


def _default_lines(history: StreamHistory, snapshot: Snapshot, drift: Json | None) -> list[Items]:
    """What moved in the open drift, if it was frequent around then, and the most frequent."""
    moved: list[Items] = []
    if drift and (row := drift.get("row")):
        causes = [cause for search in drift["searches"] for cause in search.mining.causes]
        start = bisect_left(history.points, row.began, key=lambda point: point.position)
        points = history.points[max(0, start - 1) :]
        for items in dict.fromkeys(c.items for c in causes + drift["changes"][:_CHARTABLE_CHANGES]):
            if items and any(point.support(items) for point in points):
                moved.append(items)
    top = islice(snapshot.itemsets.counts, _DEFAULT_LINES)
    return list(dict.fromkeys(chain(moved[: _DEFAULT_LINES - 1], top)))[:_DEFAULT_LINES]
