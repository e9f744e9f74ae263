"""JMESPath over many records at once.

Paths made of field names, `[*]` and `[]` run as a few loops over a whole batch, and tell the JSON
parser which fields it may skip. Any other path goes through JMESPath's interpreter.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import accumulate, chain, pairwise
from operator import attrgetter
from typing import Any

import jmespath
import msgspec

from driftset.baskets.columns import ABSENT, Column, mended
from driftset.errors import SettingsError

Node = dict[str, Any]
Route = tuple[str, ...]
"""The field names that lead to a value, with any arrays between them left out."""

_SIMPLE = {"field", "subexpression", "projection", "flatten", "identity", "current"}
_FIELD_NAME = re.compile(r"[\w@$][\w@$#:/. -]*")


class Path:
    def __init__(self, text: str) -> None:
        # Logs have flat fields such as `@timestamp`, `user-agent` and `http.status`.
        self._name = text if _FIELD_NAME.fullmatch(text) and text != "@" else None
        source = ".".join(f'"{name}"' for name in text.split(".")) if self._name else text
        try:
            self._expression = jmespath.compile(source)
            self._expression.search({})
        except jmespath.exceptions.JMESPathTypeError:
            pass
        except (ValueError, RecursionError) as error:
            reason = str(error).splitlines()[0].rstrip(":")
            raise SettingsError(f"{text!r} is not a JMESPath: {reason}") from None
        self._simple = _is_simple(self._expression.parsed)

    @property
    def routes(self) -> list[Route]:
        """The parts of a record that the path reads."""
        route = tuple(_field_names(self._expression.parsed)) if self._simple else ()
        return [route, (self._name,)] if self._name else [route]

    def select(self, records: Column) -> Column:
        """The value in each record, or ABSENT."""
        if not self._simple:
            found = mended(map(self._expression.search, records), lambda *_: None)
            return [ABSENT if value is None else value for value in found]
        values = _select(self._expression.parsed, records)
        if self._name and "." in self._name and ABSENT in values:
            pairs = zip(values, select_field(self._name, records), strict=True)
            return [flat if nested is ABSENT else nested for nested, flat in pairs]
        return values


def _is_simple(node: Node) -> bool:
    return node["type"] in _SIMPLE and all(map(_is_simple, node["children"]))


def _field_names(node: Node) -> Iterable[str]:
    if node["type"] == "field":
        return [node["value"]]
    return chain.from_iterable(map(_field_names, node["children"]))


def select_field(name: str, values: Column) -> Column:
    """A field of each value, which is a dict, or a struct of a `record_type`."""
    attribute = _attribute(name)
    try:
        return list(map(attrgetter(attribute), values))
    except AttributeError:
        return [
            value.get(name, ABSENT) if type(value) is dict else getattr(value, attribute, ABSENT)
            for value in values
        ]


def _attribute(name: str) -> str:
    return "field_" + name.encode(errors="backslashreplace").hex()


def _select(node: Node, values: Column) -> Column:
    children = node["children"]
    match node["type"]:
        case "field":
            return select_field(node["value"], values)
        case "subexpression":
            for child in children:
                values = _select(child, values)
        case "projection":
            return _project(partial(_select, children[1]), _select(children[0], values))
        case "flatten":
            return list(map(_flatten, _select(children[0], values)))
    return values


def _project(select: Callable[[Column], Column], values: Column) -> Column:
    """Select from the elements of all arrays together, then deal the results back."""
    arrays = [value if type(value) is list else () for value in values]
    selected = select(list(chain.from_iterable(arrays)))
    bounds = pairwise(accumulate(map(len, arrays), initial=0))
    return [
        selected[start:end] if type(array) is list else ABSENT
        for array, (start, end) in zip(arrays, bounds, strict=True)
    ]


def _flatten(value: Any) -> Any:
    if type(value) is not list:
        return ABSENT
    return [inner for outer in value for inner in (outer if type(outer) is list else [outer])]


def record_type(routes: list[Route]) -> Any:
    """A type for msgspec that keeps only what lies on these routes."""
    names = "".join(chain.from_iterable(routes))
    if () in routes or re.search(r'["\\\0-\x1f]', names):  # which msgspec bars from field names
        return Any
    return _object_type(routes) | list[Any]


def _object_type(routes: list[Route]) -> Any:
    fields = []
    for name in {route[0] for route in routes}:
        onward = [route[1:] for route in routes if route[0] == name]
        kind: Any = Any
        if () not in onward:
            inner = _object_type(onward)
            kind = inner | list[inner] | None  # type: ignore[valid-type]
        fields.append((_attribute(name), kind, msgspec.field(default=ABSENT, name=name)))
    return msgspec.defstruct("Fields", fields, gc=False)
