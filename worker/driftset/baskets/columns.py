"""Work on one value of many rows at once, so that the loops run in C.

A bad value rejects its own row and leaves a harmless stand-in, so the columns stay aligned.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from driftset.arrays import Int32s, offsets_of
from driftset.baskets.limits import MAX_ITEM_CHARS
from driftset.batch import Batch, distinct_values, item_name
from driftset.errors import InputError

Result = TypeVar("Result")
Column = list[Any]
Rejected = dict[int, str]
"""The first reason found against each bad row."""
ROW_ERRORS = (TypeError, ValueError, ArithmeticError, RecursionError)
"""What parsers and JMESPath raise on a bad value."""


class _Absent(str):
    """Empty text, and so no item, that can be told from a field which is there and empty."""


ABSENT = _Absent()


@dataclass(frozen=True)
class Numbered:
    """A column of text as its distinct values, and the index of each row's among them."""

    values: list[str]
    codes: Int32s

    @classmethod
    def of(cls, cells: list[str]) -> "Numbered":
        return cls(*distinct_values(cells))

    def __getitem__(self, row: int) -> str:
        return self.values[self.codes.item(row)]


@dataclass(frozen=True)
class Rows:
    """Records or table rows, seen by column."""

    column: Callable[[str], Column | Numbered]
    """The values under a path or a column name."""
    describe: Callable[[int], str]
    """What a row does hold, for a message about what it lacks."""
    rejected: Rejected = field(default_factory=dict)

    def reject_lacking(self, row: int, wanted: str) -> None:
        if row not in self.rejected:
            self.rejected[row] = f"no {wanted}; {self.describe(row)}"


def mended(results: Iterator[Result], mend: Callable[[int, Exception], Result]) -> list[Result]:
    """All results of a `map`, with `mend(index, error)` in place of each one that raises."""
    done: list[Result] = []
    while True:
        try:
            done.extend(results)
        except ROW_ERRORS as error:
            done.append(mend(len(done), error))
        else:
            return done


def encode(column: Column | Numbered, rejected: Rejected) -> Batch:
    """A basket for each row: the names of its value, or of the values in its list."""
    raw = one_each(column.values, column.codes) if isinstance(column, Numbered) else _raw(column)
    names, faults = _names(raw.names)
    reject_holders(raw, faults, rejected)
    return raw.renamed(names)


def _raw(column: Column) -> Batch:
    """The baskets, with values as they stand in place of names."""
    kinds = set(map(type, column))
    if list in kinds:
        lists = column if len(kinds) == 1 else [v if type(v) is list else [v] for v in column]
        offsets = offsets_of(np.fromiter(map(len, lists), np.int64, len(lists)))
        cells: Column = []
        for values in lists:
            cells += values
    else:
        cells, offsets = column, np.arange(len(column) + 1)

    try:
        values, codes = distinct_values(cells)
    except TypeError:
        values, codes = distinct_values(
            [_Nested(c) if not isinstance(c, Hashable) else c for c in cells]
        )
    return Batch(values, codes, offsets)


@dataclass(eq=False)
class _Nested:
    """Stands for an object or an array, which cannot be a key."""

    value: Any

    def __repr__(self) -> str:
        if isinstance(self.value, dict):
            return f"an object with the fields {listed(list(self.value))}"
        return "an array"


def _names(values: Sequence[Any]) -> tuple[list[str], dict[int, str]]:
    faults: dict[int, str] = {}

    def refuse(code: int, reason: object) -> str:
        faults[code] = str(reason)
        return ""

    try:
        names = list(map(str.strip, values))
    except TypeError:
        names = mended(map(_name, values), refuse)
    if max(map(len, names), default=0) > MAX_ITEM_CHARS:
        too_long = f"a value is longer than {MAX_ITEM_CHARS:,} characters: "
        names = [
            refuse(code, f"{too_long}{name[:30]!r}...") if len(name) > MAX_ITEM_CHARS else name
            for code, name in enumerate(names)
        ]
    return names, faults


def _name(value: Any) -> str:
    if type(value) is str:
        return value.strip()
    if type(value) is int:
        return str(value)
    if type(value) is _Nested:
        raise InputError(f"expected text, a number or a boolean, not {value!r}")
    return item_name(value)


def reject_holders(batch: Batch, faults: dict[int, str], rejected: Rejected) -> None:
    """Reject each row that holds one of the faulty codes."""
    if faults:
        cells = np.flatnonzero(np.isin(batch.codes, list(faults)))
        rows = np.searchsorted(batch.offsets, cells, side="right") - 1
        for row, code in zip(rows.tolist(), batch.codes[cells].tolist(), strict=True):
            rejected.setdefault(row, faults[code])


def labels(rows: Rows, path: str, option: str) -> Batch:
    """The one name that each row has under a path."""
    batch = encode(rows.column(path), rows.rejected)
    single = batch.lengths == 1
    if single.all():
        return batch
    for row in np.flatnonzero(~single).tolist():
        rows.reject_lacking(row, f"single value at {path!r} for {option}")
    codes = np.zeros(len(batch), np.int32)
    codes[single] = batch.codes[batch.offsets[:-1][single]]
    return one_each(batch.names or [""], codes)


def one_each(names: Sequence[str], codes: Int32s) -> Batch:
    """Row `i` holds only `names[codes[i]]`."""
    return Batch(names, codes, np.arange(len(codes) + 1))


def listed(names: Sequence[object], most: int = 12) -> str:
    """Names from the input, short enough for a one-line message."""
    shown = (repr(str(name)[:40]) for name in names[:most])
    return ", ".join(chain(shown, ["..."] if len(names) > most else [])) or "(none)"
