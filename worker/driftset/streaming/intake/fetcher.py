"""Fills a buffer for each of a reader's partitions, within a bound on memory."""

from collections.abc import Mapping
from itertools import filterfalse, groupby
from typing import cast

from confluent_kafka import KafkaError, Message, TopicPartition

from driftset.errors import BrokerError
from driftset.streaming.config import Config
from driftset.streaming.intake.merge import Buffer
from driftset.streaming.topics.control import WAY_OUT
from driftset.streaming.topics.loss import report_loss
from driftset.streaming.topics.offsets import PartitionLookup, Source
from driftset.streaming.topics.scan import open_consumer, place_of

BUFFER_BYTES = 32_000_000  # over all buffers; a buffer that is over its share pauses
FETCH_RECORDS = 10_000

_MISSING = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNKNOWN_TOPIC_ID,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
)


class Fetcher:
    """Make a new one when the partitions change: a client keeps a topic's id and leader epochs."""

    def __init__(self, config: Config, starts: Mapping[Source, int]) -> None:
        self.buffers = [Buffer(source, start) for source, start in starts.items()]
        self._config = config
        self._buffers = {(b.source.topic, b.source.partition): b for b in self.buffers}
        self._paused: set[tuple[str, int]] = set()
        self._consumer = open_consumer(config.connection, "error", len(starts))
        self._consumer.assign([TopicPartition(*at, b.fetched) for at, b in self._buffers.items()])

    @property
    def holds_records(self) -> bool:
        return any(buffer.messages for buffer in self.buffers)

    def close(self) -> None:
        self._consumer.close()

    def fetch(self, timeout: float, most: int = FETCH_RECORDS) -> None:
        self._hold_back_full_buffers()
        fetched = self._consumer.consume(most, timeout)
        events = list(filter(Message.error, fetched))
        records = filterfalse(Message.error, fetched) if events else fetched
        has_one_topic = len(self._config.topics.topic) == 1  # each call on each record counts
        for _, of_topic in [(None, records)] if has_one_topic else groupby(records, Message.topic):
            for _, of_partition in groupby(of_topic, Message.partition):
                messages = list(of_partition)
                self._buffers[place_of(messages[0])[:2]].extend(messages)
        for event in events:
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

    def handle_out_of_range(self, buffer: Buffer) -> None:
        source, lookup = buffer.source, PartitionLookup(self._config.connection)
        [start], [end] = lookup.starts([source]), lookup.ends([source])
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
