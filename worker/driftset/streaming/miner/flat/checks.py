"""Asks the brokers where the flat topics end, so that each owner can check its partitions."""

import logging
from collections.abc import Iterable
from functools import partial

from confluent_kafka import KafkaException

from driftset.errors import BrokerError
from driftset.settings.connection import ConnectionSettings
from driftset.streaming.miner.flat.topic import FlatTopic
from driftset.streaming.topics.offsets import PartitionLookup, Source
from driftset.streaming.topics.scan import scan

CHECK_EVERY = 2  # seconds

log = logging.getLogger(__name__)


class Checks:
    """Made anew at each rebalance, as a worker that has joined may have created a topic."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self._connection = connection
        self._existing: dict[str, int] | None = None

    def run(self, topics: Iterable[FlatTopic]) -> None:
        """What fails is left to the next run. Rows that are written meanwhile are right, too."""
        lookup = PartitionLookup(self._connection)
        try:
            if self._existing is None:
                self._existing = lookup.partition_counts()
            there = [t for t in topics if t.wanted or t.partition < self._existing.get(t.topic, 0)]
            ends = lookup.ends([Source(t.topic, t.partition, "") for t in there]) if there else []
            for flat, end in zip(there, ends, strict=True):
                flat.check(end, partial(scan, self._connection, flat.topic, flat.partition))
        except (KafkaException, BrokerError) as error:
            log.warning("cannot check the flat topics for stale rows just now: %s", error)
