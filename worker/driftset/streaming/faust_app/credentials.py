"""The connection settings, as Faust's Kafka client takes them."""

import asyncio
import time
from typing import Any

import faust
from aiokafka.abc import AbstractTokenProvider
from faust.auth import Credentials, OAuthCredentials

from driftset.kafka.security import fetch_token, tls_context
from driftset.settings.connection import ConnectionSettings

RENEWAL_POINT = 0.8  # of a token's life, as in librdkafka

_NUMBERS = {
    "connections.max.idle.ms": "consumer_connections_max_idle_ms",
    "metadata.max.age.ms": "consumer_metadata_max_age_ms",
    "max.partition.fetch.bytes": "consumer_max_fetch_size",
}


def faust_options(connection: ConnectionSettings) -> dict[str, Any]:
    """Faust's settings for the brokers, the login, and each --kafka-option that it has too."""
    given = connection.client_properties
    numbers = {ours: int(given[key]) for key, ours in _NUMBERS.items() if key in given}
    return {
        "broker": [f"kafka://{server}" for server in connection.servers],
        "broker_credentials": faust_credentials(connection),
        "broker_client_id": given.get("client.id", connection.app),
        "consumer_max_fetch_size": 2 * 2**20,
        **{name: number for name, number in numbers.items() if number > 0},  # 0 means "never"
    }


def faust_credentials(connection: ConnectionSettings) -> Credentials | None:
    context = tls_context(connection) if connection.encrypted else None
    if connection.sasl_mechanism == "oauthbearer":
        return OAuthCredentials(oauth_cb=_Tokens(connection), ssl_context=context)
    if connection.sasl_mechanism:
        return faust.SASLCredentials(
            username=connection.sasl_username,
            password=connection.password(),
            mechanism=connection.sasl_mechanism.upper(),
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """aiokafka asks for a token at each new connection."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self._connection = connection
        self._token = ""
        self._renew_at = 0.0

    async def token(self) -> str:
        if (now := time.time()) >= self._renew_at:
            self._token, expiry = await asyncio.to_thread(fetch_token, self._connection)
            self._renew_at = now + RENEWAL_POINT * (expiry - now)
        return self._token

    def extensions(self) -> dict[str, str]:
        return self._connection.oauth_extensions
