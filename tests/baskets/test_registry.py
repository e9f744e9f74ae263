import base64
import random
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from google.protobuf.json_format import MessageToDict
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset.baskets.records.decoder import RecordDecoder, RegistryUnavailable
from driftset.settings.input import InputSettings
from tests.baskets.orders import WRITERS, avro, message_class, protobuf_writer, register_proto
from tests.baskets.registry_server import RegistryServer

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)
ORDER = {"store_id": 0, "at": NOON, "lines": [{"sku": "tea"}, {"sku": "rye"}]}
PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2}

every_kind = pytest.mark.parametrize("kind", WRITERS)


@pytest.fixture
def registry():
    with RegistryServer() as server:
        yield server


def decoder(registry, **options):
    paths = {"items": "lines[*].sku", "stream": "store_id", "time": "at"}
    return RecordDecoder(
        InputSettings(schema_registry=registry.url, **paths | options), timed=False
    )


@every_kind
def test_framed_records_are_read_beside_plain_ones(registry, kind):
    order = WRITERS[kind](registry)(ORDER)
    plain = (
        b'{"store_id": "0", "at": "2026-03-14 12:00", "lines": [{"sku": "tea"}, {"sku": "rye"}]}'
    )
    decoded = decoder(registry).decode([order, plain] * 50)
    assert decoded.rejected == []
    assert list(decoded.baskets) == [("tea", "rye")] * 100
    assert decoded.streams == ["0"]
    assert set(decoded.baskets.times.tolist()) == {NOON.timestamp() * 1_000}
    assert registry.requests <= 3


@every_kind
@pytest.mark.parametrize("failure", ["hang up", 401, 404, 503])
def test_an_outage_rejects_nothing_and_passes(registry, kind, failure):
    order, reading = WRITERS[kind](registry)(ORDER), decoder(registry)
    registry.failure = failure
    with pytest.raises(RegistryUnavailable, match="schema registry is unavailable"):
        reading.decode([order])
    registry.failure = None
    assert len(reading.decode([order]).baskets) == 1
    registry.failure = failure
    assert len(reading.decode([order]).baskets) == 1


@pytest.mark.parametrize("kind", ["Avro", "Protobuf"])
def test_an_outage_while_references_are_fetched_rejects_nothing(registry, kind):
    order, reading = WRITERS[kind](registry)(ORDER), decoder(registry)
    pages = registry.pages
    registry.pages = {path: page for path, page in pages.items() if path.startswith("/schemas")}
    with pytest.raises(RegistryUnavailable):
        reading.decode([order])
    registry.pages = pages
    assert len(reading.decode([order]).baskets) == 1


def test_an_unknown_schema_is_the_records_fault_and_is_asked_for_once(registry):
    decoded = decoder(registry).decode([b"\0\0\0\0\x63abc"] * 10)
    assert [why for _, why in decoded.rejected] == ["the registry has no schema 99"] * 10
    assert registry.requests == 1


@every_kind
def test_damaged_records_are_rejected_one_by_one(registry, kind):
    order, rng = WRITERS[kind](registry)(ORDER), random.Random(0)
    damaged = [order[: rng.randrange(5, len(order))] + rng.randbytes(n % 9) for n in range(300)]
    decoded = decoder(registry).decode([order[:-2], *damaged, order])
    assert "cannot be read with schema" in dict(decoded.rejected)[0]
    assert list(decoded.baskets)[-1] == ("tea", "rye")
    assert len(decoded.baskets) + len(decoded.rejected) == 302


@pytest.mark.parametrize("kind", ["AVRO", "PROTOBUF"])
def test_a_schema_that_cannot_be_parsed_is_waited_for(registry, kind):
    record = registry.register(kind, '"Unknown"', "other") + b"\0\0"
    with pytest.raises(RegistryUnavailable, match="schema 1 in the registry cannot be parsed"):
        decoder(registry).decode([record])


def test_protobuf_as_text_is_waited_out(registry):
    order, reading = WRITERS["Protobuf"](registry)(ORDER), decoder(registry)
    registry.serializes = False
    with pytest.raises(RegistryUnavailable, match=r"as \.proto text"):
        reading.decode([order])
    registry.serializes = True
    assert list(reading.decode([order]).baskets) == [("tea", "rye")]


