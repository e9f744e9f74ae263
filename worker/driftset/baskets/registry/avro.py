"""Avro records as JSON. Needs the `registry` extra.

Registries accept schemas that fastavro refuses, and writers store times that Python cannot hold.
Neither makes a record unreadable, so defaults are ignored and logical types may fail.
"""

import io
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import fastavro
import msgspec
from fastavro.read import LOGICAL_READERS

from driftset.baskets.registry.client import HEADER_BYTES, Read


def avro_reader(schema: str, references: Iterable[str]) -> Read:
    """Each reference must follow those that it uses. Times, decimals and UUIDs become text."""
    named: dict[str, Any] = {}
    for reference in references:
        fastavro.parse_schema(_load(reference), named)
    # Only a record carries the named types along. A record of one field is encoded as that field.
    fields = [{"name": "value", "type": _load(schema)}]
    wrapper = {"type": "record", "name": "_Value", "fields": fields}
    parsed = fastavro.parse_schema(wrapper, named, expand=True)  # or it looks up each record's type

    def read(value: bytes) -> bytes:
        record: Any = fastavro.schemaless_reader(io.BytesIO(value[HEADER_BYTES:]), parsed)
        return msgspec.json.encode(record["value"])

    return read


def _load(schema: str) -> Any:
    def relax(node: dict[str, Any]) -> dict[str, Any]:
        node.pop("default", None)
        if "logicalType" in node:
            node["logicalType"] = f"{node['logicalType']}?"
        return node

    return json.loads(schema, object_hook=relax)


def _convert_or_keep(convert: Callable[..., Any], value: Any, *schemas: Any) -> Any:
    try:
        return convert(value, *schemas)
    except (ValueError, ArithmeticError, LookupError, TypeError):
        return value


LOGICAL_READERS.update(
    {f"{name}?": partial(_convert_or_keep, read) for name, read in LOGICAL_READERS.items()}
)
