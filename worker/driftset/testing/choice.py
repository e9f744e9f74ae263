"""Picks the best broker that this machine can give."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from driftset.kafka.connection import check_reachable
from driftset.kafka.embedded import EmbeddedBroker, is_embedded
from driftset.settings.connection import ConnectionSettings
from driftset.testing.broker import Broker
from driftset.testing.cluster import KafkaCluster
from driftset.testing.support import UnavailableError

CHOICE_VARIABLE = "DRIFTSET_TEST_BROKER"
CONTAINER_IMAGE = "confluentinc/cp-kafka:7.8.1"  # 7.9.0 refuses the listeners of testcontainers
CONTAINER_TIMEOUT = 120  # seconds

_DOCKER_SOCKETS = (
    "/var/run/docker.sock",
    "~/.docker/run/docker.sock",
    "$XDG_RUNTIME_DIR/docker.sock",
)


@contextmanager
def best_broker() -> Iterator[Broker]:
    """The broker named in the environment, else a container, Maven's jars or the embedded one."""
    starters = {"container": _container, "maven": _maven, "embedded": _embedded}
    choice = os.getenv(CHOICE_VARIABLE)
    with ExitStack() as stack:
        if choice:
            yield starters[choice](stack) if choice in starters else _existing(choice)
            return
        reasons = []
        for start in starters.values():
            try:
                broker = start(stack)
                break
            except UnavailableError as error:
                reasons.append(str(error))
        if not broker.is_kafka:
            broker.description += f" ({'; '.join(reasons)})"
        yield broker


def _existing(address: str) -> Broker:
    cluster = check_reachable(ConnectionSettings(broker=address))
    return Broker(address, f"the broker at {address}", is_kafka=not is_embedded(cluster))


def _container(stack: ExitStack) -> Broker:
    sockets = (Path(os.path.expandvars(path)).expanduser() for path in _DOCKER_SOCKETS)
    if not os.getenv("DOCKER_HOST") and not any(path.exists() for path in sockets):
        raise UnavailableError("Docker is not running")
    try:
        from testcontainers.community.kafka import KafkaContainer
    except ImportError:
        raise UnavailableError("testcontainers is not installed") from None
    try:
        container = KafkaContainer(CONTAINER_IMAGE).with_kraft()
        container.with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "500")
        container.with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
        container.with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
        # `with_bind_ports` takes no address, and would publish the port to the whole network.
        container.ports[str(container.port)] = ("127.0.0.1", None)  # type: ignore[assignment]
        with ExitStack() as attempt:
            attempt.callback(container.stop)
            address = container.start(timeout=CONTAINER_TIMEOUT).get_bootstrap_server()
            check_reachable(ConnectionSettings(broker=address))
            stack.push(attempt.pop_all())
    except Exception as error:  # Docker, its HTTP client and testcontainers each have their own
        raise UnavailableError(f"Docker cannot run {CONTAINER_IMAGE}: {error!s:.300}") from None
    return Broker(address, f"Kafka in {CONTAINER_IMAGE}")


def _maven(stack: ExitStack) -> Broker:
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="driftset-kafka-"))
    return stack.enter_context(KafkaCluster(Path(folder)))


def _embedded(stack: ExitStack) -> Broker:
    address = stack.enter_context(EmbeddedBroker()).address
    return Broker(address, "the embedded broker", is_kafka=False)
