import socket
import threading
from contextlib import closing
from http.client import HTTPConnection

import pytest
from prometheus_client import REGISTRY

from driftset.errors import SettingsError
from driftset.results.itemsets import Itemsets
from driftset.results.messages import Snapshot
from driftset.settings.observability import HttpSettings
from driftset.streaming.process import metrics
from driftset.streaming.process.health import HealthServer


def get(server, path):
    with closing(HTTPConnection(*server.address, timeout=30)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.fixture
def taken_address():
    with socket.create_server(("127.0.0.1", 0)) as other:
        yield f"127.0.0.1:{other.getsockname()[1]}"


def test_probes_follow_the_worker_and_nothing_else_is_served():
    ready = threading.Event()
    with HealthServer(HttpSettings(http=0), ready.is_set) as server:
        assert server.address[0] == "127.0.0.1"
        assert (get(server, "/healthz")[0], get(server, "/readyz")[0]) == (200, 503)
        ready.set()
        assert (get(server, "/healthz")[0], get(server, "/readyz?x=1")[0]) == (200, 200)
        assert "\ndriftset_baskets_total " in get(server, "/metrics")[1]
        assert {get(server, path)[0] for path in ("/", "/table/", "/metrics/x")} == {404}


def test_a_chosen_port_that_is_taken_is_refused(taken_address):
    server = HealthServer(HttpSettings(http=taken_address), bool)
    with pytest.raises(SettingsError, match=f"--http: cannot listen on {taken_address}"), server:
        pass


def test_a_default_port_that_is_taken_gives_way_to_a_free_one(taken_address, caplog):
    as_if_default = HttpSettings.model_construct(_fields_set=set(), http=taken_address)
    with HealthServer(as_if_default, bool) as server:
        assert get(server, "/healthz")[0] == 200
    assert "choose one with --http" in caplog.text


@pytest.mark.parametrize("address", ["localhost", "a:b", "1.2.3.4:70000", "http://a:1"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(SettingsError, match="--http: expected HOST:PORT"):
        HttpSettings(http=address)


def test_itemsets_are_summed_over_the_streams_that_a_worker_owns():
    def publish(stream, items, limited=False):
        itemsets = Itemsets({(item,): 1 for item in items}, 9, 1, limited)
        metrics.snapshot_published(Snapshot(stream, 1, 9, None, itemsets))

    def values():
        names = "streams", "itemsets", "limited_snapshots_total"
        return [REGISTRY.get_sample_value(f"driftset_{name}") for name in names]

    streams, itemsets, limited = values()
    publish("north", "abcd")
    publish("north", "ab", limited=True)
    publish("south", "abc")
    assert values() == [streams + 2, itemsets + 5, limited + 1]
    metrics.forget_streams(["north", "south", "unknown"])
    assert values() == [streams, itemsets, limited + 1]
