"""Options that say how to reach Kafka."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from driftset.settings.base import Settings, flag
from driftset.settings.kafka_options import OAUTH_EXTENSIONS, parse_kafka_options

MAX_APP_LENGTH = 200  # leaves room for suffixes in Kafka's 249 characters


def _parse_servers(value: object) -> str:
    entries = value if isinstance(value, list | tuple) else str(value).split(",")
    return ",".join(_parse_server(str(entry).strip()) for entry in entries or [""])


def _parse_server(entry: str) -> str:
    pattern = r"(?:kafka://|plaintext://)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?"
    match = re.fullmatch(pattern, entry, re.IGNORECASE)
    if not match or not 0 < int(port := match[2] or 9092) < 65_536:
        # The entry is not quoted, as a mistaken URL may hold a password.
        raise ValueError("expected HOST:PORT, or several of them with commas between")
    return f"{match[1]}:{port}"


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) or name in (".", ".."):
        raise ValueError(f"a Kafka name has up to 249 letters, digits, . _ or -, not {name!r}")
    return name


def _check_readable(path: Path) -> Path:
    path = path.expanduser()
    if not path.is_file() or not os.access(path, os.R_OK):
        raise ValueError(f"cannot read {path}")
    return path


def _check_token_url(url: str) -> str:
    parts = urlsplit(url)
    local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not (parts.scheme == "https" or local) or not parts.hostname or parts.username:
        raise ValueError("expected an https:// address without a user name in it")
    return url


KafkaName = Annotated[str, AfterValidator(_check_name)]
ReadableFile = Annotated[Path, AfterValidator(_check_readable)]
Mechanism = Literal["plain", "scram-sha-256", "scram-sha-512", "oauthbearer"]


class ConnectionSettings(Settings):
    broker: Annotated[str, BeforeValidator(_parse_servers)] = Field(title="HOST:PORT")
    """Kafka's bootstrap servers, with commas between."""

    app: KafkaName = Field("driftset", max_length=MAX_APP_LENGTH, title="NAME")
    """The prefix of this application's topics and consumer groups."""

    tls: bool = False
    """Encrypt the connection and verify the broker's certificate. Any other TLS or SASL option
    turns it on; --no-tls allows SASL in the clear."""

    tls_ca: ReadableFile | None = Field(None, title="FILE")
    """Certificates (PEM) to trust in place of the system's."""

    tls_cert: ReadableFile | None = Field(None, title="FILE")
    """This client's certificate (PEM), for mutual TLS."""

    tls_key: ReadableFile | None = Field(None, title="FILE")
    """The private key (PEM) of --tls-cert, if that file does not hold it."""

    tls_key_password: SecretStr | None = None
    """The password of the private key."""

    sasl_mechanism: Annotated[Mechanism, BeforeValidator(lambda v: str(v).lower())] | None = Field(
        None, title="NAME"
    )
    """How to log in: plain, scram-sha-256, scram-sha-512 or oauthbearer."""

    sasl_username: str | None = Field(None, title="NAME")
    """The user name, or OAuth's client id."""

    sasl_password: SecretStr | None = None
    """The password, or OAuth's client secret."""

    sasl_password_file: ReadableFile | None = Field(None, title="FILE")
    """A file that holds the password or OAuth's client secret; or set DRIFTSET_SASL_PASSWORD."""

    oauth_token_url: Annotated[str, AfterValidator(_check_token_url)] | None = Field(
        None, title="URL"
    )
    """The endpoint that grants tokens for OAuth client credentials."""

    oauth_scope: str | None = Field(None, title="SCOPE")
    """The scope to ask that endpoint for."""

    kafka_option: Annotated[
        tuple[str, ...],
        BeforeValidator(lambda v: v.splitlines() if isinstance(v, str) else v),
        AfterValidator(parse_kafka_options),
    ] = Field((), title="KEY=VALUE", repr=False)
    """A client property by librdkafka's name, such as compression.codec=none or client.rack=a."""

    @classmethod
    def from_environment(cls, **keywords: Any) -> Self:
        """Settings from keywords, and from `DRIFTSET_*` variables where those give none."""
        variables = {name: os.getenv(f"DRIFTSET_{name.upper()}") for name in cls.model_fields}
        given = {name: value for name, value in keywords.items() if value is not None}
        return cls(**{name: value for name, value in variables.items() if value} | given)

    @property
    def servers(self) -> list[str]:
        return self.broker.split(",")

    @property
    def client_properties(self) -> dict[str, str]:
        return dict(option.split("=", 1) for option in self.kafka_option)

    @property
    def oauth_extensions(self) -> dict[str, str]:
        pairs = self.client_properties.get(OAUTH_EXTENSIONS, "").split(",")
        return dict(pair.split("=", 1) for pair in pairs if pair)

    @property
    def encrypted(self) -> bool:
        if "tls" in self.model_fields_set:
            return self.tls
        return bool(self.tls_ca or self.tls_cert or self.sasl_mechanism)

    def password(self) -> str:
        if self.sasl_password_file:
            return self.sasl_password_file.read_text("utf-8-sig", "replace").rstrip("\r\n")
        return self.sasl_password.get_secret_value() if self.sasl_password else ""

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        for option, needed in [
            ("tls_key", "tls_cert"),
            ("sasl_mechanism", "sasl_username"),
            ("sasl_username", "sasl_mechanism"),
        ]:
            if getattr(self, option) and not getattr(self, needed):
                raise ValueError(f"{flag(option)} needs {flag(needed)}")
        if self.sasl_mechanism and not self.password():
            raise ValueError("set DRIFTSET_SASL_PASSWORD, or give --sasl-password-file")
        if (self.sasl_mechanism == "oauthbearer") != bool(self.oauth_token_url):
            raise ValueError("--sasl-mechanism oauthbearer and --oauth-token-url need each other")
        if (self.tls_ca or self.tls_cert) and not self.encrypted:
            raise ValueError("--tls-ca and --tls-cert have no use with --no-tls")
        return self


class TopicSettings(Settings):
    topic: tuple[KafkaName, ...] = Field(("transactions",), min_length=1, title="NAME")
    """The topic of baskets. A worker takes several."""

    replication_factor: int | None = Field(None, ge=1, le=100, title="N")
    """The copies that a new topic keeps: 3, or one per broker on a smaller cluster."""
