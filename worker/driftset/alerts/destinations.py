"""Alertmanager and webhooks. A URL may hold a secret, so no message shows any part of it."""

import hashlib
import html
import time
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

import orjson

from driftset.alerts.alert import Alert, as_text
from driftset.errors import DriftsetError
from driftset.results import wire

TIMEOUT = 10  # seconds
LEAST_FIRING = 2  # seconds: Alertmanager tells nobody of an alert that is resolved at once
GRACE = timedelta(minutes=5)
"""How long after an alert's deadline Alertmanager ends it, should the forwarder be down."""


class DeliveryError(DriftsetError):
    """The destination has not confirmed the request, which should be made again."""


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """urllib would follow with a GET that has no body, and take that for success."""


class Destination(ABC):
    def __init__(self, url: str, number: int) -> None:
        self.name = f"{type(self).__name__.lower()} {number}"
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        self._url = parts._replace(netloc=host)
        self._headers = {"Content-Type": "application/json", "User-Agent": "driftset"}
        if login:
            pair = unquote_to_bytes(login if ":" in login else f"{login}:")
            self._headers["Authorization"] = f"Basic {b64encode(pair).decode()}"
        self._opener = build_opener(_NoRedirects)

    @property
    def digest(self) -> str:
        """Tells destinations apart across restarts."""
        return hashlib.sha256(self._url.geturl().encode()).hexdigest()[:12]

    @abstractmethod
    def send(self, alert: Alert) -> None:
        """Report that an alert has begun to fire, or is resolved."""

    @abstractmethod
    def repeat(self, firing: Sequence[Alert]) -> None:
        """Report which alerts still fire, if the destination can forget them."""

    def _post(self, path: str, body: object) -> None:
        url = self._url._replace(path=path).geturl()
        request = Request(url, orjson.dumps(body, option=orjson.OPT_UTC_Z), self._headers)
        try:
            self._opener.open(request, timeout=TIMEOUT).close()
        except HTTPError as error:
            error.close()
            raise DeliveryError(f"it answers with status {error.code}") from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise DeliveryError(getattr(cause, "strerror", None) or type(cause).__name__) from None


class Alertmanager(Destination):
    """Alerts with the same labels are one alert to it, so a repeat does no harm."""

    def __init__(self, url: str, number: int) -> None:
        super().__init__(url, number)
        self._path = self._url.path.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts"
        self._last_fired = 0.0

    def send(self, alert: Alert) -> None:
        if alert.status == "resolved":
            time.sleep(max(0, self._last_fired + LEAST_FIRING - time.monotonic()))
        self._post(self._path, [self._body(alert)])
        if alert.status == "firing":
            self._last_fired = time.monotonic()

    def repeat(self, firing: Sequence[Alert]) -> None:
        """It keeps alerts only in memory. An empty list still shows whether it can be reached."""
        self._post(self._path, list(map(self._body, firing)))

    @staticmethod
    def _body(alert: Alert) -> object:
        now = datetime.now(UTC)
        return {
            "labels": {
                "alertname": "DriftsetDrift",
                "severity": alert.severity,
                "app": alert.app,
                "stream": as_text(alert.event.stream),
                "epoch": str(alert.event.epoch),
                "id": as_text(alert.event.id),
            },
            "annotations": {"summary": alert.summary, "description": alert.description},
            "startsAt": min(alert.published, now),
            # Without an end, it would resolve the alert after a few minutes without a repeat.
            "endsAt": max(alert.deadline, now) + GRACE if alert.status == "firing" else now,
        }


class Webhook(Destination):
    def send(self, alert: Alert) -> None:
        words = f"{alert.summary}\n{alert.description}".replace("`", r"\x60")
        body = {
            "status": alert.status,
            "severity": alert.severity,
            "app": alert.app,
            "stream": alert.event.stream,
            "epoch": alert.event.epoch,
            "id": alert.event.id,
            "summary": alert.summary,
            "description": alert.description,
            # Chats show this field, and interpret nothing inside a code block.
            "text": f"```\n{html.escape(words, quote=False)}\n```",
            "event": orjson.Fragment(wire.encode(alert.event)),
            "resolved_by": alert.ending and orjson.Fragment(wire.encode(alert.ending)),
        }
        self._post(self._url.path, body)

    def repeat(self, firing: Sequence[Alert]) -> None:
        """A webhook is told of each alert once."""
