"""How far the input has been read, as all readers record it in the control topic."""

import logging
import time
from collections.abc import Iterator, Mapping

from confluent_kafka import Consumer, TopicPartition

from driftset.batch import State
from driftset.clocks.ageing import NEVER
from driftset.kafka.names import TopicNames
from driftset.settings.connection import ConnectionSettings
from driftset.streaming import codec
from driftset.streaming.topics.control import Control
from driftset.streaming.topics.offsets import PartitionLookup, Source
from driftset.streaming.topics.scan import open_consumer

HEARTBEAT = 1  # seconds after which a reader that has work repeats its frontiers

log = logging.getLogger(__name__)


class Cursor:
    """Each reader writes all that it knows under one key, and the highest offset counts.

    Every offset ever written is true, so a stale record can only make records be read again.
    """

    def __init__(self, connection: ConnectionSettings, control: Control) -> None:
        self.offsets: dict[Source, int] = {}
        """For each input partition, the offset below which all is in packs or dead letters."""
        self._connection = connection
        self._control = control
        self._consumer: Consumer | None = None
        self._last: dict[Source, int] = {}  # the record that compaction will leave
        self._frontiers: Mapping[Source, int] | None = None
        self._reported_at = 0.0
        records = control.refresh()
        self._epoch = control.origin.epoch
        self._key, self._frontier_key = f"cursor/{self._epoch}", f"frontiers/{self._epoch}"
        self.shared = any(key == self._frontier_key for key, _ in records)
        """Whether there have ever been several readers, so that miners may hold baskets back."""
        for key, value in records:
            if key == self._key:
                self._add(_parsed(codec.decode(value)))

    def follow(self) -> Iterator[dict[Source, int]]:
        """Take in what the other readers have written since, and give their frontiers."""
        if self._consumer is None:
            topic = TopicNames(self._connection.app).control
            self._consumer = open_consumer(self._connection, offset_reset="earliest")
            self._consumer.assign([TopicPartition(topic, 0, self._control.next_offset)])
        for record in self._consumer.consume(1_000, 0):
            if not record.error() and (value := record.value()):
                if record.key() == self._key.encode():
                    self._add(_parsed(codec.decode(value)))
                elif record.key() == self._frontier_key.encode():
                    yield _parsed(codec.decode(value))

    def starts(
        self, sources: list[Source], reached: Mapping[Source, int], latest: bool
    ) -> dict[Source, int]:
        """Where to go on in each of these partitions, for a reader that has `reached` so far."""
        lookup, known = PartitionLookup(self._connection), self._with(reached)
        if latest and not known:
            ends = _stored(dict(zip(sources, lookup.ends(sources), strict=True)))
            known = _parsed(self._control.first_of(f"start/{self._epoch}/", ends))
        vanished = {source.topic for source in known.keys() - sources}
        for topic in sorted(vanished & {source.topic for source in sources}):
            log.warning("%s was deleted and created again: reading it from its start", topic)
        # All of a partition that appeared in a known topic is due, whatever is left of it.
        read_before = {source.topic for source in known}
        return {
            source: known.get(source, 0 if source.topic in read_before else first)
            for source, first in zip(sources, lookup.starts(sources), strict=True)
        }

    def save(
        self,
        sources: list[Source],
        reached: Mapping[Source, int],
        frontiers: Mapping[Source, int] | None,
    ) -> None:
        """Record a reader's offsets and, if there are other readers, its partitions' next turns."""
        # A topic that was taken off the list keeps its place, in case it comes back.
        topics, current = {source.topic for source in sources}, set(sources)
        self.offsets = {
            s: at for s, at in self._with(reached).items() if s in current or s.topic not in topics
        }
        if moved := self.offsets != self._last:
            self._control.write(self._key, _stored(self.offsets))
            self._last = dict(self.offsets)
        has_work = max((frontiers or {}).values(), default=NEVER) > NEVER
        overdue = has_work and time.monotonic() > self._reported_at + HEARTBEAT
        if frontiers is not None and (moved or overdue or frontiers != self._frontiers):
            self._control.write(self._frontier_key, _stored(frontiers))
            self._frontiers, self._reported_at, self.shared = frontiers, time.monotonic(), True

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close()

    def _with(self, offsets: Mapping[Source, int]) -> dict[Source, int]:
        return self.offsets | {s: max(at, self.offsets.get(s, 0)) for s, at in offsets.items()}

    def _add(self, record: dict[Source, int]) -> None:
        """A record also says which id each of its topics has now."""
        ids = {source.topic: source.topic_id for source in record}
        self.offsets = {
            s: at
            for s, at in self._with(record).items()
            if ids.get(s.topic, s.topic_id) == s.topic_id
        }
        self._last = record


def _stored(values: Mapping[Source, int]) -> State:
    return {str(source): value for source, value in values.items()}


def _parsed(state: State) -> dict[Source, int]:
    return {Source.parse(source): value for source, value in state.items()}
