"""Publishes baskets so that each stream keeps its order."""

import time
from collections.abc import Sequence

from driftset.kafka.names import partition_of
from driftset.kafka.publisher import Publisher

TICK = 0.02
"""Under a rate, the seconds' worth of records that go out together."""


class Feeder:
    """A record's key names its stream. A stream goes to one partition, as do all without a key."""

    def __init__(
        self, publisher: Publisher, topic: str, partitions: int, rate: float | None = None
    ) -> None:
        self._publisher = publisher
        self._topic = topic
        self._partitions = partitions
        self._rate = rate
        self._due = 0.0
        self.sent = 0

    def send(self, records: Sequence[tuple[bytes | None, bytes]]) -> None:
        if self._rate is None:
            self._send_now(records)
            return
        step = max(1, int(self._rate * TICK))
        for start in range(0, len(records), step):
            burst = records[start : start + step]
            # Time lost to a stall is not made up for with a flood.
            now = time.monotonic()
            self._due = max(self._due, now - 5 * TICK) if self.sent else now
            time.sleep(max(0, self._due - now))
            self._due += len(burst) / self._rate
            self._send_now(burst)

    def _send_now(self, records: Sequence[tuple[bytes | None, bytes]]) -> None:
        keys = {key for key, _ in records}
        homes = {key: partition_of((key or b"").decode(), self._partitions) for key in keys}
        for key, value in records:
            self._publisher.send(self._topic, value, key, homes[key])
        self.sent += len(records)
        self._publisher.check()
