"""The condition of a JMESPath filter, over many elements at once.

JMESPath's interpreter decides, but only once for each combination of the values that the condition
reads. Quantities, flags and categories have few.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from jmespath.visitor import TreeInterpreter

from driftset.baskets.columns import ABSENT, ROW_ERRORS, Column, recovering

Node = dict[str, Any]

OPERATORS = {
    "comparator",
    "and_expression",
    "or_expression",
    "not_expression",
    "function_expression",
}
_ELEMENT: Node = {"type": "current", "children": []}


class Filter:
    """An expression of comparisons and functions."""

    def __init__(self, node: Node) -> None:
        self.operands: list[Node] = []
        """The paths that it reads in an element: field names, or the element itself."""
        self._formula = self._over_operands(node)
        self.operands = self.operands or [_ELEMENT]  # even a constant needs a row for each
        self._interpret = TreeInterpreter().visit

    @property
    def reads_only_fields(self) -> bool:
        return _ELEMENT not in self.operands

    def results(self, columns: list[Column]) -> Column:
        """The expression's value for each element, or ABSENT where the interpreter fails."""
        return _once_each(self._result, columns)

    def holds(self, columns: list[Column]) -> list[bool]:
        """For each element, given a column for each operand. Raises what the interpreter does."""
        return _once_each(self._decide, columns)

    def _evaluate(self, values: tuple[Any, ...]) -> Any:
        return self._interpret(self._formula, [None if v is ABSENT else v for v in values])

    def _result(self, *values: Any) -> Any:
        try:
            return ABSENT if (result := self._evaluate(values)) is None else result
        except ROW_ERRORS:
            return ABSENT

    def _decide(self, *values: Any) -> bool:
        result = self._evaluate(values)
        return result is True or (result is not False and result not in (None, "", [], {}))

    def _over_operands(self, node: Node) -> Node:
        """The same expression, for an array of the operands' values in place of the element."""
        if node["type"] in OPERATORS:
            return node | {"children": list(map(self._over_operands, node["children"]))}
        if node["type"] in ("literal", "expref"):
            return node
        place = {"type": "index", "value": len(self.operands)}
        if _is_field(node):
            self.operands.append(node)
            return place
        self.operands.append(_ELEMENT)
        return {"type": "subexpression", "children": [place, node]}


def _once_each(function: Callable[..., Any], columns: list[Column]) -> Column:
    def uncached(row: int, _: Exception) -> Any:  # arrays and objects cannot be keys
        return function(*(column[row] for column in columns))

    return recovering(map(lru_cache(None, typed=True)(function), *columns), uncached)


def _is_field(node: Node) -> bool:
    return node["type"] in ("field", "subexpression") and all(map(_is_field, node["children"]))
