"""Many baskets in a few arrays: the form in which they travel between all the parts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain, compress, count, pairwise, repeat
from typing import Any, Self

import numpy as np

from driftset.arrays import CACHED_CELLS, Flags, Int32s, Int64s, numbering, offsets_of, recoded
from driftset.batch.coercion import Baskets, Time, all_to_milliseconds, in_chunks
from driftset.batch.items import item_names

State = dict[str, Any]
"""What is stored of an object: nested dicts and lists of JSON values and NumPy arrays."""

MAX_BASKET_ITEMS = 10_000


def offsets_of_baskets(baskets: Sequence[Sized]) -> Int64s:
    return offsets_of(np.fromiter(map(len, baskets), np.int64, len(baskets)))


def _numbered(values: Iterable[Any], size: int) -> tuple[list[Any], Int32s]:
    """The distinct values, and each value's index among them."""
    index: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(index.__getitem__, values), np.int32, size)
    return list(index), codes


def distinct_values(cells: Sequence[Any]) -> tuple[list[Any], Int32s]:
    """The distinct ones among raw values, which must be hashable, and each cell's index."""
    values, codes = _numbered(cells, len(cells))
    # As keys, True and 1 are one value, and so are False and 0. As items they differ.
    for number in {0, 1}.intersection(values):
        code = values.index(number)
        values[code] = int(number)
        places = np.flatnonzero(codes == code).tolist()
        if booleans := [at for at in places if isinstance(cells[at], (bool, np.bool_))]:
            codes[booleans] = len(values)
            values.append(bool(number))
    return values, codes


def names_at(names: Sequence[str], places: Int32s | Int64s) -> list[str]:
    return [names[place] for place in places.data]  # quicker than a list of the places first


