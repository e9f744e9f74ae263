import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest

from driftset.dashboard.board import Board
from driftset.dashboard.server import serve, serve_board
from driftset.errors import SettingsError
from driftset.settings.connection import ConnectionSettings
from driftset.settings.output import DashboardSettings
from driftset.testing.support import wait_for
from tests.client.topics import OutputTopics
from tests.dashboard.command import dashboard_process
from tests.results.samples import drift, snapshot


def request(url, path, **headers):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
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
        assert dashboard.log == f"The dashboard is at {url}\n"


def test_before_any_worker_it_waits_and_says_so(driftset_broker, driftset_app):
    connection = ConnectionSettings(broker=driftset_broker.address, app=driftset_app)
    with serve(connection, DashboardSettings(listen="127.0.0.1:0")) as url:
        wait_for(lambda: f"no topic {driftset_app}." in view(url)["status"]["detail"], "a reason")
        OutputTopics(driftset_broker, driftset_app).publish(snapshot(1))
        wait_for(lambda: view(url)["streams"], "the snapshot")
        assert view(url)["status"]["title"] != "Not reading"
