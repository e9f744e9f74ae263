"""Asks the broker about the workers: their groups' members, their lag and their dead letters."""

import time
from contextlib import closing
from typing import Any

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from driftset.dashboard.health import Progress, Reading
from driftset.kafka.connection import check_reachable, open_client
from driftset.kafka.embedded import is_embedded
from driftset.kafka.names import TopicNames
from driftset.settings.connection import ConnectionSettings

_TIMEOUT = 5  # seconds


class Probe:
    def __init__(self, connection: ConnectionSettings) -> None:
        self._connection = connection
        self._names = TopicNames(connection.app)
        self._embedded = is_embedded(check_reachable(connection))
        self._admin = open_client(AdminClient, connection, {"allow.auto.create.topics": False})
        self._dead_letters = 0, ""

    def read(self) -> Reading:
        """It raises `KafkaException` if the broker refuses, or does not answer."""
        self._admin.poll(0)  # or its log would pile up
        letters = self._read_dead_letters()
        if self._embedded:
            return Reading(time.monotonic(), None, None, *letters)
        intake, miner = self._progress("intake"), self._progress("miner")
        return Reading(time.monotonic(), intake, miner, *letters)

    def _progress(self, name: str) -> Progress:
        admin, group = self._admin, self._names.named(name)
        described = admin.describe_consumer_groups([group], request_timeout=_TIMEOUT)
        members = described[group].result().members
        asked = [ConsumerGroupTopicPartitions(group)]
        listed = admin.list_consumer_group_offsets(asked, request_timeout=_TIMEOUT)
        # Offsets outlive a change of --topic, so only the assigned topics count.
        topics = {p.topic for m in members if m.assignment for p in m.assignment.topic_partitions}
        places = [
            place
            for place in listed[group].result().topic_partitions
            if place.offset >= 0 and (place.topic in topics or not topics)
        ]
        ends = self._ends(places)
        lag = sum(max(0, end - place.offset) for place, end in zip(places, ends, strict=True))
        return Progress(len(members), sum(place.offset for place in places), lag)

    def _read_dead_letters(self) -> tuple[int, str]:
        """How many there have been, and the reason of the last."""
        topic = self._names.dead_letters
        # Fresh metadata also ends the client's asking a former leader.
        found = self._admin.list_topics(topic, _TIMEOUT).topics[topic]
        if found.error:
            raise KafkaException(found.error)
        ends = self._ends([TopicPartition(topic, number) for number in sorted(found.partitions)])
        if sum(ends) != self._dead_letters[0]:
            fullest = ends.index(max(ends))
            last = TopicPartition(topic, fullest, ends[fullest] - 1)
            self._dead_letters = sum(ends), self._reason(last) if any(ends) else ""
        return self._dead_letters

    def _reason(self, place: TopicPartition) -> str:
        """Empty if the letter is gone, or not ours to read."""
        config = {"group.id": self._names.named("reader"), "enable.auto.commit": False}
        with closing(open_client(Consumer, self._connection, config)) as consumer:
            consumer.list_topics(place.topic, _TIMEOUT)
            consumer.assign([place])
            letter: Any = consumer.poll(2)
            try:
                return str(dict(letter.headers())["driftset.errors.message"].decode())[:300]
            except (AttributeError, TypeError, KeyError, UnicodeError, SystemError):
                return ""

    def _ends(self, places: list[TopicPartition]) -> list[int]:
        if not places:
            return []
        asked = [TopicPartition(place.topic, place.partition) for place in places]
        latest: OffsetSpec = OffsetSpec.latest()  # type: ignore[no-untyped-call]
        answers = self._admin.list_offsets(
            dict.fromkeys(asked, latest),
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=_TIMEOUT,
        )
        return [max(0, answers[place].result().offset) for place in asked]
