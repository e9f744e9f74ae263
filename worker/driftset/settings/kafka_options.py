"""Which client properties --kafka-option may set. No message here quotes a value."""

import re
from fnmatch import fnmatch

OAUTH_EXTENSIONS = "sasl.oauthbearer.extensions"

# Both Kafka clients must agree on these, and secrets have no place on a command line.
_OWN_OPTIONS = {
    "--broker": "bootstrap.servers metadata.broker.list",
    "--app": "group.*",
    "--session-timeout": "session.timeout.ms",
    "the --tls and --sasl options": "security.* *ssl* sasl* *password* *secret*",
}
_RESERVED = (
    "*acks *idempotence transactional.id isolation.level *auto.commit* auto.offset.* "
    "enable.auto.* enable.partition.eof delivery.report.* allow.auto.create.topics logger"
)


def parse_kafka_options(entries: tuple[str, ...]) -> tuple[str, ...]:
    """One `KEY=VALUE` each. A comma separates two only where the name of a property follows."""
    options = [o for entry in entries for o in re.split(r",\s*(?=\w+(?:\.\w+)+ *=)", entry)]
    return tuple(map(_checked, options))


def _checked(option: str) -> str:
    match = re.fullmatch(r" *([a-z][a-z\d._]*) *= *(.*?) *", option)
    if not match:
        raise ValueError("expected KEY=VALUE, with a property of librdkafka as the key")
    key, value = match.groups()
    if key == OAUTH_EXTENSIONS:
        if not re.fullmatch(r"[A-Za-z]+=[^,]*(,[A-Za-z]+=[^,]*)*", value):
            raise ValueError(f"{key} takes NAME=VALUE pairs with commas between")
    elif own := [name for name, keys in _OWN_OPTIONS.items() if _among(key, keys)]:
        raise ValueError(f"use {own[0]} in place of {key}")
    elif _among(key, _RESERVED):
        raise ValueError(f"{key} cannot be set, as the guarantees rest on it")
    elif key.endswith((".ms", ".bytes")) and not re.fullmatch(r"-?[0-9]+", value):
        raise ValueError(f"{key} takes a whole number")  # librdkafka would read 3m as 3
    return f"{key}={value}"


def _among(key: str, patterns: str) -> bool:
    return any(fnmatch(key.removeprefix("topic."), pattern) for pattern in patterns.split())
