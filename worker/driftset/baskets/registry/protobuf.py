"""Protobuf messages as JSON, as far as paths read them. Needs the `registry` extra.

The library parses in C, but makes JSON values in Python at many times that cost. So it gets to
convert only what lies on the routes, and each distinct number once.
"""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401  It registers the standard types.
import msgspec
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from driftset.baskets.columns import ABSENT
from driftset.baskets.records.fields import Route, branches, struct_type
from driftset.baskets.registry.client import HEADER_BYTES, Read

Convert = Callable[[Sequence[Any]], Iterable[Any]]
"""Gives a JSON value for each of some messages, or of some values of a field."""

_CACHED_HEADERS = 1_024
_CACHED_VALUES = 16_384
_as_json = partial(
    json_format.MessageToDict,
    preserving_proto_field_name=True,
    always_print_fields_with_no_presence=True,
)


def build_pool(files: Mapping[str, bytes]) -> tuple[Any, Any]:
    """A pool of serialized files, each after those that it imports; and the last of them."""
    pool = descriptor_pool.DescriptorPool()

    def add_standard(name: str) -> None:
        standard = descriptor_pool.Default().FindFileByName(name)
        for imported in standard.dependencies:
            add_standard(imported.name)
        pool.AddSerializedFile(standard.serialized_pb)

    for name, serialized in files.items():
        file = FileDescriptorProto.FromString(serialized)
        file.name = name
        for imported in set(file.dependency) - files.keys():
            add_standard(imported)
        pool.Add(file)
    return pool, file


def protobuf_reader(pool: Any, file: Any, routes: list[Route]) -> Read:
    """After the schema's id, a record's header holds the indexes of its type within the file."""

    @lru_cache(_CACHED_HEADERS)
    def tools(header: bytes) -> tuple[Callable[[bytes], Any], Convert]:
        framing = SchemaId("PROTOBUF")
        framing.from_bytes(io.BytesIO(header))
        names, candidates = [file.package] if file.package else [], file.message_type
        for index in framing.message_indexes or [0]:
            names.append(candidates[index].name)
            candidates = candidates[index].nested_type
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names)))
        return kind.FromString, converter(kind.DESCRIPTOR, routes)

    def read(value: bytes) -> bytes:
        # Numbers below 64 take a byte each, doubled. The first says how many follow.
        end = HEADER_BYTES + 1 + value[HEADER_BYTES] // 2
        if not value[HEADER_BYTES:end].isascii():
            end = SchemaId("PROTOBUF").from_bytes(io.BytesIO(value)).tell()
        parse, convert = tools(value[:end])
        [record] = convert([parse(value[end:])])
        return msgspec.json.encode(record)

    return read


def converter(descriptor: Any, routes: list[Route]) -> Convert:
    """For messages of one type."""
    whole = partial(map, _as_json)
    # The standard types, such as Timestamp and Struct, have JSON forms of their own.
    if () in routes or descriptor.full_name.startswith("google.protobuf."):
        return whole
    onward = branches(routes)
    fields = [field for field in descriptor.fields if field.name in onward]
    # Extensions are not among the fields, and a map's entries are not messages in Python.
    if not fields or descriptor.extension_ranges or any(map(_is_map, fields)):
        return whole
    struct = struct_type({field.name: Any for field in fields})
    columns = [_column(field, onward[field.name]) for field in fields]
    if len(columns) == 1:
        return lambda messages: map(struct, columns[0](messages))
    return lambda messages: map(struct, *[column(messages) for column in columns])


def _column(field: Any, routes: list[Route]) -> Convert:
    """From messages to their values of a field."""
    name, get = field.name, attrgetter(field.name)
    convert = converter(field.message_type, routes) if field.message_type else _scalars(field)
    if _is_repeated(field):
        return lambda messages: [list(convert(get(message)[:])) for message in messages]
    if field.has_presence:
        return lambda messages: [
            next(iter(convert([get(message)]))) if message.HasField(name) else ABSENT
            for message in messages
        ]
    if field.type == field.TYPE_STRING:
        return partial(map, get)
    return lambda messages: convert(list(map(get, messages)))


def _scalars(field: Any) -> Convert:
    if field.type == field.TYPE_STRING:
        return iter
    if field.cpp_type in (field.CPPTYPE_INT64, field.CPPTYPE_UINT64):
        return partial(map, str)
    holder, repeated = message_factory.GetMessageClass(field.containing_type), _is_repeated(field)

    @lru_cache(0 if field.type == field.TYPE_BYTES else _CACHED_VALUES)
    def convert(value: Any) -> Any:
        found = _as_json(holder(**{field.name: [value] if repeated else value}))[field.name]
        return found[0] if repeated else found

    return partial(map, convert)


def _is_repeated(field: Any) -> bool:
    return bool(field.default_value == [])  # no attribute says so in all versions of the library


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)
