"""JMESPath over many records at once.

Paths made of field names, `[*]`, `[]` and filters run as a few loops over a whole batch, and tell
the parsers which fields they may skip. Any other path goes through JMESPath's interpreter.
"""

import re
from itertools import accumulate, chain, compress, pairwise
from typing import Any

import jmespath

from driftset.baskets.columns import ABSENT, ROW_ERRORS, Column, recovering
from driftset.baskets.records.fields import WHOLE, Route, opened, select_field
from driftset.baskets.records.filters import OPERATORS, Filter, Node
from driftset.errors import SettingsError

_FILTER = "filter_projection"
_SIMPLE = {"field", "subexpression", "projection", "flatten", "identity", "current", _FILTER}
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
        self.tree: Node = self._expression.parsed
        formula = Filter(self.tree) if self.tree["type"] in OPERATORS else None
        self._formula = formula if formula and formula.reads_only_fields else None
        steps = _steps(self.tree)
        self._simple, self._filtered = steps <= _SIMPLE, _FILTER in steps

    def routes(self, onward: list[Route] = WHOLE) -> list[Route]:
        """The parts of a record that are read, if `onward` is read of what the path selects."""
        if self._formula:
            return _routes(self.tree, WHOLE)
        routes = _routes(self.tree, onward) if self._simple else WHOLE
        return routes + [(self._name, *route) for route in onward if self._name]

    def select(self, records: Column) -> Column:
        """The value in each record, or ABSENT."""
        if self._formula:
            return self._formula.results(
                [_select(o, records, False) for o in self._formula.operands]
            )
        if not self._simple:
            found = recovering(map(self._expression.search, map(opened, records)), lambda *_: None)
            return [ABSENT if value is None else value for value in found]
        try:
            values = _select(self.tree, records, self._filtered)
        except ROW_ERRORS:  # a condition met a value of the wrong type
            half = len(records) // 2
            return self.select(records[:half]) + self.select(records[half:]) if half else [ABSENT]
        if self._name and "." in self._name and ABSENT in values:
            pairs = zip(values, select_field(self._name, records), strict=True)
            return [flat if nested is ABSENT else nested for nested, flat in pairs]
        return values

    def failure(self, record: Any) -> str:
        """Why JMESPath cannot evaluate the path in a whole record, or "" if it can."""
        try:
            self._expression.search(record)
        except ROW_ERRORS as error:
            return f"{self._expression.expression!r} fails ({error!s:.150})"
        return ""


def share_a_field(first: str, second: str) -> bool:
    """Whether two paths read the same field, or one reads a part of the other's."""
    try:
        ours, theirs = (_routes(Path(text).tree, WHOLE) for text in (first, second))
    except SettingsError:  # a column's name
        return False
    return any(a and b and a[: len(b)] == b[: len(a)] for a in ours for b in theirs)


def _steps(node: Node) -> set[str]:
    """The kinds of node in a path, apart from those in conditions."""
    if node["type"] not in _SIMPLE:
        return {node["type"]}
    children = node["children"][:2] if node["type"] == _FILTER else node["children"]
    return {node["type"]}.union(*map(_steps, children))


def _routes(node: Node, onward: list[Route]) -> list[Route]:
    """What a node reads, if `onward` is read of its result."""
    if node["type"] == "field":
        return [(node["value"], *route) for route in onward]
    if node["type"] == _FILTER:
        arrays, selected, condition = node["children"]
        tested = (_routes(operand, WHOLE) for operand in Filter(condition).operands)
        return _routes(arrays, [*_routes(selected, onward), *chain.from_iterable(tested)])
    if node["type"] in ("index", "slice"):
        return onward
    if node["type"] not in _SIMPLE | {"index_expression", "pipe"}:
        return [route for child in node["children"] for route in _routes(child, WHOLE)]
    for child in reversed(node["children"]):
        onward = _routes(child, onward)
    return onward


def _select(node: Node, values: Column, filtered: bool) -> Column:
    children = node["children"]
    match node["type"]:
        case "field":
            return select_field(node["value"], values)
        case "subexpression":
            for child in children:
                values = _select(child, values, filtered)
        case "projection" | "filter_projection":
            return _project(children, values, filtered)
        case "flatten":
            return list(map(_flatten, _select(children[0], values, filtered)))
    return values


def _project(children: list[Node], values: Column, filtered: bool) -> Column:
    """Select from the elements of all arrays together, then deal the results back.

    Without a filter, elements that lack a field stay as ABSENT, to show a path that leads nowhere.
    """
    arrays = _select(children[0], values, filtered)
    if set(map(type, arrays)) != {list}:
        arrays = [array if type(array) is list else () for array in map(opened, arrays)]
    elements = list(chain.from_iterable(arrays))
    bounds = list(accumulate(map(len, arrays), initial=0))
    for condition in map(Filter, children[2:]):
        operands = [_select(operand, elements, filtered) for operand in condition.operands]
        elements, bounds = _kept(elements, bounds, condition.holds(operands))
    found = _select(children[1], elements, filtered)
    if filtered and not all(found):
        found, bounds = _kept(found, bounds, [v is not None and v is not ABSENT for v in found])
    return [
        found[start:end] if type(array) is list else ABSENT
        for array, (start, end) in zip(arrays, pairwise(bounds), strict=True)
    ]


def _kept(elements: Column, bounds: list[int], keep: list[bool]) -> tuple[Column, list[int]]:
    before = list(accumulate(keep, initial=0))
    return list(compress(elements, keep)), [before[bound] for bound in bounds]


def _flatten(value: Any) -> Any:
    if type(value := opened(value)) is not list:
        return ABSENT
    return [inner for outer in value for inner in (outer if type(outer) is list else [outer])]
