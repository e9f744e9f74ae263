"""A broker inside this process, for the demo and for tests on machines without Java or Docker."""

from typing import Self

from confluent_kafka import Producer
from confluent_kafka.admin import ClusterMetadata

PARTITION_BYTES = 5 * 1024 * 1024
"""Past this, the embedded broker silently drops a partition's oldest records."""


class EmbeddedBroker:
    """librdkafka's mock cluster, which serves the Kafka protocol on a free loopback port.

    Topics appear on first use, with four partitions. Nothing is compacted or kept on disk, and
    transactions do not work.
    """

    def __init__(self) -> None:
        # The cluster lives as long as the client that asked for it.
        self._owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self._owner.list_topics(timeout=30).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._owner.close()


def is_embedded(cluster: ClusterMetadata) -> bool:
    return str(cluster.cluster_id).startswith("mockCluster")