@pytest.mark.parametrize(
    ("field", "encoding", "value"),
    [
        ({"type": "string", "default": None}, "string", "a"),
        ({"type": ["null", "int"], "default": "none"}, ["null", "int"], 1),
        ({"type": {"type": "enum", "name": "E", "symbols": ["A"], "default": "B"}}, "int", 0),
        ({"type": {"type": "bytes", "logicalType": "decimal"}}, "bytes", b"1"),
        ({"type": PRICE | {"scale": 9}}, "bytes", b"1"),
        ({"type": PRICE | {"precision": "4"}}, "bytes", b"1"),
        ({"type": {"type": "string", "logicalType": "uuid"}}, "string", "none"),
        ({"type": {"type": "long", "logicalType": "timestamp-millis"}}, "long", 2**63 - 1),
        ({"type": {"type": "long", "logicalType": "timestamp-micros"}}, "long", -(2**62)),
        ({"type": {"type": "int", "logicalType": "date"}}, "int", 2**31 - 1),
        ({"type": {"type": "int", "logicalType": "time-millis"}}, "int", 86_400_000),
    ],
)
def test_an_odd_avro_field_spoils_no_record(registry, field, encoding, value):
    fields = [{"name": "odd", **field}, {"name": "sku", "type": "string"}]
    header = registry.register("AVRO", {"type": "record", "name": "Sale", "fields": fields})
    record = header + avro(encoding, value) + avro("string", "tea")
    decoded = decoder(registry, items="sku", stream=None, time=None).decode([record])
    assert (list(decoded.baskets), decoded.rejected) == ([("tea",)], [])


def test_avro_references_may_share_a_reference(registry):
    def record(name, /, **kinds):
        fields = [{"name": field, "type": kind} for field, kind in kinds.items()]
        return {"type": "record", "name": name, "namespace": "shop", "fields": fields}

    registry.register("AVRO", record("Sku", name="string"), "Sku")
    for name in ("Left", "Right"):
        registry.register("AVRO", record(name, sku="Sku"), name, ["Sku"])
    header = registry.register("AVRO", ["shop.Left", "shop.Right"], references=["Left", "Right"])
    records = [header + avro("int", branch) + avro("string", "tea") for branch in (0, 1)]
    decoded = decoder(registry, items="sku.name", stream=None, time=None).decode(records)
    assert list(decoded.baskets) == [("tea",)] * 2


def test_avro_types_may_hold_each_other(registry):
    def record(name, /, **kinds):
        fields = [{"name": field, "type": kind} for field, kind in kinds.items()]
        return {"type": "record", "name": name, "namespace": "shop", "fields": fields}

    line = record("Line", sku="string", gift=["null", "Order"], swap=["null", "Line"])
    schema = record("Order", first=line, last="Line")
    tea = {"sku": "tea", "gift": None, "swap": None}
    order = {"first": tea, "last": tea | {"gift": {"first": tea, "last": tea | {"swap": tea}}}}
    framed = registry.register("AVRO", schema) + avro(schema, order)
    reading = decoder(registry, items="last.gift.last.swap.sku", stream=None, time=None)
    assert list(reading.decode([framed]).baskets) == [("tea",)]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_large_batch_gives_what_its_records_give_alone(registry, kind):
    record, reading = WRITERS[kind](registry)(ORDER), decoder(registry)
    alone = list(reading.decode([record]).baskets)
    assert list(reading.decode([record] * 600).baskets) == alone * 600
    damaged = reading.decode([record] * 600 + [record[:-2]])
    assert (list(damaged.baskets), [row for row, _ in damaged.rejected]) == (alone * 600, [600])


def test_a_wrong_path_names_the_fields_of_the_schema(registry):
    [(_, why)] = decoder(registry, items="skus").decode([WRITERS["Avro"](registry)(ORDER)]).rejected
    assert "'store_id', 'at', 'lines[*].sku'" in why


