import base64
import random
from datetime import UTC, datetime

import pytest
from google.protobuf import descriptor_pool, message_factory, text_format, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from driftset.baskets.records import RecordDecoder, RegistryUnavailable
from driftset.settings.input import InputSettings
from tests.baskets.registry_server import RegistryServer, avro

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)
LINE = {"type": "record", "name": "Line", "fields": [{"name": "sku", "type": "string"}]}

LINE_PROTO = """
    name: "line.proto" package: "shop" syntax: "proto3"
    message_type { name: "Line" field { name: "sku" number: 1 type: TYPE_STRING } }
"""
ORDER_PROTO = """
    name: "order.proto" package: "shop" syntax: "proto3"
    dependency: ["line.proto", "google/protobuf/timestamp.proto"]
    message_type { name: "Other" }
    message_type {
        name: "Events"
        nested_type {
            name: "Order"
            field { name: "store_id" number: 1 type: TYPE_INT64 }
            field { name: "at" number: 2 type_name: ".google.protobuf.Timestamp" }
            field { name: "lines" number: 3 label: LABEL_REPEATED type_name: ".shop.Line" }
        }
    }
"""


def avro_order(registry):
    def schema(line):
        fields = {
            "store_id": ["null", "long"],
            "at": {"type": "long", "logicalType": "timestamp-micros"},
            "lines": {"type": "array", "items": line},
        }
        named = [{"name": name, "type": kind} for name, kind in fields.items()]
        return {"type": "record", "name": "Order", "fields": named}

    registry.register("AVRO", LINE, subject="Line")
    order = {"store_id": 0, "at": NOON, "lines": [{"sku": "tea"}, {"sku": "rye"}]}
    return registry.register("AVRO", schema("Line"), references=["Line"]) + avro(
        schema(LINE), order
    )


def protobuf_order(registry):
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for source, references in ((LINE_PROTO, []), (ORDER_PROTO, ["line.proto"])):
        file = text_format.Parse(source, FileDescriptorProto())
        pool.Add(file)
        schema = base64.b64encode(file.SerializeToString()).decode()
        header = registry.register("PROTOBUF", schema, file.name, references)
    order = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Events.Order"))
    message = order(at={"seconds": int(NOON.timestamp())}, lines=[{"sku": "tea"}, {"sku": "rye"}])
    message_indexes = bytes([4, 2, 0])  # two of them, 1 and 0, in zigzag form
    return header + message_indexes + message.SerializeToString()


def json_order(registry):
    order = b'{"store_id": 0, "at": "2026-03-14T12:00Z", "lines": [{"sku": "tea"}, {"sku": "rye"}]}'
    return registry.register("JSON", {"type": "object", "title": "Order"}) + order


every_kind = pytest.mark.parametrize("write", [avro_order, protobuf_order, json_order])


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
def test_framed_records_are_read_beside_plain_ones(registry, write):
    order = write(registry)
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
def test_an_outage_rejects_nothing_and_passes(registry, write, failure):
    order, reading = write(registry), decoder(registry)
    registry.failure = failure
    with pytest.raises(RegistryUnavailable, match="schema registry is unavailable"):
        reading.decode([order])
    registry.failure = None
    assert len(reading.decode([order]).baskets) == 1
    registry.failure = failure
    assert len(reading.decode([order]).baskets) == 1


@pytest.mark.parametrize("write", [avro_order, protobuf_order])
def test_an_outage_while_references_are_fetched_rejects_nothing(registry, write):
    order, reading = write(registry), decoder(registry)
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
def test_damaged_records_are_rejected_one_by_one(registry, write):
    order, rng = write(registry), random.Random(0)
    damaged = [order[: rng.randrange(5, len(order))] + rng.randbytes(n % 9) for n in range(300)]
    decoded = decoder(registry).decode([order[:-2], *damaged, order])
    assert "cannot be read with schema" in dict(decoded.rejected)[0]
    assert list(decoded.baskets)[-1] == ("tea", "rye")
    assert len(decoded.baskets) + len(decoded.rejected) == 302


def test_a_wrong_path_names_the_fields_of_the_schema(registry):
    [(_, why)] = decoder(registry, items="skus").decode([avro_order(registry)]).rejected
    assert "'store_id', 'at', 'lines[*].sku'" in why


def test_a_framed_key_names_the_stream(registry):
    key = registry.register("AVRO", '"string"', "keys") + avro("string", "north")
    assert decoder(registry, stream="@key").decode([json_order(registry)], [key]).streams == [
        "north"
    ]


def test_the_password_is_sent(registry):
    registry.authorization = "Basic " + base64.b64encode(b"user:secret").decode()
    reading = decoder(registry, schema_registry_auth="user:secret")
    assert len(reading.decode([json_order(registry)]).baskets) == 1
