"""Looks up a topic's partitions, its id, and the offsets at which they start and end."""

from collections.abc import Collection, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from confluent_kafka import (
    OFFSET_INVALID,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from driftset.kafka.connection import connect
from driftset.kafka.embedded import is_embedded
from driftset.settings.connection import ConnectionSettings

PATIENCE = 5  # seconds
NO_ID = "A" * 22
"""The id of every topic, all zeros, on brokers older than protocol 2.8."""

_STALE_ROUTE = (
    KafkaError._TIMED_OUT,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.FENCED_LEADER_EPOCH,
)


@dataclass(frozen=True, order=True)
class Source:
    """A partition. The topic's id tells it from one of a deleted topic with the same name."""

    topic: str
    partition: int
    topic_id: str

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}/{self.topic_id}"

    @classmethod
    def parse(cls, text: str) -> "Source":
        topic, partition, topic_id = text.split("/", 2)
        return cls(topic, int(partition), topic_id)


class PartitionLookup:
    """Its methods raise `KafkaException` while a topic is missing or its brokers are down."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self._admin, self._embedded = _client(connection)

    def sources(self, topics: Iterable[str]) -> list[Source]:
        names = sorted(set(topics))
        self._admin.poll(0)  # hands over the client's log lines, which would otherwise pile up
        if self._embedded:  # it has no topic ids, and deletes no topics
            found = self._admin.list_topics(timeout=PATIENCE).topics
            return [Source(name, n, "") for name in names for n in sorted(found[name].partitions)]
        answers = self._admin.describe_topics(TopicCollection(names), request_timeout=PATIENCE)
        return sorted(
            Source(topic.name, partition.id, str(topic.topic_id))
            for topic in map(self._result, answers.values())
            for partition in topic.partitions
        )

    def partition_counts(self) -> dict[str, int]:
        topics = self._admin.list_topics(timeout=PATIENCE).topics
        return {name: len(topic.partitions) for name, topic in topics.items()}

    def existing(self, sources: Collection[Source]) -> set[Source]:
        """Those of these that are still there, as far as the brokers say."""
        ids: dict[tuple[str, int], str] = {}
        for topic in {source.topic for source in sources}:
            with suppress(KafkaException):
                ids |= {(topic, s.partition): s.topic_id for s in self.sources([topic])}
        return {
            source
            for source in sources
            if (found := ids.get((source.topic, source.partition))) is not None
            and (found == source.topic_id or NO_ID in (found, source.topic_id))
        }

    def has_members(self, group: str) -> bool:
        if self._embedded:  # it describes no groups
            return False
        [answer] = self._admin.describe_consumer_groups([group], request_timeout=PATIENCE).values()
        return bool(answer.result().members)

    def starts(self, sources: Collection[Source]) -> list[int]:
        return self._offsets(sources, OffsetSpec.earliest())  # type: ignore[no-untyped-call]

    def ends(self, sources: Collection[Source]) -> list[int]:
        """The offset after the last record that a reader of committed records can get."""
        return self._offsets(sources, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def _offsets(self, sources: Collection[Source], spec: OffsetSpec) -> list[int]:
        asked = [TopicPartition(source.topic, source.partition) for source in sources]
        answers = self._admin.list_offsets(
            dict.fromkeys(asked, spec),
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=PATIENCE,
        )
        offsets = [self._result(answers[partition]).offset for partition in asked]
        if OFFSET_INVALID in offsets:  # with no error, if the leader did not answer
            self._refresh()
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        return offsets

    def _result(self, answer: Future[Any]) -> Any:
        try:
            return answer.result()
        except KafkaException as error:
            if error.args[0].code() in _STALE_ROUTE:
                self._refresh()
            raise

    def _refresh(self) -> None:
        """Or the client would keep asking a former leader or controller, for five minutes."""
        self._admin.list_topics(timeout=PATIENCE)


@cache
def _client(connection: ConnectionSettings) -> tuple[AdminClient, bool]:
    """Made once, at the start, so that a later outage is waited out."""
    admin, cluster = connect(connection)
    return admin, is_embedded(cluster)