def test_a_framed_key_names_the_stream(registry):
    key = registry.register("AVRO", '"string"', "keys") + avro("string", "north")
    assert decoder(registry, stream="@key").decode(
        [WRITERS["Avro"](registry)(ORDER)], [key]
    ).streams == ["north"]


def test_the_password_is_sent_with_any_colon_in_it(registry):
    registry.authorization = "Basic " + base64.b64encode(b"user:se:cret").decode()
    reading = decoder(registry, schema_registry_auth="user:se:cret")
    assert len(reading.decode([WRITERS["Avro"](registry)(ORDER)]).baskets) == 1


@pytest.fixture(scope="module")
def lasting_registry():
    with RegistryServer() as server:
        yield server


def assert_read_as_json(registry, framed, records, paths):
    """The framed records give what the library's reading of them gives as plain JSON."""
    options = {"items": paths[0], "fields": paths[1:], "stream": None, "time": None}
    reading = decoder(registry, **options)
    found, expected = reading.decode(framed), reading.decode([*map(msgspec.json.encode, records)])
    assert found.rows.tolist() == expected.rows.tolist()
    assert list(found.baskets) == list(expected.baskets)


NODE_PROTO = """
    name: "node.proto" syntax: "%s"
    dependency: ["google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
    enum_type { name: "Color" value { name: "RED" number: 0 } value { name: "BLUE" number: 1 } }
    message_type {
        name: "Node"
        field { name: "text" number: 1 type: TYPE_STRING }
        field { name: "small" number: 2 type: TYPE_INT32 }
        field { name: "large" number: 3 type: TYPE_UINT64 }
        field { name: "single" number: 4 type: TYPE_FLOAT }
        field { name: "flag" number: 5 type: TYPE_BOOL }
        field { name: "raw" number: 6 type: TYPE_BYTES }
        field { name: "color" number: 7 type_name: ".Color" }
        field { name: "colors" number: 8 type_name: ".Color" label: LABEL_REPEATED }
        field { name: "tags" number: 9 type: TYPE_STRING label: LABEL_REPEATED }
        field { name: "at" number: 10 type_name: ".google.protobuf.Timestamp" }
        field { name: "boxed" number: 11 type_name: ".google.protobuf.Int32Value" }
        field { name: "next" number: 12 type_name: ".Node" }
        field { name: "kids" number: 13 type_name: ".Node" label: LABEL_REPEATED }
        field { name: "map" number: 14 type_name: ".Node.MapEntry" label: LABEL_REPEATED }
        field { name: "either" number: 15 type: TYPE_DOUBLE oneof_index: 0 }
        oneof_decl { name: "choice" }
        nested_type {
            name: "MapEntry" options { map_entry: true }
            field { name: "key" number: 1 type: TYPE_STRING }
            field { name: "value" number: 2 type: TYPE_INT64 }
        }
    }
"""
words = st.sampled_from(["", "a", "é"])
LEAVES = {
    "text": words,
    "small": st.integers(-1, 2),
    "large": st.sampled_from([0, 1, 2**63]),
    "single": st.sampled_from([0, 0.1, float("inf")]),
    "flag": st.booleans(),
    "raw": st.binary(max_size=2),
    "color": st.integers(0, 1),
    "colors": st.lists(st.integers(0, 1), max_size=2),
    "tags": st.lists(words, max_size=2),
    "at": st.just(NOON),
    "boxed": st.fixed_dictionaries({"value": st.integers(0, 1)}),
    "map": st.dictionaries(words, st.integers(0, 1)),
    "either": st.sampled_from([0, 2.5, float("nan")]),
}
leaves = st.fixed_dictionaries({}, optional=LEAVES)
nodes = st.fixed_dictionaries(
    {"kids": st.lists(leaves, max_size=3)}, optional=LEAVES | {"next": leaves}
)
node_paths = st.builds(
    str.__add__,
    st.sampled_from(["", "next.", "kids[*].", "kids[?small > `0` || flag].", "kids[?next]."]),
    st.sampled_from([*LEAVES, "tags[]", "map.a", "at.seconds", "boxed.value", "nope"]),
)


