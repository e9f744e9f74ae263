"""All that the dashboard knows. Some threads add to it while others read."""

import threading
import time

from driftset.client.recommender import Recommender
from driftset.dashboard.health import Health
from driftset.dashboard.history import Point, StreamHistory
from driftset.results.messages import Drift, Message, Mining, Snapshot

POINT_BYTES = 128 << 20
DRIFTS = 10_000
"""The streams share these, as they do the points' bytes."""
LEAST_DRIFTS, MAX_DRIFTS = 20, 1_000


class Board:
    def __init__(self, app: str) -> None:
        self.app = app
        self.lock = threading.Lock()
        """Guards `streams`, and all in it but the messages, which never change."""
        self.streams: dict[str, StreamHistory] = {}
        self.health = Health()
        self.recommender: Recommender | None = None

    def add(self, message: Message) -> None:
        point = Point.of(message) if isinstance(message, Snapshot) else None  # slow, so unlocked
        with self.lock:
            history = self.streams.get(message.stream)
            if history is None or history.epoch < message.epoch:
                history = self.streams[message.stream] = StreamHistory(message.epoch)
            if history.epoch > message.epoch:
                return
            most = max(LEAST_DRIFTS, min(MAX_DRIFTS, DRIFTS // len(self.streams)))
            match message:
                case Snapshot() if point:
                    history.snapshot = message
                    history.add_point(point, POINT_BYTES // len(self.streams))
                    if not self.health.replaying:
                        history.received = self.health.last_snapshot = time.monotonic()
                case Drift():
                    history.add_drift(message, most)
                case Mining():
                    history.add_mining(message, most)

    def forget(self, stream: str) -> None:
        """It has expired. Drifts without a snapshot are those of its next epoch, and stay."""
        with self.lock:
            if (history := self.streams.get(stream)) and history.snapshot:
                del self.streams[stream]

    def snapshot(self, stream: str | None) -> Snapshot | None:
        with self.lock:
            history = self.streams.get(stream) if stream is not None else None
            return history.snapshot if history else None
