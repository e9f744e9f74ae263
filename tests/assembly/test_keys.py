"""Keys and change events, in the forms that producers and connectors give them."""

import io
import json
from datetime import UTC, datetime

import fastavro
import pytest

from tests.assembly.app import App, change, line
from tests.baskets.registry_server import RegistryServer

CHANGES = {"basket": ["order"], "items": "sku", "envelope": "debezium"}


@pytest.fixture
def registry():
    with RegistryServer() as server:
        yield server


def record(name, **kinds):
    fields = [{"name": field, "type": kind} for field, kind in kinds.items()]
    return {"type": "record", "name": name, "fields": fields}


def avro_writer(registry, schema):
    header = registry.register("AVRO", schema, schema["name"])

    def write(value):
        fastavro.schemaless_writer(body := io.BytesIO(), schema, value)
        return header + body.getvalue()

    return write


def wrapped(payload, version=1):
    return {
        "schema": {"type": "struct", "doc": "x" * 1_000, "version": version},
        "payload": payload,
    }


@pytest.mark.parametrize("registered", [False, True])
def test_binary_keys_are_distinct_ids(registry, registered):
    app = App(id=["@key"], schema_registry=registry.url if registered else None)
    app.send(*((n.to_bytes(8), {"items": ["a"]}) for n in range(300)))
    app.send(((10).to_bytes(8), None), ((200).to_bytes(8), {"items": ["b"]}))
    assert (sorted(app.windows()["all"]), app.rejected) == (["a"] * 298 + ["b"], [])


def test_long_keys_that_look_framed_are_distinct_ids_beside_framed_ones(registry):
    old, new = (avro_writer(registry, record(name, id="int")) for name in ("Old", "New"))
    first = int.from_bytes(old({"id": 0})[:5]) << 24
    longs = [n.to_bytes(8) for n in (*range(first, first + 5), 2**40, 2**40 + 1)]
    assert len(old({"id": 10_000})) == 8
    app = App(id=["@key"], schema_registry=registry.url)
    app.send(*((key, {"items": ["a"]}) for key in (*longs, old({"id": 10_000}))))
    app.send((longs[1], None), (longs[-1], None), (new({"id": 10_000}), {"items": ["b"]}))
    assert (sorted(app.windows()["all"]), app.rejected) == (["a"] * 5 + ["b"], [])


@pytest.mark.parametrize("order", ["12e45", "1.10", "null", 7, 2**70])
def test_a_tombstone_finds_an_id_that_looks_like_json(order):
    app = App(id=["order"])
    app.send({"order": order, "items": ["a"]}, {"order": "1.1", "items": ["b"]})
    app.send((str(order), None))
    assert (app.windows(), app.rejected) == ({"all": ["b"]}, [])


@pytest.mark.parametrize("path", ["@key", "payload.id"])
def test_unwrapped_rows_with_connects_schemas(path):
    app = App(id=[path], items="payload.items")
    for number, item, version in [(1, "a", 1), (2, "b", 1), (1, "c", 2)]:
        key = json.dumps(wrapped({"id": number}, version))
        app.send((key, wrapped({"id": number, "items": [item]})))
    app.send((json.dumps(wrapped({"id": 2}, 2)), None))
    assert (app.windows(), app.rejected) == ({"all": ["c"]}, [])


@pytest.mark.parametrize("enveloped", [False, True])
@pytest.mark.parametrize("ids", [["@key"], ["order", "no"]])
def test_a_composite_key_in_avro(registry, enveloped, ids):
    row = record("Value", order="long", no="int", sku="string")
    event = record("Envelope", before=["null", row], after=["null", "Value"], op="string")
    write_key = avro_writer(registry, record("Key", order="long", no="int"))
    write = avro_writer(registry, event if enveloped else row)
    options = {"envelope": "debezium" if enveloped else "none", "id": ids}
    app = App(True, schema_registry=registry.url, **CHANGES | options)
    for op, order, no, sku in [("r", 1, 11, "a"), ("r", 11, 1, "b"), ("c", 1, 1, "c")]:
        after = line(order, sku, no=no)
        app.send((write_key(after), write({"op": op, "after": after} if enveloped else after)))
    app.wait(10)
    assert app.windows() == {"all": ["ac", "b"]}
    app.send((write_key({"order": 1, "no": 11}), None))
    assert (app.windows(), app.rejected) == ({"all": ["c", "b"]}, [])


def test_a_change_of_the_primary_key_in_either_order():
    moved = [change("d", 1), (change("d", 1)[0], None), change("c", 9, line(1, "a"))]
    for records in (moved, moved[::-1]):
        app = App(**CHANGES)
        app.send(change("c", 1, line(1, "a")), change("c", 2, line(1, "b")))
        app.wait(10)
        for each in records:
            app.send(each)
        assert app.windows() == {"all": ["ab"]}
        app.send(change("d", 9))
        assert app.windows() == {"all": ["b"]}


@pytest.mark.parametrize("ids", [[], ["id"]])
def test_mongodb_gives_its_documents_as_text_and_deletes_by_key_alone(ids):
    def event(op, number, skus=""):
        document = {"id": number, "lines": [{"sku": sku} for sku in skus]}
        after = json.dumps(document) if skus else None
        return json.dumps({"id": str(number)}), {"before": None, "after": after, "op": op}

    app = App(envelope="debezium", items="lines[*].sku", id=ids)
    app.send(event("r", 1, "ab"), event("c", 2, "c"), event("u", 1, "ad"), event("d", 2))
    app.send((event("d", 2)[0], {"schema": None, "payload": None}))
    assert (app.windows(), app.rejected) == ({"all": ["ad"]}, [])


@pytest.mark.parametrize(
    "at",
    [
        19_675,
        1_699_920_000_000,
        1_699_920_000 * 10**6,
        1_699_920_000 * 10**9,
        "2023-11-14T00:00:00Z",
    ],
)
def test_each_of_debeziums_types_of_time(at):
    app = App(envelope="debezium", time="at")
    app.send(change("c", 1, {"items": ["a"], "at": at}))
    [pipeline] = [p for shard in app.shards for p in shard.router.pipelines.values()]
    midnight = datetime(2023, 11, 14, tzinfo=UTC)
    assert pipeline.miner.baskets().times.tolist() == [1_000 * midnight.timestamp()]
