"""Configures confluent-kafka clients, and explains in one line why one cannot connect."""

import logging
import re
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata

from driftset.errors import BrokerError
from driftset.kafka.security import fetch_token, key_password, tls_context
from driftset.settings.connection import ConnectionSettings

ATTEMPTS = (0.25, 0.25, 0.5, 1, 2, 5)  # seconds: a refusal is seen early, a slow link has time
REQUEST_TIMEOUT = 30

_client_log = logging.getLogger("librdkafka")
_client_log.addHandler(logging.NullHandler())


def confluent_config(connection: ConnectionSettings) -> dict[str, Any]:
    """What every client needs. It holds secrets, so it must not be logged."""
    config: dict[str, Any] = {
        "bootstrap.servers": connection.broker,
        "client.id": connection.app,
        "logger": _client_log,
        "socket.keepalive.enable": True,
        "socket.nagle.disable": True,
        "reconnect.backoff.max.ms": 2_000,
    }
    transport = "ssl" if connection.encrypted else "plaintext"
    config["security.protocol"] = f"sasl_{transport}" if connection.sasl_mechanism else transport
    if connection.tls_ca:
        config["ssl.ca.location"] = str(connection.tls_ca)
    if connection.tls_cert:
        config["ssl.certificate.location"] = str(connection.tls_cert)
        config["ssl.key.location"] = str(connection.tls_key or connection.tls_cert)
        config["ssl.key.password"] = key_password(connection)
    if connection.sasl_mechanism:
        config["sasl.mechanism"] = connection.sasl_mechanism.upper()
    if connection.sasl_mechanism == "oauthbearer":
        config["oauth_cb"] = lambda _: fetch_token(connection)
    elif connection.sasl_mechanism:
        config["sasl.username"] = connection.sasl_username
        config["sasl.password"] = connection.password()
    return config


def producer_config(connection: ConnectionSettings) -> dict[str, Any]:
    """For a producer whose retries neither repeat nor reorder records."""
    return confluent_config(connection) | {"enable.idempotence": True, "compression.type": "lz4"}


def check_reachable(connection: ConnectionSettings) -> ClusterMetadata:
    return connect(connection)[1]


def connect(connection: ConnectionSettings) -> tuple[AdminClient, ClusterMetadata]:
    """A client that has logged in, and the cluster as it sees it."""
    # Both fail with a better message here than they would inside librdkafka.
    if connection.encrypted:
        tls_context(connection)
    if connection.oauth_token_url:
        fetch_token(connection)

    errors: list[KafkaError] = []
    admin = AdminClient(confluent_config(connection) | {"error_cb": errors.append, "log_level": 0})
    for patience in ATTEMPTS:
        with suppress(KafkaException):
            return admin, admin.list_topics(timeout=patience)
        admin.poll(0)
        if _hopeless(errors, len(connection.servers)):
            break
    raise BrokerError(_explain(connection, errors))


def _hopeless(errors: list[KafkaError], servers: int) -> bool:
    """One failure proves little: a name may have an IPv6 address as well as the right one."""
    codes = [error.code() for error in errors]
    all_down = KafkaError._ALL_BROKERS_DOWN in codes and len(errors) > 4 * servers
    return all_down or KafkaError._AUTHENTICATION in codes


def _explain(connection: ConnectionSettings, errors: list[KafkaError]) -> str:
    kafka = f"Kafka at {connection.broker}"
    reasons = {error.code(): _reason(error) for error in errors}
    reasons.pop(KafkaError._ALL_BROKERS_DOWN, None)
    if reason := reasons.get(KafkaError._AUTHENTICATION):
        return f"{kafka} refused the login of {connection.sasl_username!r}: {reason}"
    if reason := reasons.get(KafkaError._SSL):
        return f"TLS with {kafka} failed: {reason}"
    reason = next(reversed(reasons.values()), f"no answer within {sum(ATTEMPTS):g} s")
    return f"cannot reach {kafka}: {reason}"


def _reason(error: KafkaError) -> str:
    """librdkafka's message without the broker's name before it and the timings after it."""
    return re.sub(r"^\S+/\S+: | \(after \d+ms.*", "", error.str())
