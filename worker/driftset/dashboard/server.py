"""Serves the page from one thread, while another keeps its board current."""

import asyncio
import errno
import logging
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from threading import Event, Thread

import msgspec
import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from driftset.client.reader import Reader
from driftset.dashboard.board import Board
from driftset.dashboard.view import Query, view
from driftset.errors import DriftsetError, SettingsError
from driftset.kafka.connection import check_reachable
from driftset.settings.connection import ConnectionSettings
from driftset.settings.observability import parse_address
from driftset.settings.output import DashboardSettings

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_ROUND_SECONDS = 1

log = logging.getLogger(__name__)


@contextmanager
def serve(connection: ConnectionSettings, settings: DashboardSettings) -> Iterator[str]:
    """Run the dashboard in the background, and give its address."""
    check_reachable(connection)
    board = Board(connection.app)
    with serve_board(board, settings) as url, _in_background(partial(_read, connection, board)):
        yield url


def _read(connection: ConnectionSettings, board: Board, stop: Event) -> None:
    """Wait for a worker to create the topics, then follow them."""
    while not stop.is_set():
        try:
            with Reader(connection, start="earliest", timeout=5) as reader:
                _follow(reader, board, stop)
        except DriftsetError as error:
            if board.problem != str(error):
                log.warning("Waiting: %s", error)
            board.problem = str(error)
            stop.wait(_ROUND_SECONDS)


def _follow(reader: Reader, board: Board, stop: Event) -> None:
    """Take every snapshot for the chart's sake, but never stay more than a round behind."""
    while not stop.is_set():
        try:
            deadline = time.monotonic() + _ROUND_SECONDS
            while time.monotonic() < deadline and not stop.is_set():
                if message := reader.poll(0.1):
                    board.add(message)
            board.keep_only(reader.streams())
            board.problem = None
        except DriftsetError as error:
            board.problem = str(error)
        except Exception:
            board.problem = "The dashboard has stopped reading: see its log"
            raise


@contextmanager
def serve_board(board: Board, settings: DashboardSettings) -> Iterator[str]:
    with _listen(settings) as listener:
        host, port, *_ = listener.getsockname()
        application = _application(board, private=ip_address(host).is_loopback)
        with _in_background(lambda stop: asyncio.run(_run(application, listener, stop))):
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}/"


async def _run(application: web.Application, listener: socket.socket, stop: Event) -> None:
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    while not stop.is_set():
        await asyncio.sleep(0.1)
    await runner.cleanup()


@contextmanager
def _in_background(work: Callable[[Event], None]) -> Iterator[None]:
    """Run `work` in a thread, and at the end set its event and wait for it."""
    stop = Event()
    thread = Thread(target=work, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _listen(settings: DashboardSettings) -> socket.socket:
    host, port = parse_address(settings.listen)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and "listen" not in settings.model_fields_set:
            return socket.create_server((host, 0))
        raise SettingsError(f"--listen: cannot listen on {host}:{port}: {error.strerror}") from None


def _application(board: Board, *, private: bool) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any web site could otherwise read the page, by pointing a name of its own at loopback.
        if private and not _is_local(request):
            raise web.HTTPForbidden(text="Ask for this page as localhost.\n")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="OK\n")

    async def answer(request: web.Request) -> web.Response:
        try:
            query = msgspec.json.decode(await request.read(), type=Query)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise web.HTTPBadRequest(text=f"{error}\n") from None
        body = orjson.dumps(view(board, query), option=orjson.OPT_UTC_Z)
        return web.Response(body=body, content_type="application/json")

    application = web.Application(middlewares=[guard])
    application.add_routes(
        [
            web.get("/", page),
            web.get("/healthz", health),
            web.post("/view", answer),
            web.static("/static", _STATIC),
        ]
    )
    return application


def _is_local(request: web.Request) -> bool:
    with suppress(ValueError):
        host = request.url.host or ""
        return host == "localhost" or ip_address(host).is_loopback
    return False
