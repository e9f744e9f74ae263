"""A stream's latest baskets in arrival order, for the detectors to read and the jobs to share."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import Batch, State
from driftset.drift.arrays import with_room
from driftset.mining.window.repeats import without_repeats
from driftset.mining.window.vocabulary import NO_ITEM, Vocabulary


class History:
    """The baskets from position `start` up to `end`, with their items numbered.

    Nothing is overwritten, so a batch that was handed out stays valid without a copy. The codes
    cover these baskets' items only, as a detector's work grows with their number.
    """

    def __init__(self, start: int) -> None:
        self._restart(start, Batch([], np.zeros(0, np.int32), np.zeros(1, np.int64)))

    def _restart(self, start: int, baskets: Batch) -> None:
        self.start = start
        self.end = start + len(baskets)
        self._vocabulary = Vocabulary(baskets.names)
        self.names = self._vocabulary.names
        self.codes = baskets.codes
        self._offsets = baskets.offsets
        self._source: Sequence[str] = ()
        """The names of the last batch. From a pipeline, these are the miner's."""
        self._recode = np.zeros(0, np.int32)
        """By code in `_source`: the code here plus 1, or 0 if it has not come yet."""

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
        """The batch's codes as this history's. A name is looked up only when it is new."""
        if batch.names is not self._source:
            self._source, self._recode = batch.names, np.zeros(0, np.int32)
        self._recode = recode = with_room(self._recode, len(batch.names))
        new = batch.codes[recode.take(batch.codes) == 0]
        recode[new] = rows = np.arange(len(new))
        new = new[recode[new] == rows]  # each once, without sorting
        recode[new] = self._vocabulary.ids(list(map(batch.names.__getitem__, new.tolist()))) + 1
        return recode.take(batch.codes) - 1

    def number(self, name: str) -> int:
        """An item's code, or -1 if no basket holds it."""
        return self._vocabulary.get(name, NO_ITEM)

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
        history.extend(without_repeats(Batch.load(state["baskets"])))  # names may have merged
        return history
