"""Writers of an order with `store_id`, `at` and `lines[*].sku`, under each kind of schema."""

import base64
import io
import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

import fastavro
from google.protobuf import descriptor_pool, message_factory, text_format, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from tests.baskets.registry_server import RegistryServer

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


Writer = Callable[[dict[str, Any]], bytes]


def avro(schema: Any, record: Any) -> bytes:
    payload = io.BytesIO()
    fastavro.schemaless_writer(payload, schema, record)
    return payload.getvalue()


def avro_writer(registry: RegistryServer) -> Writer:
    def schema(line: Any) -> dict[str, Any]:
        fields = {
            "store_id": ["null", "long"],
            "at": {"type": "long", "logicalType": "timestamp-micros"},
            "lines": {"type": "array", "items": line},
        }
        named = [{"name": name, "type": kind} for name, kind in fields.items()]
        return {"type": "record", "name": "Order", "fields": named}

    registry.register("AVRO", LINE, subject="Line")
    header = registry.register("AVRO", schema("Line"), references=["Line"])
    whole = fastavro.parse_schema(schema(LINE))
    return lambda order: header + avro(whole, order)


def protobuf_writer(registry: RegistryServer) -> Writer:
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    for source, references in ((LINE_PROTO, []), (ORDER_PROTO, ["line.proto"])):
        file = text_format.Parse(source, FileDescriptorProto())
        pool.Add(file)
        schema = base64.b64encode(file.SerializeToString()).decode()
        header = registry.register("PROTOBUF", schema, file.name, references)
    header += bytes([4, 2, 0])  # two message indexes, 1 and 0, in zigzag form
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Events.Order"))
    return lambda order: header + message(**order).SerializeToString()


def json_writer(registry: RegistryServer) -> Writer:
    header = registry.register("JSON", {"type": "object", "title": "Order"})
    return lambda order: header + json.dumps(order, default=datetime.isoformat).encode()


WRITERS = {"Avro": avro_writer, "Protobuf": protobuf_writer, "JSON Schema": json_writer}
