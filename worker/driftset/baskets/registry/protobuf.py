"""Protobuf messages as JSON values, as far as paths read them. Needs the `registry` extra.

The library parses in C, but makes JSON values in Python at many times that cost. So it gets to
convert only what lies on the routes, and each distinct number once.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

from google.protobuf import json_format, message_factory

from driftset.baskets.columns import ABSENT
from driftset.baskets.records.paths import Route, branches, struct_type

Convert = Callable[[Sequence[Any]], Iterable[Any]]
"""Gives a JSON value for each of some messages, or of some values of a field."""

_CACHED_VALUES = 16_384
_as_json = partial(
    json_format.MessageToDict,
    preserving_proto_field_name=True,
    always_print_fields_with_no_presence=True,
)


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
