"""Keeps one partition of the snapshot topic down to each stream's latest whole snapshot."""

from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress

from driftset.errors import InputError
from driftset.kafka.publisher import Publisher
from driftset.results import wire
from driftset.results.messages import Snapshot
from driftset.streaming import codec
from driftset.streaming.process import metrics


class SnapshotLog:
    """Only what is older than a confirmed snapshot is deleted, so the newest whole one always
    stays, even while a worker that has lost the partition still writes to it.
    """

    def __init__(self, publisher: Publisher, topic: str, partition: int) -> None:
        self._publisher = publisher
        self._topic = topic
        self._partition = partition
        self._latest: dict[str, tuple[int, int]] = {}
        self._parts: defaultdict[str, set[tuple[int, int, int]]] = defaultdict(set)
        self.untidy: set[str] = set()

    def send(self, snapshot: Snapshot) -> None:
        stream, rank = snapshot.stream, (snapshot.epoch, snapshot.position)
        if self._latest.get(stream) == rank:
            return
        for part, value in enumerate(wire.encode_parts(snapshot, codec.MAX_RECORD_BYTES)):
            key = wire.record_key(snapshot, part)
            self._publisher.send(self._topic, value, key, self._partition)
            self._parts[stream].add((*rank, part))
        self._latest[stream] = rank
        self.untidy.add(stream)
        metrics.snapshot_published(snapshot)

    def adopt(self, keys: Iterable[bytes]) -> None:
        """Take charge of what earlier owners left behind."""
        for key in keys:
            with suppress(InputError):
                stream, epoch, position, part = wire.parse_snapshot_key(key)
                self._parts[stream].add((epoch, position, part))
                self.untidy.add(stream)

    def expire(self, streams: list[str]) -> None:
        self.untidy.update(streams)
        metrics.forget_streams(streams)

    def tidy(self, live: Container[str], epoch: int) -> None:
        """Delete what is superseded, and what earlier epochs left of streams that are gone.

        All that was sent must be confirmed first.
        """
        for stream in self.untidy:
            if stream in live:
                newest = self._latest.get(stream, (0, 0))
            else:
                newest = (epoch, 0)
                self._latest.pop(stream, None)
            stale = {part for part in self._parts[stream] if part[:2] < newest}
            for part in sorted(stale):
                key = wire.snapshot_key(stream, *part)
                self._publisher.send(self._topic, None, key, self._partition)
            self._parts[stream] -= stale
            if not self._parts[stream]:
                del self._parts[stream]
        self.untidy.clear()
