import json
import re
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from driftset.dashboard.board import Board
from driftset.dashboard.server import serve, serve_board
from driftset.errors import SettingsError
from driftset.settings.connection import ConnectionSettings
from driftset.settings.output import DashboardSettings
from driftset.testing.process import Process
from driftset.testing.support import wait_for
from tests.client.topics import OutputTopics
from tests.results.samples import drift, snapshot


def request(url, path, body=None, **headers):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


@pytest.fixture(scope="module")
def url():
    with serve_board(Board("shop"), DashboardSettings(listen="127.0.0.1:0")) as url:
        yield url


def test_loopback_is_the_default_and_answers_only_to_local_names(url):
    assert DashboardSettings().listen.startswith("127.0.0.1:")
    assert request(url, "/", Host="localhost:8080")[0] == 200
    assert request(url, "/", Host="[::1]:8080")[0] == 200
    assert request(url, "/view", "{}", Host="shop.example")[0] == 403


@pytest.mark.parametrize("body", [b"", b"\xff", b'{"itemset_rows":99999}', b'{"lines":[[]]}'])
def test_a_bad_query_is_refused(url, body):
    assert request(url, "/view", body)[0] == 400


def test_a_taken_port_is_one_line(url):
    settings = DashboardSettings(listen=urlsplit(url).netloc)
    with (
        pytest.raises(SettingsError, match="--listen: cannot listen"),
        serve_board(Board("shop"), settings),
    ):
        pass


def test_the_command_follows_the_topics_until_it_is_stopped(
    driftset_broker, driftset_app, tmp_path
):
    topics = OutputTopics(driftset_broker, driftset_app)
    topics.publish(snapshot(1), snapshot(2), drift())
    command = [
        sys.executable,
        "-m",
        "driftset",
        "dashboard",
        *topics.flags,
        "--listen",
        "127.0.0.1:0",
    ]
    with Process(command, tmp_path / "log") as dashboard:
        dashboard.wait_until(lambda: "http://" in dashboard.log, "it serves")
        url = re.search(r"http://\S+", dashboard.log)[0]
        topics.publish(snapshot(3))

        def shows_everything():
            answer = json.loads(request(url, "/view", "{}")[1])
            return answer.get("drift_count") and answer["chart"]["positions"][-1:] == [3]

        wait_for(shows_everything, "the newest snapshot", 30)
        assert request(url, "/healthz")[0] == 200
        assert dashboard.stop() == 0
        assert dashboard.log == f"The dashboard is at {url}\n"


def test_before_any_worker_it_waits_and_says_so(driftset_broker, driftset_app):
    def shown(key):
        return json.loads(request(url, "/view", "{}")[1])[key]

    connection = ConnectionSettings(broker=driftset_broker.address, app=driftset_app)
    with serve(connection, DashboardSettings(listen="127.0.0.1:0")) as url:
        assert f"no topic {driftset_app}.itemsets" in wait_for(lambda: shown("problem"), "a reason")
        OutputTopics(driftset_broker, driftset_app).publish(snapshot(1))
        wait_for(lambda: shown("streams") and not shown("problem"), "the snapshot")
