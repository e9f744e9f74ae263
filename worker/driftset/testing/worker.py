"""The real worker, in a process of its own."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from prometheus_client.parser import text_string_to_metric_families

from driftset.settings.base import flag
from driftset.testing.broker import Broker
from driftset.testing.process import Process
from driftset.testing.support import free_port

if TYPE_CHECKING:
    from driftset.client.reader import Reader

DRIFTSET = (sys.executable, "-m", "driftset")


class WorkerProcess(Process):
    """`driftset worker` with these flags, and with keywords as flags: `min_count=2, rules=True`.

    It reads the topic `APP.transactions` unless `topic` says otherwise. `launcher` stands in for
    the `driftset` command. Of the `DRIFTSET_*` variables it sees only those in `env`.
    """

    def __init__(
        self,
        broker: Broker,
        app: str,
        folder: Path,
        /,
        *flags: str,
        launcher: Sequence[str] = DRIFTSET,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        self.broker = broker
        self.app = app
        self.port = free_port()
        defaults = {
            "broker": broker.address,
            "app": app,
            "topic": f"{app}.transactions",
            "http": f"127.0.0.1:{self.port}",
            "interval": "100ms",
            "session_timeout": "6s",
        }
        flagged = {word.partition("=")[0] for word in flags} - {"--topic"}
        options = {k: v for k, v in (defaults | options).items() if flag(k) not in flagged}
        self.topic: str = _as_list(options["topic"])[0]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("DRIFTSET_")}
        super().__init__(
            [*launcher, "worker", *_as_flags(options), *flags],
            folder / f"worker-{self.port}.log",
            {**inherited, **(env or {})},
        )

    def wait_ready(self) -> Self:
        self.wait_until(lambda: self.get("/readyz")[0] == HTTPStatus.OK, "the worker is ready")
        return self

    def get(self, path: str) -> tuple[int | None, str]:
        """The status and text of one of the worker's pages; None if it does not answer."""
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=10)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.status, response.read().decode()
        except (OSError, HTTPException):
            return None, ""

    def metric(self, name: str) -> float:
        """The sum of the samples of this name, such as `driftset_baskets_total`."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return sum(s.value for family in families for s in family.samples if s.name == name)

    def send(self, records: Iterable[Any], **options: Any) -> None:
        """Store records in the worker's topic: lists of items, or whatever its options expect."""
        self.broker.produce(self.topic, records, **options)

    def reader(self) -> "Reader":
        from driftset.client.reader import Reader

        return Reader(self.broker.address, app=self.app)


def _as_list(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _as_flags(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        if isinstance(value, bool):
            flags.append(flag(name if value else f"no_{name}"))
        elif value is not None:
            flags += [f"{flag(name)}={each}" for each in _as_list(value)]
    return flags