@pytest.mark.parametrize("syntax", ["proto2", "proto3"])
@settings(max_examples=50)
@given(st.lists(nodes, min_size=1, max_size=3), st.lists(node_paths, min_size=1, max_size=4))
def test_protobuf_fields_are_read_as_the_library_converts_them(
    lasting_registry, syntax, fields, paths
):
    header = register_proto(lasting_registry, NODE_PROTO % syntax) + b"\0"
    node = message_class("Node", NODE_PROTO % syntax)
    messages = [node(**each) for each in fields]
    options = {"preserving_proto_field_name": True, "always_print_fields_with_no_presence": True}
    records = [MessageToDict(message, **options) for message in messages]
    framed = [header + message.SerializeToString() for message in messages]
    assert_read_as_json(lasting_registry, framed, records, paths)


def test_protobuf_types_of_one_schema_are_told_apart_however_long_their_indexes(registry):
    kind = 'message_type { name: "M%d" field { name: "sku" number: %d type: TYPE_STRING } }'
    source = 'name: "many.proto" ' + " ".join(kind % (n, n + 1) for n in range(66))
    header = register_proto(registry, source)
    indexes = {0: b"\0", 1: b"\2\2", 64: b"\2\x80\1", 65: b"\2\x82\1"}
    framed = [
        header + index + message_class(f"M{n}", source)(sku=str(n)).SerializeToString()
        for n, index in indexes.items()
    ]
    decoded = decoder(registry, items="sku", stream=None, time=None).decode(framed * 2)
    assert list(decoded.baskets) == [("0",), ("1",), ("64",), ("65",)] * 2


PART_FIELDS = {
    "text": (["null", "string"], st.none() | words),
    "price": (PRICE, st.sampled_from([Decimal("0.50"), Decimal("12.25")])),
    "at": ({"type": "long", "logicalType": "timestamp-millis"}, st.just(NOON)),
    "raw": ("bytes", st.binary(max_size=2)),
    "map": ({"type": "map", "values": "int"}, st.dictionaries(words, st.integers(0, 1))),
}
PART = {
    "type": "record",
    "name": "Part",
    "fields": [
        *({"name": name, "type": kind} for name, (kind, _) in PART_FIELDS.items()),
        {"name": "kids", "type": {"type": "array", "items": "Part"}, "default": []},
    ],
}
part_values = {name: values for name, (_, values) in PART_FIELDS.items()}
parts = st.fixed_dictionaries(
    part_values | {"kids": st.lists(st.fixed_dictionaries(part_values), max_size=3)}
)
part_paths = st.builds(
    str.__add__,
    st.sampled_from(["", "kids[*].", "kids[?at > '2026' && price != '0.50']."]),
    st.sampled_from([*PART_FIELDS, "map.a", "nope"]),
)


@pytest.mark.parametrize("schema", [PART, ["null", PART]], ids=["record", "union"])
@settings(max_examples=25)
@given(st.lists(parts, min_size=1, max_size=3), st.lists(part_paths, min_size=1, max_size=3))
def test_avro_fields_are_read_as_confluents_deserializer_reads_them(
    lasting_registry, schema, records, paths
):
    header = lasting_registry.register("AVRO", schema)
    framed = [header + avro(schema, record) for record in records]
    deserialize = AvroDeserializer(SchemaRegistryClient({"url": lasting_registry.url}))
    assert_read_as_json(lasting_registry, framed, map(deserialize, framed), paths)


def test_a_process_that_imports_nothing_else_knows_the_standard_types(registry):
    order = {"store_id": 1, "at": datetime(2026, 3, 1, tzinfo=UTC), "lines": [{"sku": "a"}]}
    program = f"""
from driftset.baskets.records.decoder import RecordDecoder
from driftset.settings.input import InputSettings

settings = InputSettings(items="lines[*].sku", schema_registry={registry.url!r})
decoded = RecordDecoder(settings, timed=False).decode([{protobuf_writer(registry)(order)!r}])
print(list(decoded.baskets), decoded.rejected)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[('a',)] []\n"
