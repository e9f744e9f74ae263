"""Configures confluent-kafka clients, and explains in one line why one cannot connect."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata

from driftset.errors import BrokerError, SettingsError
from driftset.kafka.security import fetch_token, key_password, tls_context
from driftset.settings.connection import ConnectionSettings

ATTEMPTS = (0.25, 0.25, 0.5, 1, 2, 5)  # seconds: a refusal is seen early, a slow link has time
REQUEST_TIMEOUT = 30

# What librdkafka's words mean in terms of driftset's options.
_ADVICE = {
    "certificate verify failed": "its certificate has expired, is for another host name, or is "
    "from an authority that --tls-ca must name",
    "alert .*(certificate|unknown ca)": "it needs a --tls-cert from an authority that it trusts",
    "SSL handshake failed: Disconnected": "it hung up on TLS; without TLS, give --no-tls",
    "Disconnected.*state APIVERSION": "it hung up; if this port is Kafka's, it may need --tls",
    "Disconnected.*state UP": "it hung up; it may need --sasl-mechanism",
}

Client = TypeVar("Client")

_client_log = logging.getLogger("librdkafka")
_client_log.addHandler(logging.NullHandler())


def open_client(
    kind: Callable[[dict[str, Any]], Client],
    connection: ConnectionSettings,
    config: Mapping[str, Any],
) -> Client:
    """A producer, consumer or admin client. The user's --kafka-option wins over `config`."""
    try:
        return kind({**confluent_config(connection), **config, **connection.client_properties})
    except KafkaException as error:
        if not connection.kafka_option:
            raise
        raise SettingsError(f"--kafka-option: {error.args[0].str()}") from None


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
        config["oauth_cb"] = lambda _: (*fetch_token(connection), "", connection.oauth_extensions)
    elif connection.sasl_mechanism:
        config["sasl.username"] = connection.sasl_username
        config["sasl.password"] = connection.password()
    return config


def check_reachable(connection: ConnectionSettings) -> ClusterMetadata:
    return connect(connection)[1]


def connect(connection: ConnectionSettings) -> tuple[AdminClient, ClusterMetadata]:
    """A client that has logged in, and the cluster as it sees it."""
    # Both fail with a better message here than they would inside librdkafka.
    if connection.encrypted:
        tls_context(connection)
    if connection.oauth_token_url:
        fetch_token(connection)

    failures = _Failures(connection)
    admin = open_client(AdminClient, connection, {"logger": failures})
    for patience in ATTEMPTS:
        with suppress(KafkaException):
            return admin, admin.list_topics(timeout=patience)
        admin.poll(0)
        if failures.are_final():
            break
    raise BrokerError(failures.explanation())


class _Failures(logging.Logger):
    """Listens to librdkafka's log, since a server that hangs up is reported nowhere else."""

    def __init__(self, connection: ConnectionSettings) -> None:
        super().__init__("failures")
        self._connection = connection
        self._counts: Counter[str] = Counter()
        self._last = f"no answer within {sum(ATTEMPTS):g} s"

    def handle(self, record: logging.LogRecord) -> None:
        if failure := re.match(r"FAIL .*?([^/ ]+)/bootstrap: (.*)", record.getMessage()):
            self._counts[failure[1]] += 1
            self._last = failure[2]

    def are_final(self) -> bool:
        """One failure proves little: a name may have an IPv6 address besides the right one."""
        return all(self._counts[server] > 2 for server in self._connection.servers)

    def explanation(self) -> str:
        kafka = f"Kafka at {self._connection.broker}"
        reason = self._last.partition(" (after ")[0]
        if reason.startswith("SASL"):
            return f"{kafka} refused the login of {self._connection.sasl_username!r}: {reason}"
        advice = (text for sign, text in _ADVICE.items() if re.search(sign, self._last))
        return f"cannot reach {kafka}: {next(advice, reason)}"
