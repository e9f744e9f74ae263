"""Options for logs, probes and metrics."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from driftset.settings.base import Settings


def parse_address(value: object) -> tuple[str, int]:
    """The host and port of `HOST:PORT`. A port alone is on loopback."""
    match = re.fullmatch(r"(?:(?:([\w.-]+)|\[([\da-fA-F:.]+)\])?:)?(\d{1,5})", str(value).strip())
    if not match or int(match[3]) > 65_535:
        raise ValueError(f"expected HOST:PORT, not {value!r}")
    return match[1] or match[2] or "127.0.0.1", int(match[3])


def _check_http(value: object) -> str:
    if value != "off":
        parse_address(value)
    return str(value)


class HttpSettings(Settings):
    http: Annotated[str, BeforeValidator(_check_http)] = Field("127.0.0.1:6066", title="HOST:PORT")
    """Where to serve /healthz, /readyz and /metrics, or `off`."""


class LogSettings(Settings):
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda v: str(v).lower())
    ] = "info"
    """The least level to log. At debug, Faust and the Kafka clients speak too."""

    log_format: Literal["text", "json"] = "text"
    """Lines for people, or one JSON object a line."""
