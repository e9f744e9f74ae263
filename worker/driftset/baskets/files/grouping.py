"""Files with an item a row. The rows may come in any order, so all are read first, as integers."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from driftset.arrays import Int32s, Int64s, offsets_of
from driftset.baskets.builder import BasketBuilder
from driftset.baskets.columns import Rejected, Rows, labels, one_each, reject_holders
from driftset.baskets.decoded import Decoded
from driftset.baskets.files.text import Chunk, refuse_first
from driftset.batch import Batch

_BASKETS_AT_ONCE = 20_000
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d{1,5})?E\+[1-9]\d")


def group_rows(
    chunks: Iterable[Chunk], key_columns: tuple[str, ...], builder: BasketBuilder
) -> Iterator[tuple[Decoded, Int64s]]:
    """The baskets in order of time, else of their first rows, and the line of each first row."""
    groups = _Groups(key_columns, builder)
    for chunk in chunks:
        if chunk.lines:
            groups.add(chunk)
    yield from groups.baskets()


class _Pairs:
    """Which baskets have which names, at 8 bytes a pair."""

    def __init__(self) -> None:
        self._codes: defaultdict[str, int] = defaultdict(count().__next__)
        self._owners: list[Int32s] = []
        self._held: list[Int32s] = []

    def add(self, baskets: Int32s, rows: Batch) -> None:
        """The names in row `i` belong to `baskets[i]`."""
        self._owners.append(baskets.repeat(rows.lengths))
        self._held.append(_look_up(self._codes, rows.names)[rows.codes])

    def gather(self, baskets: int) -> Batch:
        """Each basket's names. The pairs are given up, to make room."""
        owners, self._owners = np.concatenate(self._owners), []
        held, self._held = np.concatenate(self._held), []
        offsets = offsets_of(np.bincount(owners, minlength=baskets))
        return Batch(list(self._codes), held[owners.argsort(kind="stable")], offsets)


class _Groups:
    """Baskets are numbered in the order of their first rows."""

    def __init__(self, key_columns: tuple[str, ...], builder: BasketBuilder) -> None:
        self._key_columns = key_columns
        self._builder = builder
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._first_lines = array("q")
        self._items, self._streams, self._times = _Pairs(), _Pairs(), _Pairs()
        self._time_lines: dict[str, int] = {}

    def add(self, chunk: Chunk) -> None:
        rows, lines = chunk.rows, chunk.lines
        keys = [_key(rows, name) for name in self._key_columns]
        items, streams = self._builder.items(rows), self._builder.streams(rows)
        path = self._builder.settings.time
        times = labels(rows, path, "--time") if path else None
        refuse_first(rows.rejected, lines)

        known = len(self._numbers)
        baskets = self._number(keys if streams is None else [*keys, streams])
        numbers, first_rows = np.unique(baskets, return_index=True)
        opening = first_rows[numbers >= known]
        self._first_lines.extend(map(lines.__getitem__, opening.tolist()))
        self._items.add(baskets, items)
        if streams is not None:
            self._streams.add(baskets[opening], streams.take(opening))
        if times is not None:
            # Times are read at the end, as a late date may settle the order of day and month.
            self._times.add(baskets, times)
            first_uses = np.unique(times.codes, return_index=True)[1]
            for text, row in zip(times.names, first_uses.tolist(), strict=True):
                self._time_lines.setdefault(text, lines[row])

    def baskets(self) -> Iterator[tuple[Decoded, Int64s]]:
        if not (total := len(self._numbers)):
            return
        self._numbers.clear()
        lines = np.array(self._first_lines)
        times = self._earliest_times(total) if self._time_lines else None
        items = replace(self._items.gather(total), times=times)
        streams = self._streams.gather(total) if self._builder.settings.stream else None
        order = np.arange(total) if times is None else times.argsort(kind="stable")
        for start in range(0, total, _BASKETS_AT_ONCE):
            some = order[start : start + _BASKETS_AT_ONCE]
            their_streams = None if streams is None else streams.take(some)
            yield self._builder.finish(items.take(some).compact(), their_streams, {}), lines[some]

    def _number(self, keys: list[Batch]) -> Int32s:
        """Each row's basket. A name is looked up once for each run of rows with the same keys."""
        codes = np.stack([key.codes for key in keys])
        starts_run = np.diff(codes, prepend=-1).any(axis=0)
        parts = [map(key.names.__getitem__, key.codes[starts_run].tolist()) for key in keys]
        names = list(map("\0".join, zip(*parts, strict=True)))
        run_of_row: Int64s = starts_run.cumsum() - 1
        return _look_up(self._numbers, names)[run_of_row]

    def _earliest_times(self, total: int) -> Int64s:
        texts = self._times.gather(total)
        rejected: Rejected = {}
        times = self._builder.times(
            one_each(texts.names, np.arange(len(texts.names), dtype=np.int32)), rejected
        )
        refuse_first(rejected, list(map(self._time_lines.__getitem__, texts.names)))
        return np.minimum.reduceat(times[texts.codes], texts.offsets[:-1])


def _key(rows: Rows, name: str) -> Batch:
    key = labels(rows, name, "--basket")
    damage = "is a long number that a spreadsheet has rounded, which would merge baskets"
    if rounded := next(filter(_ROUNDED_NUMBER.fullmatch, key.names), None):
        reject_holders(key, {key.names.index(rounded): f"the id {rounded} {damage}"}, rows.rejected)
    return key


def _look_up(numbers: defaultdict[str, int], names: Sequence[str]) -> Int32s:
    return np.fromiter(map(numbers.__getitem__, names), np.int32, len(names))
