"""Apache Kafka as plain Java processes on loopback."""

import os
import secrets
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from confluent_kafka import KafkaException
from confluent_kafka.admin import ClusterMetadata

from driftset.errors import BrokerError
from driftset.testing.broker import Broker
from driftset.testing.jars import KAFKA_VERSION, kafka_classpath
from driftset.testing.process import Process
from driftset.testing.support import free_port, wait_for

QUICK_START = (
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-XX:-UsePerfData",
)
"""Java options that give up top speed for a cheap start."""

_PROPERTIES = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    # Small: few threads, and one partition for each of Kafka's own topics.
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 16 * 1024 * 1024,
    # Quick: groups form, leaders move and logs are cleaned while a test waits.
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 5_000,
    "log.cleaner.backoff.ms": 500,
    "log.initial.task.delay.ms": 500,
    "log.retention.check.interval.ms": 500,
    # Records with old timestamps stay, unless their topic says otherwise.
    "log.retention.ms": -1,
}


class KafkaCluster(Broker):
    """Nodes that are both broker and controller. Each can be killed, paused and started again.

    `properties` are further broker settings. `listeners` names further listeners with their
    security protocols, and `addresses` then says where they are. `plugins` join the class path.
    """

    def __init__(
        self,
        folder: Path,
        nodes: int = 1,
        properties: Mapping[str, object] | None = None,
        listeners: Mapping[str, str] | None = None,
        java_options: Sequence[str] = QUICK_START,
        plugins: Sequence[Path] = (),
    ) -> None:
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        ends = [{name: f"127.0.0.1:{free_port()}" for name in protocols} for _ in range(nodes)]
        self.addresses = {name: ",".join(end[name] for end in ends) for name in protocols}
        super().__init__(self.addresses["PLAINTEXT"], f"Apache Kafka {KAFKA_VERSION}")

        voters = [f"{index}@{end['CONTROLLER']}" for index, end in enumerate(ends)]
        shared = {
            **_PROPERTIES,
            "controller.quorum.voters": ",".join(voters),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "offsets.topic.replication.factor": min(nodes, 3),
            "transaction.state.log.replication.factor": min(nodes, 3),
            **(properties or {}),
        }
        classpath = os.pathsep.join([kafka_classpath(), *map(str, plugins)])
        self._java = ["java", *java_options, "-cp", classpath]
        self._cluster_id = secrets.token_urlsafe(16)
        self.nodes = [
            self._format_node(folder / f"node-{index}", index, end, shared)
            for index, end in enumerate(ends)
        ]

    def __enter__(self) -> Self:
        try:
            for node in self.nodes:
                node.start()
            self.wait_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.kill()

    def wait_ready(self) -> None:
        """Wait until every running node serves, and is in sync for all of its partitions."""
        for index, node in enumerate(self.nodes):
            if node.running:
                node.wait_until(partial(self._serves, index), f"Kafka node {index} serves")

    def leader(self, topic: str, partition: int = 0) -> Process:
        def elected() -> Process | None:
            cluster = self._metadata()
            index = cluster.topics[topic].partitions[partition].leader if cluster else -1
            return self.nodes[index] if index >= 0 and self.nodes[index].running else None

        return wait_for(elected, f"a leader of {topic}")

    def _serves(self, index: int) -> bool:
        cluster = self._metadata()
        if cluster is None or index not in cluster.brokers:
            return False
        partitions = (p for topic in cluster.topics.values() for p in topic.partitions.values())
        return all(index in p.isrs for p in partitions if index in p.replicas)

    def _metadata(self) -> ClusterMetadata | None:
        with suppress(BrokerError, KafkaException):
            return self.admin.list_topics(timeout=2)
        return None

    def _format_node(
        self, folder: Path, index: int, ends: Mapping[str, str], shared: Mapping[str, object]
    ) -> Process:
        properties = {
            "node.id": index,
            "log.dirs": (folder / "data").as_posix(),
            "listeners": ",".join(map("://".join, ends.items())),
            **shared,
        }
        folder.mkdir(parents=True)
        path = folder / "server.properties"
        path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}"]
        run = subprocess.run(
            [*self._java, *tool, f"--config={path}"], capture_output=True, text=True
        )
        if run.returncode:
            raise RuntimeError(f"cannot format Kafka's storage:\n{run.stdout}{run.stderr}")
        return Process([*self._java, "kafka.Kafka", str(path)], folder / "server.log")
