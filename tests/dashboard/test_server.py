import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from threading import Event, Semaphore
from typing import get_args
from urllib.parse import quote, urlsplit

import pytest

from driftset.dashboard.answers import routes
from driftset.dashboard.answers.query import Kind
from driftset.dashboard.board import Board
from driftset.dashboard.server import serve, serve_board
from driftset.errors import SettingsError
from driftset.settings.connection import ConnectionSettings
from driftset.settings.output import DashboardSettings
from driftset.testing.support import wait_for
from tests.client.topics import OutputTopics
from tests.dashboard.command import dashboard_process
from tests.dashboard.samples import board_of, incident, moved, recovery, shop
from tests.results.samples import drift, snapshot


def request(url, path, **headers):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()


def view(url):
    return json.loads(request(url, "/view?q=" + quote('{"stream":"all"}'))[1])


@pytest.fixture(scope="module")
def url():
    with serve_board(Board("shop"), DashboardSettings(listen="127.0.0.1:0")) as url:
        yield url


def test_loopback_is_the_default_and_answers_only_to_local_names(url):
    assert DashboardSettings().listen.startswith("127.0.0.1:")
    assert request(url, "/", Host="localhost:8080")[0] == 200
    assert request(url, "/", Host="[::1]:8080")[0] == 200
    assert request(url, "/view", Host="shop.example")[0] == 403


@pytest.mark.parametrize("query", [b"", b"\xff", b'{"page":0}', b'{"lines":[[]]}'])
def test_a_bad_query_is_refused(url, query):
    for path in "view", "table", "download":
        assert request(url, f"/{path}?q={quote(query)}")[0] == 400


def test_no_odd_query_fails():
    board = board_of(shop(target_count=8), incident(20), recovery(40, 20), moved(60))
    odd = [
        {"page": 10**30, "support": 5e-324, "confidence": 100 / 3},
        {"support": 100, "confidence": 100, "search": "\0,(*", "view": "/", "drift": "baseline"},
        {"items": ["", "bread"], "lines": [[""]], "sort": "__class__"},
        {"stream": "", "drift": ""},
        *({"sort": sort, "items": ["bread"]} for sort in ("items", "ended_time", "score", "age")),
    ]
    with serve_board(board, DashboardSettings(listen="127.0.0.1:0")) as url:
        for kind in get_args(Kind):
            for fields in odd:
                query = quote(json.dumps({"stream": "all", "table": kind} | fields))
                for path in "view", "table", "download":
                    assert request(url, f"/{path}?q={query}")[0] == 200, (path, kind, fields)
        for path in "%00", "x" * 300, "%2e%2e/server.py", "parts", "%ff":
            assert request(url, f"/static/{path}")[0] == 404, path


def test_slow_tables_do_not_hold_up_the_status_and_are_dropped_when_given_up(monkeypatch):
    started, done, searches = Semaphore(0), Event(), []

    def slow(_, query):
        searches.append(query.search)
        started.release()
        done.wait(300)
        return {}

    monkeypatch.setattr(routes, "table", slow)
    with serve_board(board_of(shop()), DashboardSettings(listen="127.0.0.1:0")) as url:
        try:
            with ExitStack() as waiting:
                for _ in range(40):
                    connection = HTTPConnection(urlsplit(url).netloc)
                    waiting.enter_context(closing(connection)).request("GET", "/table")
                assert all(started.acquire(timeout=120) for _ in range(4))
                assert view(url)["streams"] == 1
            for _ in range(3):  # by then the server has seen them leave
                view(url)
        finally:
            done.set()
        request(url, "/table?q=" + quote('{"search":"last"}'))
    assert searches == ["", "", "", "", "last"]


def test_a_taken_port_is_one_line(url):
    settings = DashboardSettings(listen=urlsplit(url).netloc)
    with (
        pytest.raises(SettingsError, match="--listen: cannot listen"),
        serve_board(Board("shop"), settings),
    ):
        pass


def test_the_command_takes_all_that_the_topics_hold_and_follows_them(
    driftset_broker, driftset_app, tmp_path
):
    topics = OutputTopics(driftset_broker, driftset_app)
    topics.publish(*map(snapshot, range(200)), drift(), gone := snapshot(stream="gone"))
    with dashboard_process(driftset_broker, driftset_app, tmp_path) as (dashboard, url):
        wait_for(lambda: view(url)["streams"] == 2, "both streams", 60)
        topics.publish(snapshot(200))
        topics.delete(gone)
        wait_for(lambda: view(url)["streams"] == 1, "a stream has expired", 60)
        wait_for(lambda: view(url)["summary"]["position"] == 200, "the newest snapshot", 60)
        assert [point["position"] for point in view(url)["points"]] == list(range(201))
        assert len(view(url)["drifts"]) == 1
        assert request(url, "/healthz")[0] == 200
        assert dashboard.stop() == 0
        lines = [line for line in dashboard.log.splitlines() if "Waiting: " not in line]
        assert lines == [f"The dashboard is at {url}"]  # on a busy machine it waits for the broker


def test_before_any_worker_it_waits_and_says_so(driftset_broker, driftset_app):
    connection = ConnectionSettings(broker=driftset_broker.address, app=driftset_app)
    with serve(connection, DashboardSettings(listen="127.0.0.1:0")) as url:
        wait_for(lambda: f"no topic {driftset_app}." in view(url)["status"]["detail"], "a reason")
        OutputTopics(driftset_broker, driftset_app).publish(snapshot(1))
        wait_for(lambda: view(url)["streams"], "the snapshot")
        wait_for(lambda: view(url)["status"]["title"] != "Not reading", "the warning has gone")
