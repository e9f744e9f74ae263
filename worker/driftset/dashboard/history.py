"""What the dashboard remembers of one stream, within a fixed amount of memory."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Literal, Self

from driftset.results.index import CountIndex
from driftset.results.itemsets import Items
from driftset.results.messages import Drift, Mining, Snapshot, Trigger
from driftset.results.rules import Rules

LEAST_POINTS, MAX_POINTS = 4, 240
CHARTED_ITEMSETS = 10_000
"""A point of the chart knows this many of its snapshot's most frequent itemsets."""
_CACHED_BITS = 2**20  # for each point, however many items are charted in turn
MINED_ROWS = 25
BASELINE = "baseline"
"""Stands for a drift's id in the search of the first full window."""


@dataclass(frozen=True, slots=True)
class Point:
    position: int
    time: datetime | None
    baskets: int
    rate: float | None
    floor: float
    """The support below which `counts` may know nothing."""
    counts: CountIndex

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        head = dict(islice(snapshot.itemsets.counts.items(), CHARTED_ITEMSETS))
        least = min(head.values()) if len(head) < len(snapshot.itemsets) else snapshot.min_count
        baskets, met = snapshot.baskets, snapshot.target_count
        rate = met / baskets if met is not None and baskets else None
        floor = least / max(least, baskets, 1)
        counts = CountIndex(head, _CACHED_BITS)
        return cls(snapshot.position, snapshot.time, baskets, rate, floor, counts)

    def support(self, items: Items) -> float | None:
        count = self.counts.count(items)
        return None if count is None else count / self.baskets


@dataclass(frozen=True, slots=True)
class Search:
    """The head of a mining result that had `total` itemsets."""

    mining: Mining
    total: int


@dataclass(slots=True)
class Episode:
    """A drift event, with the event that resolved it."""

    event: Drift
    ending: Drift | None = None

    @property
    def state(self) -> Literal["open", "resolved", "change"]:
        """Only a rise in the target's rate is an incident. Other changes may last for good."""
        if self.ending:
            return "resolved"
        rose = any((c.rate_after or 0) > (c.rate_before or 0) for c in self.event.changes[:1])
        return "open" if rose else "change"


@dataclass
class StreamHistory:
    epoch: int
    snapshot: Snapshot | None = None
    received: float | None = None
    """When the snapshot came, by the monotonic clock. None for one from before the start."""
    points: list[Point] = field(default_factory=list)
    episodes: dict[str, Episode] = field(default_factory=dict)
    drift_count: int = 0
    searches: dict[str, dict[Trigger, Search]] = field(default_factory=dict)
    """By the id of the drift that they explain."""

    def add_point(self, point: Point, budget: int) -> None:
        points = self.points
        if points and points[-1].position == point.position:  # a later revision takes its place
            points.pop()
        points.append(point)
        most = max(LEAST_POINTS, min(MAX_POINTS, budget // point.counts.nbytes))
        while len(points) > most:
            # Dropping the point that leaves the least gap keeps the whole span, evenly.
            gaps = [b.position - a.position for a, b in zip(points, points[2:], strict=False)]
            del points[1 + gaps.index(min(gaps))]

    def add_drift(self, drift: Drift, most: int) -> None:
        if drift.resolves:
            if episode := self.episodes.get(drift.resolves):
                episode.ending = drift
            return
        self.drift_count += 1
        self.episodes[drift.id] = Episode(drift)
        while len(self.episodes) > most:
            del self.episodes[next(iter(self.episodes))]

    def add_mining(self, mining: Mining, most: int) -> None:
        """It may come before its drift event, which is on another topic."""
        head = replace(mining, itemsets=mining.itemsets[:MINED_ROWS], rules=Rules())
        searches = self.searches.setdefault(mining.drift_id or BASELINE, {})
        searches[mining.trigger] = Search(head, len(mining.itemsets))
        while len(self.searches) > 2 * most:  # resolving events have searches too
            del self.searches[next(key for key in self.searches if key != BASELINE)]
