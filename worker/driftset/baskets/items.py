"""The items of each row: from --items and --fields, split, binned, masked and excluded."""

import re
from dataclasses import replace

import numpy as np

from driftset.baskets.advice import Adviser
from driftset.baskets.columns import ABSENT, Column, Rows, encode, listed, numbered
from driftset.baskets.conditions import equal, numbers
from driftset.baskets.lists import split_items
from driftset.baskets.records.paths import share_a_field
from driftset.batch import Batch, distinct_values
from driftset.settings.conditions import Bins
from driftset.settings.input import InputSettings

_ID = re.compile(
    r"""(?=[\da-f])(?: (?<![^\W_])
        (?: [\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}          # a UUID
          | (?:(?=[a-f]*\d)[\da-f]{7,}|0x[\da-f]+)(?![^\W_])  # hex
          | (?<!\d\.)\d+(?:\.\d+)* )                          # 17 and 3.5ms, but not v2.1
        | \d{4,} )                                            # ORD1234, but not sha256""",
    re.IGNORECASE | re.VERBOSE,
)
_NO_ITEMS = (
    "array 'items' (give --items or --fields; with --basket if a record is one line of a basket, "
    "or --each if it holds many)"
)


class ItemReader:
    def __init__(self, settings: InputSettings, adviser: Adviser) -> None:
        self._settings = settings
        self._adviser = adviser
        self._paths = settings.item_paths
        self._has_items = bool(settings.items or not settings.fields)
        self._targets = settings.targets
        self._bins = {settings.item_path(bins.field): bins for bins in settings.bins}
        self._masked = set(map(settings.item_path, settings.mask))
        self._read_by_target = {
            path for path in self._paths for c in settings.targets if share_a_field(path, c.path)
        }

    def split(self, rows: Rows) -> Rows:
        """The rows with --split applied, for the conditions too."""
        if not (self._settings.split and self._has_items):
            return rows
        path = self._paths[0]
        lists, names = _split(rows.column(path), self._settings.split), (path, path or "items")
        return replace(rows, column=lambda name: lists if name in names else rows.column(name))

    def read(self, rows: Rows) -> Batch:
        parts = [self._part(rows, path) for path in self._paths]
        if self._has_items:
            path = self._paths[0]
            _reject_absent(rows, [path], parts[0], f"items at {path!r}" if path else _NO_ITEMS)
        baskets = side_by_side(parts)
        if not self._has_items:
            wanted = f"field among {listed(self._paths)} (give --each if a record holds many)"
            _reject_absent(rows, self._paths, baskets, wanted)
        if self._settings.exclude:
            excluded = self._settings.excludes
            return baskets.renamed(["" if excluded(name) else name for name in baskets.names])
        return baskets

    def _part(self, rows: Rows, path: str) -> Batch:
        """The items under one path. What the target reads gives none, as it would be the cause."""
        is_field = not (self._has_items and path == self._paths[0])
        column = rows.column(path)
        # A table's column is one object, by whichever name or number it is asked for.
        same = (path or "items", *(c.path for c in self._targets if rows.column(c.path) is column))
        if is_field and (len(same) > 1 or path in self._read_by_target):
            return Batch([], np.zeros(0, np.int32), np.zeros(rows.size + 1, np.int64))
        if path in self._bins:
            values = _binned(numbered(column), self._bins[path], path or "items", rows)
        else:
            values = encode(column, rows.rejected)
            for target in self._targets:
                if target.path in same and target.operator in ("=", "=="):
                    named = zip(values.names, equal(target, values.names), strict=True)
                    values = values.renamed(["" if hit else name for name, hit in named])
            if path in self._masked:
                values = values.renamed([_ID.sub("*", name) for name in values.names])
            if is_field:
                values = replace(values, names=[f"{path}={name}" for name in values.names])
        self._adviser.see(path, values)
        return values


def _binned(column: Batch, bins: Bins, field: str, rows: Rows) -> Batch:
    """A value that is no number stays as it is, and NaN gives no item."""
    found = numbers(column, rows.rejected)
    labels = bins.names(field)
    places = np.searchsorted(list(map(float, bins.bounds)), found, side="right")
    values: Column = list(map(labels.__getitem__, places.tolist()))
    for code in np.flatnonzero(np.isnan(found)).tolist():
        values[code] = None if isinstance(column.names[code], float) else column.names[code]
    distinct, recode = distinct_values(values)
    binned = encode(Batch(distinct, recode[column.codes], column.offsets), rows.rejected)
    return binned.renamed([name if name in labels else f"{field}={name}" for name in binned.names])


def _split(column: Column | Batch, separator: str) -> Column:
    if isinstance(column, Batch):
        lists = [split_items(text, separator) for text in column.names]
        return list(map(lists.__getitem__, column.codes.tolist()))
    return [split_items(value, separator) if type(value) is str else value for value in column]


def _reject_absent(rows: Rows, paths: list[str], found: Batch, wanted: str) -> None:
    """An empty basket is good, unless it is empty because the paths lead nowhere."""
    for row in np.flatnonzero(found.lengths == 0).tolist():
        if all(isinstance(c, list) and _is_absent(c[row]) for c in map(rows.column, paths)):
            rows.reject_lacking(row, wanted)


def _is_absent(value: object) -> bool:
    if isinstance(value, list) and value:
        return all(element is ABSENT for element in value)
    return value is ABSENT


def side_by_side(parts: list[Batch]) -> Batch:
    """For each row, the union of its baskets in all parts."""
    if len(parts) == 1:
        return parts[0]
    cells = len(parts) * len(parts[0])
    order = np.arange(cells).reshape(len(parts), -1).T.ravel()
    interleaved = Batch.join(parts).take(order)
    return replace(interleaved, offsets=interleaved.offsets[:: len(parts)].copy())
