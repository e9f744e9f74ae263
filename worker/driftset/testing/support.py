"""Free ports, and waiting for conditions."""

import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")

# Below the ports that systems lend to outgoing connections, so a stopped server gets its own back.
_PORTS = range(10_000, 32_000)
_given_out: set[int] = set()


class UnavailableError(Exception):
    """This machine lacks what a kind of broker needs."""


def free_port() -> int:
    """A loopback port that nothing uses, and that this process has not given out before."""
    while True:
        port = secrets.choice(_PORTS)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _given_out:
                _given_out.add(port)
                return port


def wait_for(condition: Callable[[], T | None], what: str, timeout: float = 120) -> T:
    """The first true result of `condition`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.1)
    return result
