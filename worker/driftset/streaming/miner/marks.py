"""Drops the baskets that the intake has sent more than once."""

from dataclasses import replace
from typing import Self

import numpy as np

from driftset.batch import Batch, State
from driftset.streaming.pack import Pack


class HighWaterMarks:
    """The last basket taken from each input partition: its offset, and its event in that record."""

    def __init__(self) -> None:
        self._marks: dict[str, tuple[int, int]] = {}

    def without_repeats(self, pack: Pack) -> Pack:
        if not pack:
            return pack
        marks = np.array([self._marks.get(source, (-1, 0)) for source in pack.sources])
        offsets, events = marks[:, 0][pack.source_codes], marks[:, 1][pack.source_codes]
        own_events = np.zeros_like(events) if pack.events is None else pack.events
        fresh = np.flatnonzero(
            (pack.offsets > offsets) | (pack.offsets == offsets) & (own_events > events)
        )
        last_rows = np.full(len(pack.sources), -1)
        np.maximum.at(last_rows, pack.source_codes[fresh], fresh)
        for source, row in zip(pack.sources, last_rows.tolist(), strict=True):
            if row >= 0:
                self._marks[source] = int(pack.offsets[row]), int(own_events[row])
        return pack.take(fresh)

    @property
    def sources(self) -> list[str]:
        """In the order in which they came, which never changes."""
        return list(self._marks)

    def with_origins(self, pack: Pack) -> Batch:
        """The baskets of a pack without repeats, each with its index in `sources` and offset."""
        index = {source: number for number, source in enumerate(self._marks)}
        numbers = np.array([index.get(source, -1) for source in pack.sources])[pack.source_codes]
        return replace(pack.baskets, origins=np.column_stack([numbers, pack.offsets]))

    def dump(self) -> State:
        return {"marks": dict(self._marks)}

    @classmethod
    def load(cls, state: State) -> Self:
        marks = cls()
        for source, mark in state["marks"].items():
            marks._marks[source] = (mark, 0) if isinstance(mark, int) else tuple(mark)  # format 1
        return marks