def _joined(columns: list[Any]) -> Any:
    return None if any(column is None for column in columns) else np.concatenate(columns)


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    """Basket `i` holds `names[code]` for each code in `codes[offsets[i]:offsets[i + 1]]`.

    Names are distinct and clean, though some may be unused. A basket may repeat a code until the
    miner has taken it. Times are epoch milliseconds. `targets` marks those that meet `--target`.
    """

    names: Sequence[str]
    codes: Int32s
    offsets: Int64s
    times: Int64s | None = None
    targets: Flags | None = None
    origins: Int64s | None = None
    """A row of numbers for each basket, by which the caller knows one that is left out."""

    @classmethod
    def of(cls, baskets: Baskets, times: Iterable[Time] | None = None) -> Self:
        """Baskets and times as `Miner.add_many` takes them. Each distinct value is cleaned once."""
        parts = list(in_chunks(baskets, times=times))
        rows = list(chain.from_iterable(chunk for chunk, _ in parts))
        moments = None if times is None else chain.from_iterable(part for _, part in parts)
        offsets = offsets_of_baskets(rows)
        cells = list(chain.from_iterable(rows))
        try:
            values, codes = distinct_values(cells)
        except TypeError:  # some value is unhashable, and `item_name` says which
            values, codes = distinct_values(item_names(cells))
        return cls(values, codes, offsets, all_to_milliseconds(moments)).renamed(item_names(values))

    @classmethod
    def of_names(cls, baskets: Sequence[Sequence[str]]) -> Self:
        """Baskets or itemsets whose names are clean already."""
        offsets = offsets_of_baskets(baskets)
        return cls(*_numbered(chain.from_iterable(baskets), offsets[-1]), offsets)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """One or more batches, end to end."""
        if len(batches) == 1:
            return batches[0]
        batches = cls.with_shared_names(batches)
        codes = np.concatenate([batch.codes for batch in batches])
        offsets = offsets_of(np.concatenate([batch.lengths for batch in batches]))
        times, targets = _joined([b.times for b in batches]), _joined([b.targets for b in batches])
        origins = _joined([batch.origins for batch in batches])
        return cls(batches[0].names, codes, offsets, times, targets, origins)

    @classmethod
    def with_shared_names(cls, batches: Sequence[Self]) -> Sequence[Self]:
        """The same batches, with one list of names for all."""
        if all(batch.names is batches[0].names for batch in batches):
            return batches
        names, known = list(batches[0].names), dict[str, int]()
        shared = [replace(batches[0], names=names)]
        for batch in batches[1:]:
            known.update(zip(names[len(known) :], count(len(known))))
            recode = np.fromiter(map(known.get, batch.names, repeat(-1)), np.int32)
            new = recode < 0
            recode[new] = len(names) + np.arange(np.count_nonzero(new))
            names += compress(batch.names, new.tolist())
            shared.append(replace(batch, names=names, codes=recoded(batch.codes, recode)))
        return shared

    def renamed(self, names: list[str]) -> Self:
        """The baskets under new names: equal names become one item, and "" becomes none."""
        if names == self.names and "" not in names:
            return self
        distinct, recode = _numbered(["", *names], len(names) + 1)
        codes = recoded(self.codes, recode[1:] - 1)
        kept = codes >= 0
        offsets = offsets_of(kept.astype(np.int64))[self.offsets]
        return replace(self, names=distinct[1:], codes=codes[kept], offsets=offsets)

    @property
    def lengths(self) -> Int64s:
        return self.offsets[1:] - self.offsets[:-1]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        items = tuple(map(self.names.__getitem__, self.codes.tolist()))
        return (items[start:end] for start, end in pairwise(self.offsets.tolist()))

    def slice(self, start: int, end: int) -> Self:
        """The baskets from `start` up to `end`, without a copy."""
        offsets = self.offsets[start : end + 1]
        codes = self.codes[offsets[0] : offsets[-1]]
        return type(self)(
            self.names, codes, offsets - offsets[0], *self._columns(slice(start, end))
        )

    def take(self, rows: Int64s) -> Self:
        """The baskets at these indices, in that order."""
        if len(self.codes) == len(self) < 8 * len(rows) and self.lengths.all():  # one item each
            offsets = np.arange(len(rows) + 1)
            return type(self)(self.names, self.codes.take(rows), offsets, *self._columns(rows))
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        offsets = offsets_of(lengths)
        cells = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        cells += np.arange(len(cells))
        return type(self)(self.names, self.codes.take(cells), offsets, *self._columns(rows))

    def _columns(self, rows: Any) -> list[Any]:
        columns = self.times, self.targets, self.origins
        return [None if column is None else column[rows] for column in columns]

    def compact(self) -> Self:
        """The same baskets without unused names."""
        occurs = np.zeros(len(self.names), np.bool_)
        for start in range(0, len(self.codes), CACHED_CELLS):
            occurs[self.codes[start : start + CACHED_CELLS].astype(np.intp)] = True
        if occurs.all():
            return replace(self, names=list(self.names), codes=self.codes.astype(np.int32))
        (used,) = occurs.nonzero()
        names = names_at(self.names, used)
        return replace(self, names=names, codes=recoded(self.codes, numbering(used, len(occurs))))

    def dump(self, *, compact: bool = True) -> State:
        batch = self.compact() if compact else self
        names, codes = batch.names, batch.codes.astype(np.min_scalar_type(len(batch.names)))
        columns = {"times": copy(self.times), "targets": copy(self.targets)}  # views of a window
        columns["origins"] = self.origins
        return {"names": names, "codes": codes, "lengths": self.lengths.astype(np.int32)} | columns

    @classmethod
    def load(cls, state: State) -> Self:
        """Names beyond ASCII are cleaned again, as format 1 did not normalise them."""
        names, codes = state["names"], state["codes"].astype(np.int32, copy=False)
        offsets = offsets_of(state["lengths"].astype(np.int64))
        batch = cls(names, codes, offsets, state["times"], *map(state.get, ("targets", "origins")))
        return batch if "".join(names).isascii() else batch.renamed(item_names(names))
