"""Reads all partitions of one topic, outside any consumer group."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from driftset.errors import BrokerError
from driftset.kafka.connection import open_client
from driftset.settings.connection import ConnectionSettings

_CONSUMER = {
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 10,
    "fetch.max.bytes": 4 << 20,
    "queued.max.messages.kbytes": 32 << 10,
}

_REFRESH_SECONDS = 30

Offsets = dict[int, int]


@dataclass(frozen=True, slots=True)
class Entry:
    key: bytes | None
    value: bytes | None
    is_new: bool
    """Whether it was written after the tail was made."""


class Tail:
    def __init__(
        self, connection: ConnectionSettings, admin: AdminClient, topic: str, timeout: float
    ) -> None:
        self._connection = connection
        self._admin = admin
        self._topic = topic
        self._timeout = timeout
        self._backlog = self._ends()  # where each partition ended at the start
        self._next = dict.fromkeys(self._backlog, 0)
        self._met_gap = False
        self._refreshed = time.monotonic()

    def skip_backlog(self) -> None:
        """Start with what is new. Call it before reading."""
        self._next = dict(self._backlog)

    @property
    def past_backlog(self) -> bool:
        return self._reached(self._backlog)

    def read(self, timeout: float = 0) -> Entry | None:
        while (record := self._consumer.poll(timeout)) is not None:
            error, partition, offset = record.error(), record.partition(), record.offset()
            if error and error.code() != KafkaError._PARTITION_EOF:
                if error.fatal() or error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    raise self._failure(error.str())
                continue  # librdkafka retries
            assert partition is not None
            assert offset is not None
            if offset < self._next[partition]:  # the topic was recreated
                self._backlog[partition] = 0
            self._met_gap |= offset != self._next[partition]
            self._next[partition] = offset if error else offset + 1
            if not error:
                is_new = offset >= self._backlog[partition]
                return Entry(record.key(), record.value(), is_new)
            timeout = 0
        return None

    def until_now(self) -> Iterator[Entry]:
        """The entries up to the topic's end.

        While we read, compaction may remove a snapshot whose successor lies past the end that we
        asked for. So a stretch with a gap in its offsets is followed by another.
        """
        self._met_gap = True
        while self._met_gap:
            self._met_gap = False
            ends = self._ends()
            self._follow(ends)
            heard = time.monotonic()
            while not self._reached(ends):
                if entry := self.read(0.1):
                    yield entry
                    heard = time.monotonic()
                elif time.monotonic() - heard > self._timeout:
                    raise self._failure(f"no answer within {self._timeout:g} s")

    def refresh(self) -> None:
        """Now and then, notice added partitions, if the broker answers at once."""
        if time.monotonic() - self._refreshed > _REFRESH_SECONDS:
            with suppress(KafkaException):
                self._follow(self._ask_for_ends(1))
            self._refreshed = time.monotonic()

    def close(self) -> None:
        if consumer := vars(self).pop("_consumer", None):
            consumer.close()

    @cached_property
    def _consumer(self) -> Consumer:
        """Made on first use, as it starts to fetch at once."""
        group = {"group.id": f"{self._connection.app}.reader"}  # required, but never joined
        consumer = open_client(Consumer, self._connection, _CONSUMER | group)
        with suppress(KafkaException):  # not knowing the leaders costs `assign` half a second
            consumer.list_topics(self._topic, timeout=1)
        starts = self._next.items()
        consumer.assign(
            [TopicPartition(self._topic, p, at or OFFSET_BEGINNING) for p, at in starts]
        )
        return consumer

    def _follow(self, ends: Offsets) -> None:
        """Start on added partitions, and start again on those whose topic was recreated."""
        kept = {p: at for p, at in self._next.items() if p in ends and at <= ends[p]}
        if not kept.keys() == ends.keys() == self._next.keys():
            self.close()
            self._next = dict.fromkeys(ends, 0) | kept
            self._backlog = {p: self._backlog[p] if p in kept else 0 for p in ends}

    def _reached(self, offsets: Offsets) -> bool:
        return all(self._next[partition] >= end for partition, end in offsets.items())

    def _ends(self) -> Offsets:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                return self._ask_for_ends(max(deadline - time.monotonic(), 0.1))
            except KafkaException as failure:  # often just a change of leader
                error: KafkaError = failure.args[0]
                denied = error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED
                if denied or time.monotonic() > deadline:
                    raise self._failure(error.str()) from None
            time.sleep(0.1)

    def _ask_for_ends(self, timeout: float) -> Offsets:
        self._admin.poll(0)  # or its log would pile up
        topic = self._admin.list_topics(self._topic, timeout).topics[self._topic]
        if topic.error:
            raise KafkaException(topic.error)
        latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        asked = {TopicPartition(self._topic, p): latest for p in topic.partitions}
        answers = self._admin.list_offsets(asked, request_timeout=timeout)
        return {where.partition: answer.result().offset for where, answer in answers.items()}

    def _failure(self, reason: str) -> BrokerError:
        return BrokerError(f"cannot read {self._topic} at {self._connection.broker}: {reason}")
