"""Reads partitions without joining a consumer group."""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from typing import cast

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from driftset.errors import BrokerError
from driftset.kafka.connection import REQUEST_TIMEOUT, open_client
from driftset.settings.connection import ConnectionSettings
from driftset.streaming.topics.offsets import PATIENCE, Source

ASK_AGAIN = 0.1  # seconds
FETCH_BYTES = 2**20
"""A fetch is unpacked whole, and small compressed records then take 30 times the room."""


def place_of(record: Message) -> tuple[str, int, int]:
    """The topic, the partition and the offset."""
    return cast(tuple[str, int, int], (record.topic(), record.partition(), record.offset()))


def open_consumer(
    connection: ConnectionSettings, offset_reset: str, partitions: int = 1
) -> Consumer:
    """A consumer of committed records, which reports the end of each partition.

    A fetch serves all its `partitions` alike, so that none runs ahead and has to be paused.
    """
    share = FETCH_BYTES // min(max(partitions, 4), 16)
    least = int(connection.client_properties.get("message.max.bytes", 0))  # librdkafka insists
    return open_client(
        Consumer,
        connection,
        {
            "group.id": f"{connection.app}.intake",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "auto.offset.reset": offset_reset,
            "fetch.wait.max.ms": 50,
            "fetch.queue.backoff.ms": 10,
            "fetch.max.bytes": max(FETCH_BYTES, least),
            "max.partition.fetch.bytes": share,
            "queued.min.messages": 10_000,
            "queued.max.messages.kbytes": 16 * 1024,
        },
    )


def scan(
    connection: ConnectionSettings, topic: str, partition: int, start: int = OFFSET_BEGINNING
) -> Iterator[Message]:
    """A partition's records from `start`, up to at least the last one that was confirmed."""
    end: int | None = None
    reached = -1
    with closing(open_consumer(connection, offset_reset="earliest")) as consumer:
        with suppress(KafkaException):  # not knowing the leader yet would cost half a second
            consumer.list_topics(topic, REQUEST_TIMEOUT)
        consumer.assign([TopicPartition(topic, partition, start)])
        answered = time.monotonic()
        while time.monotonic() < answered + 2 * REQUEST_TIMEOUT:
            if end is None:
                end = _end_of(consumer, TopicPartition(topic, partition))
            for record in consumer.consume(1_000, 0.01):
                answered = time.monotonic()
                if not (error := record.error()):
                    yield record
                elif error.code() == KafkaError._PARTITION_EOF:
                    *_, reached = place_of(record)  # the end, as this fetch saw it
                else:
                    raise BrokerError(f"cannot read {topic}: {error.str()}")
            if end is not None and reached >= end:
                return
        raise BrokerError(f"cannot read {topic} to its end within {2 * REQUEST_TIMEOUT} s")


def records_at(
    connection: ConnectionSettings, wanted: Mapping[Source, Collection[int]]
) -> Iterator[tuple[Source, Message]]:
    """The records that are still at these offsets. All partitions are read at once."""
    unread = {(s.topic, s.partition): (s, max(offsets)) for s, offsets in wanted.items()}
    with closing(open_consumer(connection, offset_reset="earliest")) as consumer:
        for topic in {source.topic for source in wanted}:
            with suppress(KafkaException):  # as in `scan`
                consumer.list_topics(topic, REQUEST_TIMEOUT)
        consumer.assign([TopicPartition(*at, min(wanted[s])) for at, (s, _) in unread.items()])
        answered = time.monotonic()
        while unread:
            if time.monotonic() > answered + 2 * REQUEST_TIMEOUT:
                raise BrokerError(f"cannot read {min(unread)[0]} within {2 * REQUEST_TIMEOUT} s")
            for record in consumer.consume(1_000, 0.01):
                topic, partition, offset = place_of(record)
                if (error := record.error()) and error.code() != KafkaError._PARTITION_EOF:
                    raise BrokerError(f"cannot read {topic}: {error.str()}")
                if (topic, partition) not in unread:
                    continue
                (source, last), answered = unread[topic, partition], time.monotonic()
                if not error and offset in wanted[source]:
                    yield source, record
                if error or offset >= last:
                    consumer.pause([TopicPartition(topic, partition)])
                    del unread[topic, partition]


def _end_of(consumer: Consumer, partition: TopicPartition) -> int | None:
    """A new leader may report too early an end to a fetch. Asked this way, it refuses (KIP-207)."""
    try:
        return consumer.get_watermark_offsets(partition, PATIENCE)[1]
    except KafkaException:
        time.sleep(ASK_AGAIN)
        return None


def live_keys(connection: ConnectionSettings, topic: str, partition: int) -> set[bytes]:
    """The keys in a compacted partition that no tombstone has deleted."""
    keys: set[bytes] = set()
    for record in scan(connection, topic, partition):
        if key := record.key():
            (keys.discard if record.value() is None else keys.add)(key)
    return keys
