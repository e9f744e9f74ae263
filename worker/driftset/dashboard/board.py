"""What the dashboard remembers of each stream, within a fixed amount of memory."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

from driftset.results.index import CountIndex
from driftset.results.itemsets import Items
from driftset.results.messages import Drift, Message, Mining, Snapshot
from driftset.results.rules import Rules

MAX_POINTS = 240
CHARTED_ITEMSETS = 10_000
"""A point of the chart knows this many of its snapshot's most frequent itemsets."""
HISTORY_BYTES = 128 << 20
MAX_DRIFTS = 30
MINED_ROWS = 8

_LEAST_POINTS = 4


@dataclass(frozen=True, slots=True)
class Point:
    position: int
    time: datetime | None
    baskets: int
    floor: float
    """The support below which `counts` may know nothing."""
    counts: CountIndex

    def support(self, items: Items) -> float | None:
        count = self.counts.count(items)
        return None if count is None else count / self.baskets


@dataclass(frozen=True, slots=True)
class Findings:
    """The head of a mining result."""

    mining: Mining
    total: int


@dataclass
class StreamHistory:
    epoch: int
    snapshot: Snapshot | None = None
    points: list[Point] = field(default_factory=list)
    drifts: dict[str, Drift] = field(default_factory=dict)
    drift_count: int = 0
    findings: dict[str | None, Findings] = field(default_factory=dict)
    """By the id of the drift that they explain."""

    def add_snapshot(self, snapshot: Snapshot, budget: int) -> None:
        self.snapshot = snapshot
        head = dict(islice(snapshot.itemsets.counts.items(), CHARTED_ITEMSETS))
        least = min(head.values()) if len(head) < len(snapshot.itemsets) else snapshot.min_count
        floor = least / max(least, snapshot.baskets, 1)
        counts, points = CountIndex(head), self.points
        if points and points[-1].position == snapshot.position:  # a later revision takes its place
            points.pop()
        points.append(Point(snapshot.position, snapshot.time, snapshot.baskets, floor, counts))
        most = max(_LEAST_POINTS, min(MAX_POINTS, budget // counts.nbytes))
        while len(points) > most:
            # Dropping the point that leaves the least gap keeps the whole span, evenly.
            gaps = [b.position - a.position for a, b in zip(points, points[2:], strict=False)]
            del points[1 + gaps.index(min(gaps))]

    def add_drift(self, drift: Drift) -> None:
        self.drift_count += 1
        self.drifts[drift.id] = drift
        if len(self.drifts) > MAX_DRIFTS:
            del self.drifts[next(iter(self.drifts))]

    def add_mining(self, mining: Mining) -> None:
        head = replace(mining, itemsets=mining.itemsets[:MINED_ROWS], rules=Rules())
        self.findings.pop(mining.drift_id, None)
        self.findings[mining.drift_id] = Findings(head, len(mining.itemsets))
        if len(self.findings) > MAX_DRIFTS + 1:
            del self.findings[next(iter(self.findings))]


class Board:
    """One thread adds to it while another reads; they hold `lock` to do so."""

    def __init__(self, app: str) -> None:
        self.app = app
        self.lock = threading.Lock()
        self.streams: dict[str, StreamHistory] = {}
        self.problem: str | None = None
        """Why the board is not being kept current."""

    def add(self, message: Message) -> None:
        with self.lock:
            history = self.streams.get(message.stream)
            if history is None or history.epoch < message.epoch:
                history = self.streams[message.stream] = StreamHistory(message.epoch)
            if history.epoch > message.epoch:
                return
            match message:
                case Snapshot():
                    history.add_snapshot(message, HISTORY_BYTES // len(self.streams))
                case Drift():
                    history.add_drift(message)
                case Mining():
                    history.add_mining(message)

    def keep_only(self, streams: Iterable[str]) -> None:
        """Forget the streams that have expired."""
        with self.lock:
            for name in self.streams.keys() - streams:
                if self.streams[name].snapshot:
                    del self.streams[name]
