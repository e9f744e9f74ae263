"""What `Reader` and `Recommender` do with their arguments."""

from collections.abc import Iterable
from typing import Any

from confluent_kafka.admin import AdminClient

from driftset.client.tail import Tail
from driftset.errors import BrokerError
from driftset.kafka.connection import check_reachable, open_client
from driftset.settings.connection import ConnectionSettings


def connection_of(
    broker: str | ConnectionSettings | None, app: str | None, security: dict[str, Any]
) -> ConnectionSettings:
    if isinstance(broker, ConnectionSettings):
        return broker
    return ConnectionSettings.from_environment(broker=broker, app=app, **security)


def streams_of(streams: Iterable[str] | None) -> frozenset[str] | None:
    if streams is None:
        return None
    return frozenset([streams] if isinstance(streams, str) else streams)


def open_tails(
    connection: ConnectionSettings, topics: list[str], timeout: float, advice: str
) -> list[Tail]:
    """If the first topic is missing, the error names the apps that have it, or gives the advice."""
    existing = check_reachable(connection).topics
    if topics[0] not in existing:
        suffix = topics[0].removeprefix(connection.app)
        apps = sorted(topic.removesuffix(suffix) for topic in existing if topic.endswith(suffix))
        hint = f"the apps there are {', '.join(apps[:10])}; or {advice}" if apps else advice
        raise BrokerError(f"Kafka at {connection.broker} has no topic {topics[0]}: {hint}")
    admin = open_client(AdminClient, connection, {"allow.auto.create.topics": False})
    return [Tail(connection, admin, topic, timeout) for topic in topics]
