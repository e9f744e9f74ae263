"""Reads all input partitions as one sequence, in large batches."""

import logging
import time
from contextlib import suppress
from itertools import filterfalse, groupby
from operator import lt
from typing import cast

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from driftset.clocks.ageing import wall_clock
from driftset.errors import BrokerError
from driftset.streaming.config import Config
from driftset.streaming.intake import merge
from driftset.streaming.intake.merge import Buffer, Records
from driftset.streaming.topics.control import WAY_OUT, Control
from driftset.streaming.topics.loss import report_loss
from driftset.streaming.topics.offsets import PartitionLookup, Source
from driftset.streaming.topics.scan import open_consumer, place_of

BATCH_BYTES = 7_000_000  # about 20,000 small records
BUFFER_BYTES = 32_000_000  # over all buffers; a buffer that is over its share pauses
FETCH_RECORDS = 10_000
LINGER = 0.05  # seconds that a batch may fill when the reader has caught up
ROUND = 0.25  # seconds after which a batch goes with what it has
IDLE_ROUND = 1  # seconds between looks for new partitions while nothing comes

_MISSING = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNKNOWN_TOPIC_ID,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
)

log = logging.getLogger(__name__)


class Input:
    """Each round notes where all partitions end, and merges the records below those ends."""

    def __init__(self, config: Config, control: Control) -> None:
        self._config = config
        self._control = control
        self._lookup = PartitionLookup(config.connection)
        self._consumer = open_consumer(config.connection, offset_reset="error")
        self._buffers: dict[tuple[str, int], Buffer] = {}
        self._paused: set[tuple[str, int]] = set()
        self._round_began = 0.0
        self._in_reach = True
        self._goal: tuple[int, list[int]] | None = None  # a time, and where the partitions ended
        control.refresh()

    @property
    def lag(self) -> int:
        return sum(
            max(buffer.end, buffer.fetched) - buffer.position for buffer in self._buffers.values()
        )

    def read(self) -> Records | None:
        """The next records, if any come within a moment."""
        if all(buffer.position >= buffer.end for buffer in self._buffers.values()):
            self._fetch(LINGER)
            idle = not any(buffer.messages for buffer in self._buffers.values())
            if idle and time.monotonic() < self._round_began + IDLE_ROUND:
                return None
        try:
            records = self._read_round()
        except KafkaException as error:
            if self._in_reach:
                log.warning("waiting for the input: %s", error.args[0].str())
            self._in_reach = False
            time.sleep(ROUND)
            return None
        if not self._in_reach:
            log.info("the input is back")
        self._in_reach = True
        return records

    def complete_until(self) -> int | None:
        """A new wall-clock time, if `read` has now given all that was written before it."""
        if self._goal is None or any(map(lt, self._positions().values(), self._goal[1])):
            return None
        (clock, _), self._goal = self._goal, None
        return clock

    def commit(self) -> None:
        """Record that all that `read` has given is stored."""
        cursor = self._positions()
        topics = {source.topic for source in cursor}
        # A topic that was taken off the list keeps its place, in case it comes back.
        kept = {s: offset for s, offset in self._control.cursor.items() if s.topic not in topics}
        if kept | cursor != self._control.cursor:
            self._control.save_cursor(kept | cursor)
            # Only for tools that show lag. Group offsets expire, which would hide lost input.
            offsets = [TopicPartition(s.topic, s.partition, at) for s, at in cursor.items()]
            with suppress(KafkaException):
                self._consumer.commit(offsets=offsets, asynchronous=True)

    def close(self) -> None:
        self._consumer.close()

    def _sources(self) -> list[Source]:
        found = self._lookup.sources(self._config.topics.topic)
        return self._control.as_known(found, self._control.cursor)

    def _positions(self) -> dict[Source, int]:
        return {buffer.source: buffer.position for buffer in self._buffers.values()}

    def _read_round(self) -> Records | None:
        self._round_began = time.monotonic()
        buffers = list(self._buffers.values())
        if buffers:
            self._note_ends(buffers)
        while (
            any(buffer.fetched < buffer.end for buffer in buffers)
            and merge.ready_bytes(buffers) < BATCH_BYTES
            and time.monotonic() < self._round_began + ROUND
        ):
            self._fetch(0.005)
        # Asked after fetching: if the ids still hold, every record is of the topic it is filed as.
        sources = self._sources()
        if sources != [buffer.source for buffer in buffers]:
            self._assign(sources)
            return None
        for buffer in buffers:
            if buffer.out_of_range:
                self._handle_out_of_range(buffer)
                return None
        return merge.release(buffers, BATCH_BYTES)

    def _note_ends(self, buffers: list[Buffer]) -> None:
        known = [buffer.source for buffer in buffers]
        try:
            now, ends = wall_clock(), self._lookup.ends(known)
            self._goal = self._goal or (now, ends)
            for buffer, end in zip(buffers, ends, strict=True):
                buffer.end = end
        except KafkaException:
            # Partitions that are gone are for `_assign`. One without a leader must be waited for.
            if self._sources() == known:
                raise

    def _assign(self, sources: list[Source]) -> None:
        """Start on these partitions, each at its first record that has not been released."""
        cursor = self._control.cursor | self._positions()
        latest = not cursor and self._config.worker.start == "latest"
        firsts = self._lookup.ends(sources) if latest else self._lookup.starts(sources)
        read_before = {source.topic for source in cursor}
        vanished = {source.topic for source in cursor.keys() - sources}
        for topic in sorted(vanished & {source.topic for source in sources}):
            log.warning("%s was deleted and created again: reading it from its start", topic)
        self._buffers, self._goal = {}, None
        for source, first in zip(sources, firsts, strict=True):
            # All of a partition that appeared in a known topic is due, whatever is left of it.
            start = cursor.get(source, 0 if source.topic in read_before else first)
            self._buffers[source.topic, source.partition] = Buffer(source, start)
        self.commit()
        # A used client would keep the old topic's id and leader epochs.
        self._consumer.close()
        self._consumer = open_consumer(self._config.connection, offset_reset="error")
        starts = [TopicPartition(*at, buffer.fetched) for at, buffer in self._buffers.items()]
        self._consumer.assign(starts)
        self._paused.clear()

    def _fetch(self, timeout: float) -> None:
        self._hold_back_full_buffers()
        fetched = self._consumer.consume(FETCH_RECORDS, timeout)
        records = list(filterfalse(Message.error, fetched))
        for _, of_topic in groupby(records, Message.topic):
            for _, of_partition in groupby(of_topic, Message.partition):
                messages = list(of_partition)
                self._buffers[place_of(messages[0])[:2]].extend(messages)
        if len(records) < len(fetched):
            for event in filter(Message.error, fetched):
                self._handle_event(cast(KafkaError, event.error()), event)

    def _hold_back_full_buffers(self) -> None:
        share = BUFFER_BYTES / max(1, len(self._buffers))
        full = {
            at
            for at, buffer in self._buffers.items()
            if len(buffer.messages) > buffer.undecided
            and buffer.sizes.sum() > (share / 2 if at in self._paused else share)
        }
        if full != self._paused:
            self._consumer.pause([TopicPartition(*at) for at in full - self._paused])
            self._consumer.resume([TopicPartition(*at) for at in self._paused - full])
            self._paused = full

    def _handle_event(self, error: KafkaError, event: Message) -> None:
        topic, partition, offset = place_of(event)
        buffer = self._buffers.get((topic, partition))
        if buffer and error.code() == KafkaError._PARTITION_EOF:
            # Transaction markers and aborted records leave offsets that no record has.
            buffer.fetched = max(buffer.fetched, offset)
        elif buffer and error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION):
            buffer.out_of_range = True
        elif error.code() not in _MISSING:  # the next round sees to a topic that is gone
            raise BrokerError(f"cannot read {topic}: {error.str()}")

    def _handle_out_of_range(self, buffer: Buffer) -> None:
        source = buffer.source
        [start], [end] = self._lookup.starts([source]), self._lookup.ends([source])
        if buffer.fetched > end:
            raise BrokerError(
                f"{source.topic} partition {source.partition} was read up to offset "
                f"{buffer.fetched}, but now ends at {end}: {WAY_OUT}"
            )
        if buffer.fetched < start:
            report_loss(source.topic, source.partition, buffer.fetched, start, self._config.worker)
            buffer.fetched = start
        buffer.out_of_range = False
        at = (source.topic, source.partition)
        self._consumer.incremental_unassign([TopicPartition(*at)])
        self._consumer.incremental_assign([TopicPartition(*at, buffer.fetched)])
