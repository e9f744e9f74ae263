"""Creates the topics that are missing, and checks those that are there."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ClusterMetadata, ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from driftset.errors import BrokerError
from driftset.kafka.connection import REQUEST_TIMEOUT, connect, open_client
from driftset.kafka.embedded import is_embedded
from driftset.settings.connection import ConnectionSettings

SAFE_REPLICAS = 3

_REFUSED_SETTING = (
    KafkaError.POLICY_VIOLATION,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REQUEST,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TopicSpec:
    name: str
    partitions: int = 1
    exact: bool = False
    """Whether an existing topic with another number of partitions is refused."""
    cleanup: Literal["delete", "compact"] | None = None
    """The cleanup policy that the topic must have, if it matters."""
    tuning: Mapping[str, str] = field(default_factory=dict)
    """Settings of a new topic that it can do without, if the cluster refuses them."""
    config: Mapping[str, str] = field(default_factory=dict)
    """Settings that a new topic must have."""


def ensure_topics(
    connection: ConnectionSettings,
    specs: Sequence[TopicSpec],
    replication_factor: int | None = None,
) -> dict[str, int]:
    """Make the topics ready for use, and give the number of partitions of each.

    Topics that exist need no right beyond describing them.
    """
    admin, cluster = connect(connection)
    if is_embedded(cluster):
        # It has no admin API, and makes a topic when a producer asks about it.
        return _await_partitions(open_client(Producer, connection, {}), specs)

    replicas = replication_factor or _safe_replicas(cluster)
    found = {name: topic.partitions for name, topic in cluster.topics.items()}
    existing = [spec for spec in specs if found.get(spec.name)]
    _check_cleanup(admin, [spec for spec in existing if spec.cleanup])
    for spec in existing:
        partitions = found[spec.name]
        _check_partitions(spec, len(partitions))
        copies = min(len(part.replicas) for part in partitions.values())
        if spec.cleanup and copies < replicas:
            log.warning("%s has a replication factor of %d, not %d", spec.name, copies, replicas)

    for spec in specs:
        if spec not in existing:
            _create(admin, spec, replicas)
    counts = _await_partitions(admin, specs)
    for spec in specs:  # another worker may have been first, with other settings
        _check_partitions(spec, counts[spec.name])
    return counts


def _safe_replicas(cluster: ClusterMetadata) -> int:
    """A broker that is down for the moment still counts, if it holds a replica of anything."""
    partitions = [part for topic in cluster.topics.values() for part in topic.partitions.values()]
    brokers = set(cluster.brokers).union(*(partition.replicas for partition in partitions))
    return min(SAFE_REPLICAS, len(brokers))


def _create(admin: AdminClient, spec: TopicSpec, replicas: int) -> None:
    """Managed services refuse some settings, each in its own words. So each is tried alone."""

    def refusal(tuning: Mapping[str, str], *, dry_run: bool = False) -> KafkaError | None:
        config = {**tuning, "cleanup.policy": spec.cleanup or "delete", **spec.config}
        topic = NewTopic(spec.name, spec.partitions, replicas, config=config)
        done = admin.create_topics([topic], request_timeout=REQUEST_TIMEOUT, validate_only=dry_run)
        failure = done[spec.name].exception()
        error = failure.args[0] if failure else None
        return error if error and error.code() != KafkaError.TOPIC_ALREADY_EXISTS else None

    # With three copies, a write is confirmed once two have it, and one broker may be down.
    wanted = {"min.insync.replicas": "2" if replicas >= SAFE_REPLICAS else "1", **spec.tuning}
    error = refusal(wanted)
    if error and error.code() in _REFUSED_SETTING:
        refused = [key for key, value in wanted.items() if refusal({key: value}, dry_run=True)]
        error = refusal({key: value for key, value in wanted.items() if key not in refused})
        if not error:
            left_out = ", ".join(f"{key}={wanted[key]}" for key in refused)
            log.warning("created %s without %s, which the cluster refuses", spec.name, left_out)
    if error:
        hidden = " or hidden by an ACL" if "AUTHORIZATION" in error.name() else ""
        policy = f" and cleanup.policy={spec.cleanup}" if spec.cleanup else ""
        raise BrokerError(
            f"topic {spec.name} is missing{hidden}, and cannot be created "
            f"with {spec.partitions} partition(s){policy}: {error.str()}"
        )


def _await_partitions(client: AdminClient | Producer, specs: Sequence[TopicSpec]) -> dict[str, int]:
    """Brokers learn of a new topic a moment after it is created."""
    deadline = time.monotonic() + REQUEST_TIMEOUT
    counts: dict[str, int] = {}
    for name in (spec.name for spec in specs):
        while not counts.get(name):
            try:
                topic = client.list_topics(name, timeout=REQUEST_TIMEOUT).topics[name]
            except KafkaException as error:
                raise BrokerError(f"cannot describe {name}: {error.args[0].str()}") from None
            counts[name] = len(topic.partitions)
            if not topic.partitions:
                if time.monotonic() > deadline:
                    raise BrokerError(f"topic {name} did not appear: {topic.error}")
                time.sleep(0.05)
    return counts


def _check_partitions(spec: TopicSpec, found: int) -> None:
    if spec.exact and found != spec.partitions:
        raise BrokerError(
            f"topic {spec.name} has {found} partition(s), but needs {spec.partitions}"
        )


def _check_cleanup(admin: AdminClient, specs: list[TopicSpec]) -> None:
    if not specs:
        return
    resources = [ConfigResource(ResourceType.TOPIC, spec.name) for spec in specs]
    answers = admin.describe_configs(resources, request_timeout=REQUEST_TIMEOUT)
    for spec, resource in zip(specs, resources, strict=True):
        try:
            found = answers[resource].result()["cleanup.policy"].value
        except (KafkaException, KeyError) as error:
            why = "it is not shown" if isinstance(error, KeyError) else error.args[0].str()
            log.warning(
                "cannot check that %s has cleanup.policy=%s: %s", spec.name, spec.cleanup, why
            )
            continue
        if found != spec.cleanup:
            raise BrokerError(
                f"topic {spec.name} has cleanup.policy={found}, but needs {spec.cleanup}"
            )
