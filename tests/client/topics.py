"""Writes to the output topics as a worker does, or as a failing one might."""

from driftset import Reader
from driftset.kafka.names import TopicNames, partition_of
from driftset.kafka.publisher import Publisher
from driftset.results import wire
from driftset.results.messages import Drift, Mining, Snapshot

PARTITIONS = 2


def records(message, max_bytes=600):
    parts = wire.encode_parts(message, max_bytes)
    return [(wire.record_key(message, number), part) for number, part in enumerate(parts)]


def tombstones(message):
    return [(key, None) for key, _ in records(message)]


class OutputTopics:
    def __init__(self, broker, app, **itemsets_config):
        self.broker, self.app, self.names = broker, app, TopicNames(app)
        self.flags = ["--broker", broker.address, "--app", app]
        broker.create_topic(self.names.itemsets, PARTITIONS, **itemsets_config)
        broker.create_topic(self.names.drift, PARTITIONS)
        broker.create_topic(self.names.mining, PARTITIONS)
        self._publisher = Publisher(broker.connection)

    def reader(self, **options):
        return Reader(self.broker.address, app=self.app, **options)

    def publish(self, *messages):
        for message in messages:
            self.write(message, records(message))

    def delete(self, snapshot):
        self.write(snapshot, tombstones(snapshot))

    def write(self, message, keys_and_values):
        """Put records where the message's belong."""
        names = self.names
        topic = {Snapshot: names.itemsets, Drift: names.drift, Mining: names.mining}[type(message)]
        partition = partition_of(message.stream, PARTITIONS)
        for key, value in keys_and_values:
            self._publisher.send(topic, value, key=key, partition=partition)
        self._publisher.confirm()
