"""A place in the consumer group `APP.intake`, which shares out the input's partitions."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from driftset.errors import BrokerError
from driftset.kafka.connection import open_client
from driftset.streaming.config import Config
from driftset.streaming.topics.offsets import Source

Places = set[tuple[str, int]]

_REFUSALS = (
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError._FATAL,
)


class Membership:
    """Its client fetches nothing: the reader's own starts where the cursor says."""

    def __init__(self, config: Config, on_revoked: Callable[[], None]) -> None:
        self.assigned: Places | None = None
        """None during a rebalance."""
        self._on_revoked = on_revoked
        self._group = config.names.named("intake")
        self._lock = threading.RLock()  # a failing worker leaves from another thread
        session = config.worker.session_timeout.total_seconds()
        self._consumer: Consumer | None = open_client(
            Consumer,
            config.connection,
            {
                "group.id": self._group,
                "enable.auto.commit": False,
                "partition.assignment.strategy": "roundrobin",  # even over all the topics
                "session.timeout.ms": int(1_000 * session),
                "heartbeat.interval.ms": int(1_000 * min(1, session / 4)),
                # A reader that is alive but stuck loses its partitions after this.
                "max.poll.interval.ms": int(1_000 * max(3 * session, 30)),
                "topic.metadata.refresh.interval.ms": 1_000,  # to notice new partitions
                "metadata.max.age.ms": 900_000,
            },
        )
        topics = sorted(set(config.topics.topic))
        self._consumer.subscribe(topics, on_assign=self._assign, on_revoke=self._revoke)

    def poll(self, timeout: float = 0) -> None:
        """Take part in any rebalance. `on_revoked` is called from here."""
        with self._lock:
            event = None if self._consumer is None else self._consumer.poll(timeout)
        if event is not None and (error := event.error()) and error.code() in _REFUSALS:
            raise BrokerError(f"cannot join the group {self._group}: {error.str()}")

    def show(self, offsets: Mapping[Source, int]) -> None:
        """Commit offsets for tools that show lag. They expire, so they cannot be the cursor."""
        places = [TopicPartition(s.topic, s.partition, at) for s, at in offsets.items()]
        with self._lock, suppress(KafkaException):
            if self._consumer is not None and places:
                self._consumer.commit(offsets=places, asynchronous=True)

    def leave(self) -> None:
        with self._lock:
            consumer, self._consumer, self._on_revoked = self._consumer, None, lambda: None
            if consumer is not None:
                consumer.close()

    def _assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.assign([])
        self.assigned = {(place.topic, place.partition) for place in partitions}

    def _revoke(self, *_: object) -> None:
        self.assigned = None
        self._on_revoked()
