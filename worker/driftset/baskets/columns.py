"""Work on one value of many rows at once, so that the loops run in C.

A bad value rejects its own row and leaves a harmless stand-in, so the columns stay aligned.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, TypeVar, cast

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s, offsets_of
from driftset.baskets.limits import MAX_ITEM_CHARS
from driftset.batch import Batch, distinct_values, item_names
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
class Rows:
    """Records or table rows, seen by column."""

    size: int
    column: Callable[[str], Column | Batch]
    """The values under a path or a column name. A batch holds them numbered, but not cleaned.

    Each call for a column gives the same object, which must not be changed.
    """
    describe: Callable[[int], str]
    """What a row does hold, for a message about what it lacks."""
    rejected: Rejected = field(default_factory=dict)
    records: Int64s | None = None
    """With --each, the index of the record that each row is from."""
    deleted: Flags | None = None
    """Where rows have ids: those that say that the row of their id is gone."""
    _done: dict[Hashable, tuple[Any, Rejected]] = field(default_factory=dict)

    def once(self, key: Hashable, work: Callable[["Rows"], Result]) -> Result:
        """Work that several views need of these rows. Each view gets the same rejections."""
        if key not in self._done:
            rows = replace(self, rejected={})
            self._done[key] = work(rows), rows.rejected
        result, rejected = self._done[key]
        self.rejected.update(rejected | self.rejected)
        return cast(Result, result)

    def take(self, rows: Int64s) -> "Rows":
        """The rows at these rising indices, with a `rejected` of their own."""
        indices: list[int] = rows.tolist()
        taken: dict[int, Column | Batch] = {}  # two paths to one column still give one object

        def column(path: str) -> Column | Batch:
            values = self.column(path)
            if id(values) not in taken:
                taken[id(values)] = (
                    values.take(rows).compact()
                    if isinstance(values, Batch)
                    else list(map(values.__getitem__, indices))
                )
            return taken[id(values)]

        places = dict(zip(indices, count())) if self.rejected else {}
        rejected = {places[row]: why for row, why in self.rejected.items() if row in places}
        records = None if self.records is None else self.records[rows]
        deleted = None if self.deleted is None else self.deleted[rows]
        return Rows(
            len(rows), column, lambda row: self.describe(indices[row]), rejected, records, deleted
        )

    def reject_lacking(self, row: int, wanted: str) -> None:
        if row not in self.rejected:
            self.rejected[row] = f"no {wanted}; {self.describe(row)}"


def recovering(
    results: Iterator[Result], recover: Callable[[int, Exception], Result]
) -> list[Result]:
    """All results of a `map`, with `recover(index, error)` in place of each one that raises."""
    done: list[Result] = []
    while True:
        try:
            done.extend(results)
        except ROW_ERRORS as error:
            done.append(recover(len(done), error))
        else:
            return done


def encode(column: Column | Batch, rejected: Rejected) -> Batch:
    """A basket for each row: the names of its value, or of the values in its list."""
    raw = numbered(column)
    names, faults = _names(raw.names)
    reject_holders(raw, faults, rejected)
    return raw.renamed(names)


def numbered(column: Column | Batch) -> Batch:
    """The baskets, with values as they stand in place of names."""
    if isinstance(column, Batch):
        return column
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
            advice = f"add one to the path, as in --items 'items[*].{next(iter(self.value), '')}'"
            return f"an object with the fields {listed(list(self.value))}: {advice:.100}"
        return "an array"


def _names(values: Sequence[Any]) -> tuple[list[str], dict[int, str]]:
    faults: dict[int, str] = {}

    def refuse(code: int, reason: object) -> str:
        faults[code] = str(reason)
        return ""

    with suppress(ValueError):
        whole_numbers = all(type(value) is int for value in values)
        names = list(map(str, values)) if whole_numbers else item_names(values)
        if max(map(len, names), default=0) <= MAX_ITEM_CHARS and "".join([*names, " "]).encode():
            return names, faults
    return recovering(map(_name, values), refuse), faults


def _name(value: Any) -> str:
    if type(value) is _Nested:
        raise InputError(f"expected text, a number or a boolean, not {value!r}")
    if isinstance(value, InputError):  # a fault that only counts if the value is used
        raise InputError(str(value))
    [name] = item_names([value])
    if len(name) > MAX_ITEM_CHARS:
        raise InputError(f"a value is longer than {MAX_ITEM_CHARS:,} characters: {name[:30]!r}...")
    if re.search("[\ud800-\udfff]", name):
        raise InputError(f"the value {name[:30]!r} has a lone surrogate, which is not text")
    return name


def reject_holders(batch: Batch, faults: dict[int, str], rejected: Rejected) -> None:
    """Reject each row that holds one of the faulty codes."""
    if faults:
        cells = np.flatnonzero(np.isin(batch.codes, list(faults)))
        rows = np.searchsorted(batch.offsets, cells, side="right") - 1
        for row, code in zip(rows.tolist(), batch.codes[cells].tolist(), strict=True):
            rejected.setdefault(row, faults[code])


def labels(rows: Rows, path: str, option: str, *, required: bool = True) -> Batch:
    """The one name that each row has under a path. Unless `required`, it may be ""."""
    batch = encode(rows.column(path), rows.rejected)
    single = batch.lengths == 1
    if single.all():
        return batch
    for row in np.flatnonzero(~single if required else batch.lengths > 1).tolist():
        rows.reject_lacking(row, f"single value at {path!r} for {option}")
    codes = np.full(len(batch), len(batch.names), np.int32)
    codes[single] = batch.codes[batch.offsets[:-1][single]]
    return one_each([*batch.names, ""], codes)


def one_each(names: Sequence[str], codes: Int32s) -> Batch:
    """Row `i` holds only `names[codes[i]]`."""
    return Batch(names, codes, np.arange(len(codes) + 1))


def listed(names: Sequence[object], most: int = 12) -> str:
    """Names from the input, short enough for a one-line message."""
    shown = (repr(str(name)[:40]) for name in names[:most])
    return ", ".join(chain(shown, ["..."] if len(names) > most else [])) or "(none)"
