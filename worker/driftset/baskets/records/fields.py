"""Parsed records that hold only the fields which paths read, and how to get a field of them."""

import json
import re
from contextlib import suppress
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import msgspec

from driftset.baskets.columns import ABSENT, Column
from driftset.baskets.limits import nests_too_deeply

Route = tuple[str, ...]
"""The field names that lead to a value, with any arrays between them left out."""

WHOLE: list[Route] = [()]


def select_field(name: str, values: Column) -> Column:
    """A field of each value, which is a dict, or a struct of a `record_type`."""
    attribute = _attribute(name)
    try:
        if values and type(values[0]) is dict:
            return list(map(dict.get, values, repeat(name), repeat(ABSENT)))
        return list(map(attrgetter(attribute), values))
    except (AttributeError, TypeError):
        return [
            value.get(name, ABSENT) if type(value) is dict else getattr(value, attribute, ABSENT)
            for value in map(opened, values)
        ]


def opened(value: Any) -> Any:
    """The object or array that a string holds as JSON. Any other value stays as it is."""
    if type(value) is str and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            if not nests_too_deeply(value.encode()):
                return json.loads(value)
    return value


def _attribute(name: str) -> str:
    return "field_" + name.encode(errors="backslashreplace").hex()


def record_type(routes: list[Route]) -> Any:
    """A type for msgspec that keeps only what lies on these routes."""
    names = "".join(chain.from_iterable(routes))
    if (
        not routes or () in routes or re.search(r'["\\\0-\x1f]', names)
    ):  # which msgspec bars from field names
        return Any
    return _object_type(routes) | list[Any] | str


def branches(routes: list[Route]) -> dict[str, list[Route]]:
    """The fields that routes start with, and how they go on from each."""
    names = dict.fromkeys(route[0] for route in routes)
    return {name: [route[1:] for route in routes if route[0] == name] for name in names}


def struct_type(kinds: dict[str, Any]) -> Any:
    """A struct with these fields, in this order, that `select_field` can read."""
    fields = [
        (_attribute(name), kind, msgspec.field(default=ABSENT, name=name))
        for name, kind in kinds.items()
    ]
    return msgspec.defstruct("Fields", fields, gc=False, omit_defaults=True)


def _object_type(routes: list[Route]) -> Any:
    kinds: dict[str, Any] = {}
    for name, onward in branches(routes).items():
        kinds[name] = Any
        if () not in onward:
            inner = _object_type(onward)
            kinds[name] = inner | list[inner] | str | None  # type: ignore[valid-type]
    return struct_type(kinds)
