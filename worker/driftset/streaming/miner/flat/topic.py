"""Keeps one partition of a flat topic equal to what its streams' windows give.

Keys never change, so a worker that has lost the partition without knowing it can overwrite newer
rows. The topic is therefore the only state. Its owner reads it at the start, and counts what it
writes. If the partition ends anywhere else, the owner reads what was added, and puts it right.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Protocol

from confluent_kafka import Message

from driftset.errors import InputError
from driftset.kafka.publisher import Publisher
from driftset.mining.miner import Miner
from driftset.results.messages import Snapshot
from driftset.results.wire import parse_row_key, row_key
from driftset.streaming.topics.scan import place_of

_READ_AT_ONCE = 20_000


class Rows(Protocol):
    """What the topic holds of one stream. A value of None is a tombstone."""

    def names(self) -> Iterator[str]: ...

    def found(self, records: dict[str, bytes | None]) -> None:
        """Take note of records that were read from the topic."""

    def update(self, snapshot: Snapshot, miner: Miner) -> Iterator[tuple[str, bytes | None]]:
        """The records that bring the topic up to date. They count as written."""


class FlatTopic:
    def __init__(
        self,
        publisher: Publisher,
        partition: int,
        on_progress: Callable[[], None],
        topic: str,
        new_rows: Callable[[], Rows],
        *,
        wanted: bool,
    ) -> None:
        """A topic that is not `wanted` any more is emptied."""
        self.topic, self.partition, self.wanted = topic, partition, wanted
        self._publisher = publisher
        self._on_progress = on_progress
        self._streams: defaultdict[str, Rows] = defaultdict(new_rows)
        self._read = 0  # the offset up to which the topic's records are known
        self._written = 0  # records since then
        self._disturbed = True
        self.unsettled: set[str] = set()
        """Streams whose rows were read from the topic. Whoever sends them again clears this."""

    def send(self, snapshot: Snapshot, miner: Miner) -> None:
        if self.wanted:
            self._write(snapshot.stream, self._streams[snapshot.stream].update(snapshot, miner))

    def keep_only(self, live: Container[str]) -> None:
        """Delete the rows of all other streams."""
        for stream in [name for name in self._streams if not (self.wanted and name in live)]:
            self._write(stream, ((name, None) for name in self._streams.pop(stream).names()))

    def check(self, end: int, read: Callable[[int], Iterator[Message]]) -> None:
        """Compare with the partition's end, once all that was sent is confirmed.

        Others' records are read only at the second check that sees them. By then a worker that
        woke from a pause knows that it is no owner, and does not undo the new owner's work.
        """
        expected = self._read + self._written
        if end != expected and not self._disturbed:
            self._disturbed = True
            return
        if end < expected:  # the topic was recreated, or has lost records
            self.unsettled.update(self._streams)
            self._streams.clear()
            self._read = self._written = 0
        records = read(self._read) if end != expected else iter(())
        while portion := list(islice(records, _READ_AT_ONCE)):
            self._take_note(portion)
            end = max(end, place_of(portion[-1])[2] + 1)
        self._read, self._written, self._disturbed = end, 0, False

    def _take_note(self, records: list[Message]) -> None:
        found: defaultdict[str, dict[str, bytes | None]] = defaultdict(dict)
        for record in records:
            with suppress(InputError):
                stream, name = parse_row_key(record.key() or b"")
                found[stream][name] = record.value()
        for stream, values in found.items():
            self._streams[stream].found(values)
        self.unsettled.update(found)
        self._on_progress()

    def _write(self, stream: str, records: Iterable[tuple[str, bytes | None]]) -> None:
        for name, value in records:
            self._publisher.send(self.topic, value, row_key(stream, name), self.partition)
            self._written += 1
        self._on_progress()
