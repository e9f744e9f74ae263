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

    To a consumer that knows no revisions, the tombstone of a position's revision 0 ends that
    position. So it is written once the position is superseded: never before, and never left out.
    """

    def __init__(self, publisher: Publisher, topic: str, partition: int) -> None:
        self._publisher = publisher
        self._topic = topic
        self._partition = partition
        self._latest: dict[str, tuple[int, int, int]] = {}
        self._parts: defaultdict[str, set[wire.SnapshotKey]] = defaultdict(set)
        self.untidy: set[str] = set()

    def send(self, snapshot: Snapshot) -> int:
        """Give the bytes sent."""
        stream = snapshot.stream
        if self._latest.get(stream) == snapshot.version:
            return 0
        values = wire.encode_parts(snapshot, codec.MAX_RECORD_BYTES)
        for part, value in enumerate(values):
            key = wire.SnapshotKey.of(snapshot, part)
            self._publisher.send(self._topic, value, bytes(key), self._partition)
            self._note(key)
        self._latest[stream] = snapshot.version
        metrics.snapshot_published(snapshot)
        return sum(map(len, values))

    def adopt(self, keys: Iterable[bytes]) -> None:
        """Take charge of what earlier owners left behind."""
        for key in keys:
            with suppress(InputError):
                self._note(wire.SnapshotKey.parse(key))

    def _note(self, key: wire.SnapshotKey) -> None:
        self._parts[key.stream] |= {key, key._replace(part=0, revision=0)}
        self.untidy.add(key.stream)

    def expire(self, streams: list[str]) -> None:
        self.untidy.update(streams)
        metrics.forget_streams(streams)

    def tidy(self, live: Container[str], epoch: int) -> None:
        """Delete what is superseded, and what earlier epochs left of streams that are gone.

        All that was sent must be confirmed first.
        """
        for stream in self.untidy:
            if stream in live:
                newest = self._latest.get(stream, (0, 0, 0))
            else:
                newest = (epoch, 0, 0)
                self._latest.pop(stream, None)
            stale = {
                key
                for key in self._parts[stream]
                if key.version < newest and key.version != (*newest[:2], 0)
            }
            for key in sorted(stale):
                self._publisher.send(self._topic, None, bytes(key), self._partition)
            self._parts[stream] -= stale
            if not self._parts[stream]:
                del self._parts[stream]
        self.untidy.clear()
