"""Writing records that must not be lost, and reading a stretch of one partition."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import cast

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)

from driftset.errors import BrokerError
from driftset.kafka.connection import REQUEST_TIMEOUT, confluent_config, producer_config
from driftset.settings.connection import ConnectionSettings

Headers = Sequence[tuple[str, str | bytes | None]]


class WriteError(BrokerError):
    def __init__(self, topic: str | None, error: KafkaError) -> None:
        super().__init__(f"Kafka rejected a write to {topic}: {error.str()}")
        self.too_large = error.code() == KafkaError.MSG_SIZE_TOO_LARGE


class Writer:
    """Sends records, and then waits until Kafka has them all. Each task has its own."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self._failures: list[WriteError] = []
        self._producer = Producer(
            producer_config(connection)
            | {
                "on_delivery": self._note_failure,
                "delivery.report.only.error": True,
                "message.timeout.ms": 0,  # outages are waited out; the watchdog sets the limit
                "message.max.bytes": 100_000_000,  # the topic sets the limit
                "queue.buffering.max.kbytes": 128 * 1024,
                "allow.auto.create.topics": False,
            }
        )

    def send(
        self,
        topic: str,
        partition: int | None,
        key: bytes | None,
        value: bytes | None,
        headers: Headers = (),
    ) -> None:
        where = -1 if partition is None else partition
        while True:
            try:
                return self._producer.produce(topic, value, key, where, headers=list(headers))
            except BufferError:
                self._producer.poll(0.05)
            except KafkaException as error:
                raise WriteError(topic, error.args[0]) from None

    def confirm(self) -> None:
        """Return once everything sent is stored, or raise if any of it was rejected."""
        self._producer.flush()
        failures, self._failures = self._failures, []
        if failures:
            raise failures[0]

    def _note_failure(self, error: KafkaError | None, record: Message) -> None:
        if error:
            self._failures.append(WriteError(record.topic(), error))


def place_of(record: Message) -> tuple[str, int, int]:
    """The topic, the partition and the offset."""
    return cast(tuple[str, int, int], (record.topic(), record.partition(), record.offset()))


def open_consumer(connection: ConnectionSettings, group: str, **config: object) -> Consumer:
    """A consumer for partitions that are assigned by hand. It reports their ends."""
    return Consumer(
        confluent_config(connection)
        | {
            "group.id": f"{connection.app}.{group}",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 50,
            "fetch.queue.backoff.ms": 10,
            "queued.min.messages": 50_000,
            "queued.max.messages.kbytes": 16 * 1024,
        }
        | {name.replace("_", "."): value for name, value in config.items()}
    )


def scan(
    connection: ConnectionSettings, topic: str, partition: int, start: int = OFFSET_BEGINNING
) -> Iterator[Message]:
    """A partition's records from `start`, until its end is reached."""
    with closing(open_consumer(connection, "intake")) as consumer:
        with suppress(KafkaException):  # not knowing the leader yet would cost half a second
            consumer.list_topics(topic, REQUEST_TIMEOUT)
        consumer.assign([TopicPartition(topic, partition, start)])
        answered = time.monotonic()
        while time.monotonic() < answered + 2 * REQUEST_TIMEOUT:
            for record in consumer.consume(1_000, 0.01):
                answered = time.monotonic()
                if not (error := record.error()):
                    yield record
                elif error.code() == KafkaError._PARTITION_EOF:
                    return
                else:
                    raise BrokerError(f"cannot read {topic}: {error.str()}")
        raise BrokerError(f"cannot read {topic}: no answer within {2 * REQUEST_TIMEOUT} s")


def live_keys(connection: ConnectionSettings, topic: str, partition: int) -> set[bytes]:
    """The keys in a compacted partition that no tombstone has deleted."""
    keys: set[bytes] = set()
    for record in scan(connection, topic, partition):
        if key := record.key():
            (keys.discard if record.value() is None else keys.add)(key)
    return keys
