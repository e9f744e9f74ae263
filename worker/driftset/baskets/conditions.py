"""Which rows meet a condition. Each distinct value is judged once."""

import fnmatch
import math
import re
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Flags, offsets_of
from driftset.baskets.columns import Rejected, Rows, numbered, recovering, reject_holders
from driftset.batch import Batch, item_name, item_names
from driftset.errors import InputError
from driftset.settings.conditions import Condition

_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_HAS_COMMA = re.compile(r"[-+]?[\d. ]+,[\d.,]+")
_WHOLE_NUMBER = re.compile(r"(-?\d+)(\.0+)?")


def meet_all(conditions: Iterable[Condition], rows: Rows) -> Flags:
    return reduce(np.logical_and, (meet(c, rows) for c in conditions), np.ones(rows.size, bool))


def meet_any(conditions: Iterable[Condition], rows: Rows) -> Flags:
    return reduce(np.logical_or, (meet(c, rows) for c in conditions), np.zeros(rows.size, bool))


def meet(condition: Condition, rows: Rows) -> Flags:
    """Whether any of a row's values meets it; for `!=`, whether none is equal."""
    column = numbered(rows.column(condition.path))
    if compare := _COMPARE.get(condition.operator):
        hits = compare(numbers(column, rows.rejected), float(condition.values[0]))
    else:
        hits = equal(condition, column.names)
    met: Flags = np.diff(offsets_of(hits[column.codes].astype(np.int64))[column.offsets]) > 0
    if "" in condition.values:
        met |= column.lengths == 0
    return ~met if condition.operator == "!=" else met


def equal(condition: Condition, values: Sequence[Any]) -> Flags:
    """Whether each value is one that the condition lists. A missing one is equal to ""."""
    patterns = (_pattern(text, condition.operator) for text in item_names(condition.values))
    matches = re.compile("|".join(patterns), re.DOTALL).fullmatch

    def nameless(code: int, _: Exception) -> str:
        return "" if isinstance(values[code], InputError | float) else "{}"

    try:
        names = item_names(values)
    except InputError:
        names = recovering(map(item_name, values), nameless)
    return np.fromiter(map(bool, map(matches, names)), np.bool_, len(names))


def _pattern(text: str, operator: str) -> str:
    """Tables write 500.0 and TRUE for what JSON gives as 500 and true."""
    if number := _WHOLE_NUMBER.fullmatch(text):
        return rf"{number[1]}(?:\.0+)?"
    if text.lower() in ("true", "false"):
        return f"(?i:{text})"
    return re.escape(text) if operator == "==" or not text else f"(?=.){fnmatch.translate(text)}"


def numbers(column: Batch, rejected: Rejected) -> NDArray[np.float64]:
    """Each distinct value as a number, or NaN. One such as `1,234` rejects its rows."""
    values: Sequence[Any] = column.names
    faults = {}

    def no_number(code: int, _: Exception) -> float:
        if isinstance(value := values[code], str) and _HAS_COMMA.fullmatch(value.strip()):
            faults[code] = f"the number {value:.40} has two readings: write it without a comma"
        return math.nan

    found = np.array(recovering(map(float, values), no_number), np.float64)
    reject_holders(column, faults, rejected)
    return found
