"""Certificates and tokens, in the one form that both Kafka clients are given them."""

import ssl
import time
from base64 import b64encode
from http.client import HTTPException
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

import orjson

from driftset.errors import BrokerError, SettingsError
from driftset.settings.connection import ConnectionSettings

TOKEN_TIMEOUT = 8
ASSUMED_TOKEN_LIFE = 300  # seconds, as OAuth lets an endpoint leave `expires_in` out


def key_password(connection: ConnectionSettings) -> str:
    secret = connection.tls_key_password
    return secret.get_secret_value() if secret else ""


def tls_context(connection: ConnectionSettings) -> ssl.SSLContext:
    """A context that verifies the broker's certificate and host name."""
    try:
        context = ssl.create_default_context(cafile=connection.tls_ca)
    except ssl.SSLError:
        raise SettingsError(f"--tls-ca: {connection.tls_ca} holds no PEM certificate") from None
    # Python 3.13 alone would refuse private authorities that librdkafka and Java accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if connection.tls_cert:
        try:
            context.load_cert_chain(
                connection.tls_cert, connection.tls_key, key_password(connection)
            )
        except ssl.SSLError:
            raise SettingsError(
                "--tls-cert and --tls-key must be a PEM certificate and its key, "
                "with DRIFTSET_TLS_KEY_PASSWORD set if the key has a password"
            ) from None
    return context


def fetch_token(connection: ConnectionSettings) -> tuple[str, float]:
    """An access token by OAuth's client credentials grant, and the time at which it expires."""
    url = str(connection.oauth_token_url)
    form = {"grant_type": "client_credentials"}
    if connection.oauth_scope:
        form["scope"] = connection.oauth_scope
    client = f"{quote_plus(str(connection.sasl_username))}:{quote_plus(connection.password())}"
    request = Request(url, urlencode(form).encode())
    request.add_unredirected_header("Authorization", f"Basic {b64encode(client.encode()).decode()}")
    context = ssl.create_default_context()
    if connection.tls_ca:
        context.load_verify_locations(connection.tls_ca)
    try:
        with urlopen(request, timeout=TOKEN_TIMEOUT, context=context) as response:
            grant = orjson.loads(response.read())
        token = str(grant["access_token"])
        return token, time.time() + float(grant.get("expires_in", ASSUMED_TOKEN_LIFE))
    except (OSError, HTTPException) as error:
        raise BrokerError(f"cannot get an OAuth token from {url}: {error}") from None
    except (ValueError, LookupError, TypeError):
        raise BrokerError(f"the answer of {url} holds no OAuth token") from None
