"""What tests do with a broker, whichever kind it is."""

import json
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient

from driftset.kafka.connection import REQUEST_TIMEOUT, connect, open_client
from driftset.kafka.publisher import Publisher
from driftset.kafka.topics import TopicSpec, ensure_topics
from driftset.settings.connection import ConnectionSettings


class Broker:
    def __init__(self, address: str, description: str, *, is_kafka: bool = True) -> None:
        self.address = address
        self.description = description
        self.is_kafka = is_kafka
        """False for the embedded broker, which only imitates Kafka."""
        self.connection = ConnectionSettings(broker=address)

    @cached_property
    def admin(self) -> AdminClient:
        return connect(self.connection)[0]

    def create_topic(self, name: str, partitions: int = 1, **config: object) -> None:
        """Keywords are the topic's settings, such as `cleanup_policy="compact"`."""
        settings = {key.replace("_", "."): str(value) for key, value in config.items()}
        ensure_topics(self.connection, [TopicSpec(name, partitions, config=settings)])

    def produce(self, topic: str, values: Iterable[Any], **options: Any) -> None:
        """Store values, by default in partition 0. Bytes and None go as they are, others as JSON.

        Keywords are those of confluent-kafka's `produce`: key, partition, timestamp and headers.
        """
        self.create_topic(topic)
        with Publisher(self.connection) as publisher:
            for value in values:
                raw = (
                    value
                    if value is None or isinstance(value, bytes)
                    else json.dumps(value).encode()
                )
                publisher.send(topic, raw, **options)

    def records(self, topic: str) -> list[Message]:
        """All that the topic holds now, each partition in its own order."""
        config = {
            "group.id": "driftset.testing",
            "enable.partition.eof": True,
            "enable.auto.commit": False,
            "fetch.wait.max.ms": 10,
        }
        with closing(open_client(Consumer, self.connection, config)) as consumer:
            unread = set(consumer.list_topics(topic, REQUEST_TIMEOUT).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, index, OFFSET_BEGINNING) for index in unread])
            records = []
            while unread:
                record = consumer.poll(REQUEST_TIMEOUT)
                if record is None:
                    raise TimeoutError(f"cannot read partitions {unread} of {topic}")
                error = record.error()
                if error is None:
                    records.append(record)
                elif error.code() == KafkaError._PARTITION_EOF:
                    unread -= {record.partition()}
                else:
                    raise KafkaException(error)
            return records
