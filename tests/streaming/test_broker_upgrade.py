"""Apache Kafka 2.8.2 gives its topics ids once its protocol is raised from 2.7 to 2.8."""

from contextlib import suppress

import pytest
from confluent_kafka import KafkaException

from driftset.streaming.topics.offsets import NO_ID, PartitionLookup
from driftset.testing.broker import Broker
from driftset.testing.cluster import QUICK_START
from driftset.testing.jars import LOGGER, maven_jars
from driftset.testing.process import Process
from driftset.testing.support import free_port, wait_for
from tests.faults.oracle import counts_in
from tests.streaming.conftest import App

pytestmark = pytest.mark.slow


def server(folder, main_class, properties):
    jars = maven_jars("kafka-2.8.2", "org.apache.kafka:kafka_2.13:2.8.2", LOGGER)
    path = folder / f"{main_class}.properties"
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    command = ["java", *QUICK_START, "-cp", str(jars / "*"), main_class, str(path)]
    return Process(command, path.with_suffix(".log"))


def topic_id(app):
    with suppress(KafkaException):
        return PartitionLookup(app.broker.connection).sources([app.topic])[0].topic_id
    return None


def test_an_upgrade_that_brings_topic_ids_counts_nothing_twice(tmp_path):
    port, address = free_port(), f"127.0.0.1:{free_port()}"
    zookeeper = {"dataDir": tmp_path / "zookeeper", "admin.enableServer": "false"}
    zookeeper |= {"clientPortAddress": "127.0.0.1", "clientPort": port}
    properties = {
        "listeners": f"PLAINTEXT://{address}",
        "zookeeper.connect": f"127.0.0.1:{port}",
        "zookeeper.connection.timeout.ms": 120_000,
        "log.dirs": tmp_path / "kafka",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
    }

    def kafka(protocol):
        version = {"inter.broker.protocol.version": protocol}
        return server(tmp_path, "kafka.Kafka", properties | version)

    with (
        server(tmp_path, "org.apache.zookeeper.server.ZooKeeperServerMain", zookeeper),
        App(Broker(address, "Apache Kafka 2.8.2"), "app", tmp_path) as app,
    ):
        with kafka("2.7") as old:
            old.wait_until(lambda: "] started" in old.log, "Kafka serves")
            worker = app.start(partitions=1, role="miner")
            app.send(["a"] * 10)
            app.snapshot(10)
            assert topic_id(app) == NO_ID
            old.stop()
        with kafka("2.8"):
            wait_for(lambda: topic_id(app) not in (None, NO_ID), "the topic's id", 180)
            for position in (20, 30):  # a worker that lived through it, and a new one
                app.send(["a"] * 10)
                assert counts_in(app.snapshot(position)) == {("a",): position}
                assert worker.stop() == 0
                worker.start().wait_ready()
            assert app.snapshots().position("all") == 30
