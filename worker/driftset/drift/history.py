"""A stream's latest baskets in arrival order, for the detectors to read and the jobs to share."""

from collections import defaultdict
from itertools import count, islice
from typing import Self

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import Batch, State
from driftset.drift.arrays import with_room


class History:
    """The baskets from position `start` up to `end`, with their items numbered.

    Nothing is overwritten, so a batch that was handed out stays valid without a copy. For
    that, numbers are never used again, and so they come cheaper than a `Vocabulary`'s.
    """

    def __init__(self, start: int) -> None:
        self._restart(start, Batch([], np.zeros(0, np.int32), np.zeros(1, np.int64)))

    def _restart(self, start: int, baskets: Batch) -> None:
        self.start = start
        self.end = start + len(baskets)
        self.names = list(baskets.names)
        self.codes = baskets.codes
        self._offsets = baskets.offsets
        self._numbers = defaultdict(count(len(self.names)).__next__, zip(self.names, count()))

    def extend(self, batch: Batch) -> None:
        codes = self._encode(batch)
        row = self.end - self.start
        cell = int(self._offsets[row])
        self.codes = with_room(self.codes, cell + len(codes))
        self.codes[cell : cell + len(codes)] = codes
        self._offsets = with_room(self._offsets, row + len(batch) + 1)
        self._offsets[row + 1 : row + len(batch) + 1] = batch.offsets[1:] + cell
        self.end += len(batch)

    def _encode(self, batch: Batch) -> Int32s:
        """The batch's codes as this history's. Only names in use are looked up."""
        in_use = np.zeros(len(batch.names), np.bool_)
        in_use.put(batch.codes, True)
        (used,) = in_use.nonzero()
        numbers = map(self._numbers.__getitem__, map(batch.names.__getitem__, used.tolist()))
        recode = np.empty(len(batch.names), np.int32)
        recode[used] = np.fromiter(numbers, np.int32, len(used))
        unseen = list(islice(reversed(self._numbers), len(self._numbers) - len(self.names)))
        self.names.extend(reversed(unseen))
        return recode.take(batch.codes)

    def number(self, name: str) -> int:
        """An item's code, or -1 if no basket holds it."""
        return self._numbers.get(name, -1)

    def offsets(self, start: int, end: int) -> Int64s:
        """Where in `codes` each of these baskets starts, and where the last one ends."""
        return self._offsets[start - self.start : end - self.start + 1]

    def baskets(self, start: int, end: int) -> Batch:
        whole = Batch(self.names, self.codes, self._offsets)
        return whole.slice(start - self.start, end - self.start)

    def forget(self, start: int) -> None:
        """Drop the baskets before `start` and the items that only they held. Renumbers the rest."""
        self._restart(start, self.baskets(start, self.end).compact())

    def dump(self, start: int) -> State:
        return {"start": start, "baskets": self.baskets(start, self.end).dump()}

    @classmethod
    def load(cls, state: State) -> Self:
        history = cls(state["start"])
        history.extend(Batch.load(state["baskets"]))
        return history
