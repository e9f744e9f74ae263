"""Serves /healthz, /readyz and /metrics, and nothing else."""

import errno
import logging
import os
import socket
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from driftset.errors import SettingsError
from driftset.settings.observability import HttpSettings, parse_address

Probe = Callable[[], bool]

log = logging.getLogger(__name__)


class HealthServer:
    """It has a thread of its own, so it answers while kernels compile or the event loop is busy."""

    def __init__(self, settings: HttpSettings, ready: Probe) -> None:
        self._settings = settings
        self._probes = {"/healthz": lambda: True, "/readyz": ready}
        self._server: _Server | None = None

    def __enter__(self) -> Self:
        if self._settings.http != "off":
            self._server = self._bind(*parse_address(self._settings.http))
            threading.Thread(target=self._server.serve_forever, args=[0.2], daemon=True).start()
            log.info("serving /healthz, /readyz and /metrics on %s:%d", *self.address)
        return self

    def __exit__(self, *_: object) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    @property
    def address(self) -> tuple[str, int]:
        assert self._server
        host, port, *_ = self._server.socket.getsockname()
        return host, port

    def _bind(self, host: str, port: int) -> "_Server":
        try:
            return _Server(host, port, self._probes)
        except OSError as error:
            # A second worker on a machine should just run. A chosen port has someone probing it.
            if error.errno == errno.EADDRINUSE and "http" not in self._settings.model_fields_set:
                log.warning("port %d is taken, so another is used; choose one with --http", port)
                return _Server(host, 0, self._probes)
            raise SettingsError(
                f"--http: cannot listen on {host}:{port}: {error.strerror}"
            ) from None


class _Server(ThreadingTCPServer):
    allow_reuse_address = os.name != "nt"  # there it would let two workers share a port
    daemon_threads = True

    def __init__(self, host: str, port: int, probes: dict[str, Probe]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.probes = probes
        super().__init__((host, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("a request from %s failed", client_address, exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, generate_latest(), CONTENT_TYPE_LATEST)
        elif probe := self.server.probes.get(path):
            self._answer(HTTPStatus.OK if probe() else HTTPStatus.SERVICE_UNAVAILABLE)
        else:
            self._answer(HTTPStatus.NOT_FOUND)

    def _answer(self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain") -> None:
        body = body or f"{status.phrase}\n".encode()
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)
