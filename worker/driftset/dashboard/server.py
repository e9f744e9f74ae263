"""Serves the page from one thread, while others keep its board current."""

import asyncio
import errno
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from threading import Event, Thread

import msgspec
import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from driftset.dashboard.answers import routes
from driftset.dashboard.answers.query import Query
from driftset.dashboard.board import Board
from driftset.dashboard.following import follow_messages, follow_related, follow_workers
from driftset.errors import SettingsError
from driftset.kafka.connection import check_reachable
from driftset.settings.connection import ConnectionSettings
from driftset.settings.observability import parse_address
from driftset.settings.output import DashboardSettings

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
_LONGEST_ADDRESS = 1 << 20  # it holds the charted itemsets
_TABLE_THREADS = 4


@contextmanager
def serve(connection: ConnectionSettings, settings: DashboardSettings) -> Iterator[str]:
    """Run the dashboard in the background, and give its address."""
    check_reachable(connection)
    board = Board(connection.app)
    board.health.replaying = True
    loops = (
        partial(f, connection, board) for f in (follow_messages, follow_workers, follow_related)
    )
    with serve_board(board, settings) as url, _in_background(*loops):
        yield url


@contextmanager
def serve_board(board: Board, settings: DashboardSettings) -> Iterator[str]:
    # Tables have threads of their own, so that slow ones never keep the status waiting.
    with _listen(settings) as listener, ThreadPoolExecutor(_TABLE_THREADS) as tables:
        host, port, *_ = listener.getsockname()
        application = _application(board, tables, private=ip_address(host).is_loopback)
        with _in_background(lambda stop: asyncio.run(_run(application, listener, stop))):
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}/"


async def _run(application: web.Application, listener: socket.socket, stop: Event) -> None:
    runner = web.AppRunner(
        application,
        access_log=None,
        shutdown_timeout=1,
        max_line_size=_LONGEST_ADDRESS,
        handler_cancellation=True,  # a request that is given up leaves the queue
    )
    await runner.setup()
    await web.SockSite(runner, listener).start()
    while not stop.is_set():
        await asyncio.sleep(0.1)
    await runner.cleanup()


@contextmanager
def _in_background(*loops: Callable[[Event], None]) -> Iterator[None]:
    """Run each in a thread, and at the end set their event and wait for them."""
    stop = Event()
    threads = [Thread(target=loop, args=[stop], daemon=True) for loop in loops]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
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


def _application(board: Board, tables: ThreadPoolExecutor, *, private: bool) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any web site could otherwise read the page, by pointing a name of its own at loopback.
        if private and not _is_local(request):
            raise web.HTTPForbidden(text="Ask for this page as localhost.\n")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    files = {p.relative_to(_STATIC).as_posix(): p for p in _STATIC.rglob("*") if p.is_file()}

    async def file(request: web.Request) -> web.FileResponse:
        if path := files.get(request.match_info.get("name", "index.html")):
            return web.FileResponse(path)
        raise web.HTTPNotFound

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="OK\n")

    async def answer(request: web.Request) -> web.Response:
        is_view = request.match_info["part"] == "view"
        threads, find = (None, routes.view) if is_view else (tables, routes.table)
        loop = asyncio.get_running_loop()
        found = await loop.run_in_executor(threads, find, board, _query(request))
        body = orjson.dumps(found, option=orjson.OPT_UTC_Z)
        return web.Response(body=body, content_type="application/json")

    async def download(request: web.Request) -> web.Response:
        query = _query(request)
        body = await asyncio.wrap_future(tables.submit(routes.download, board, query))
        headers = {"Content-Disposition": f'attachment; filename="{query.table}.csv"'}
        return web.Response(body=body, content_type="text/csv", charset="utf-8", headers=headers)

    application = web.Application(middlewares=[guard])
    application.add_routes(
        [
            web.get("/", file),
            web.get("/healthz", health),
            web.get("/{part:view|table}", answer),
            web.get("/download", download),
            web.get("/static/{name:.+}", file),
        ]
    )
    return application


def _query(request: web.Request) -> Query:
    try:
        return msgspec.json.decode(request.query.get("q", "{}"), type=Query)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"{error}\n") from None


def _is_local(request: web.Request) -> bool:
    with suppress(ValueError):
        host = request.url.host or ""
        return host == "localhost" or ip_address(host).is_loopback
    return False
