"""A stream's latest baskets in arrival order, for the detectors to read and the jobs to share."""

from copy import copy
from dataclasses import replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Flags, Int32s, Int64s, numbering, recoded
from driftset.batch import Batch, State
from driftset.batch.encoded import names_at
from driftset.drift.arrays import Scalar, with_room
from driftset.mining.window.places import NO_TIME
from driftset.mining.window.repeats import without_repeats
from driftset.mining.window.vocabulary import NO_ITEM, Vocabulary


class History:
    """The baskets from position `start` up to `end`, with their items numbered.

    Nothing is overwritten, so a batch that was handed out stays valid without a copy. The codes
    cover few items besides these baskets', as a detector's work grows with their number.
    """

    def __init__(self, start: int, vocabulary: Vocabulary) -> None:
        """The `vocabulary` is shared with the window, so that no name is looked up twice."""
        self.vocabulary = vocabulary
        self.start = self.end = start
        self.codes, self._offsets = np.zeros(0, np.int32), np.zeros(1, np.int64)
        self._times: Int64s | None = None
        self._targets: Flags | None = None
        """Both are kept from the first batch that has them."""
        self._deferred: list[Batch] = []
        self._start_codes()

    def _start_codes(self) -> None:
        self.names: list[str] = []
        self.vocabulary.pinned = np.zeros(0, np.int32)
        self._recode = np.zeros(0, np.int32)
        """By id in the vocabulary: the code here plus 1, or 0."""

    def _add_codes(self, ids: Int32s) -> None:
        self._recode = with_room(self._recode, len(self.vocabulary.names))
        self._recode[ids] = np.arange(len(ids)) + (len(self.names) + 1)
        self.names += names_at(self.vocabulary.names, ids)
        self.vocabulary.pinned = np.append(self.vocabulary.pinned, ids)

    @property
    def targeted(self) -> bool:
        return self._targets is not None

    def defer(self, batch: Batch) -> None:
        """Take baskets that nothing will read before the next `extend` or `dump`.

        Small batches cost far less when they are written together.
        """
        self._deferred.append(batch)
        self.end += len(batch)

    def extend(self, batch: Batch) -> None:
        self.defer(batch)
        self._catch_up()

    def _catch_up(self) -> None:
        deferred, self._deferred = self._deferred, []
        row = self.end - self.start - sum(map(len, deferred))
        for _, alike in groupby(
            deferred, lambda b: (id(b.names), b.times is None, b.targets is None)
        ):
            batch = Batch.join(list(alike))
            self._write(row, batch)
            row += len(batch)

    def _write(self, row: int, batch: Batch) -> None:
        size = len(batch)
        cell = int(self._offsets[row])
        self.codes = _written(self.codes, cell, self._encode(batch))
        self._offsets = _written(self._offsets, row + 1, batch.offsets[1:] + cell)
        self._times = _extended(self._times, row, batch.times, size, np.int64(NO_TIME))
        self._targets = _extended(self._targets, row, batch.targets, size, np.False_)

    def _encode(self, batch: Batch) -> Int32s:
        """The batch's codes as this history's."""
        if batch.names is not self.vocabulary.names:
            batch = self.vocabulary.translate(batch.compact())
        self._recode = recode = with_room(self._recode, len(batch.names))
        codes = recode.take(batch.codes)
        if len(cells := np.flatnonzero(codes == 0)):
            ids = batch.codes[cells]
            recode[ids] = rows = np.arange(len(ids))
            self._add_codes(ids[recode[ids] == rows])  # each once, without sorting
            codes[cells] = self._recode[ids]
        return codes - 1

    def number(self, name: str) -> int:
        """An item's code, or -1 if no basket holds it."""
        item = self.vocabulary.get(name, NO_ITEM)
        return self._recode.item(item) - 1 if 0 <= item < len(self._recode) else NO_ITEM

    def offsets(self, start: int, end: int) -> Int64s:
        """Where in `codes` each of these baskets starts, and where the last one ends."""
        return self._offsets[start - self.start : end - self.start + 1]

    def time(self, position: int) -> int | None:
        """Of the basket that follows so many others."""
        time = NO_TIME if self._times is None else int(self._times[position - self.start])
        return None if time == NO_TIME else time

    def targets(self, start: int, end: int) -> Flags:
        assert self._targets is not None
        return self._targets[start - self.start : end - self.start]

    def baskets(self, start: int, end: int) -> Batch:
        """With their times, if all have one."""
        baskets = self._stored(start, end)
        timeless = baskets.times is not None and NO_TIME in baskets.times
        return replace(baskets, times=None) if timeless else baskets

    def _stored(self, start: int, end: int) -> Batch:
        whole = Batch(self.names, self.codes, self._offsets, self._times, self._targets)
        return whole.slice(start - self.start, end - self.start)

    def forget(self, start: int) -> None:
        """Drop the baskets before `start`. Renumbers the items once a third are gone."""
        kept = self._stored(start, self.end)
        used = np.flatnonzero(np.bincount(kept.codes))
        if 3 * len(used) < 2 * len(self.names):
            kept = replace(kept, codes=recoded(kept.codes, numbering(used, len(self.names))))
            ids = self.vocabulary.pinned[used]
            self._start_codes()
            self._add_codes(ids)
        # Copies, which let go of what is dropped.
        self.start, self.codes, self._offsets = start, kept.codes.copy(), kept.offsets
        self._times, self._targets = copy(kept.times), copy(kept.targets)

    def dump(self, start: int) -> State:
        self._catch_up()
        return {"start": start, "baskets": self._stored(start, self.end).dump()}

    @classmethod
    def load(cls, state: State, vocabulary: Vocabulary) -> Self:
        history = cls(state["start"], vocabulary)
        history.extend(without_repeats(Batch.load(state["baskets"])))  # names may have merged
        return history


def _written(array: NDArray[Scalar], start: int, values: NDArray[Scalar]) -> NDArray[Scalar]:
    array = with_room(array, start + len(values))
    array[start : start + len(values)] = values
    return array


def _extended(
    column: NDArray[Scalar] | None, row: int, values: NDArray[Scalar] | None, size: int, gap: Scalar
) -> NDArray[Scalar] | None:
    """An optional column with `size` more rows. `gap` stands in for values that are not given."""
    if column is None and values is None:
        return None
    column = np.full(row, gap) if column is None else column
    return _written(column, row, np.full(size, gap) if values is None else values)
