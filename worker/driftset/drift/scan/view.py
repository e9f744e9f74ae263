"""Measures itemsets in the part of the history that the scan compares."""

import numpy as np

from driftset.arrays import Flags, Int64s
from driftset.batch import Batch
from driftset.drift.scan.index import Index
from driftset.drift.scan.shift import Shift, Side
from driftset.drift.search.columns import counts_of, cover_of
from driftset.drift.search.dispersion import Habits
from driftset.drift.search.fisher import Floats
from driftset.drift.search.look import Rules
from driftset.drift.search.splits import exact_split, item_tables, moved_items, table_of
from driftset.results.itemsets import Items


class View(Index):
    """A cover is a set of baskets up to `end`: a word of bits for each block, the newest first."""

    rules: Rules
    habits: Habits

    @property
    def horizon(self) -> int:
        return self.rules.horizon * self.block

    @property
    def hold(self) -> int:
        return self.rules.hold * self.block

    def cover(self, items: Items, start: int) -> Int64s:
        """The baskets that hold the items, from the block of `start` on."""
        depth = -(-(self.end - max(start, self.start)) // self.block)
        return cover_of(self.columns, self.codes(items), depth)

    def between(self, start: int, end: int, depth: int) -> Int64s:
        """The cover of the baskets from `start` up to `end`."""
        positions = np.arange(self.end - depth * self.block, self.end)
        return self._words((start <= positions) & (positions < end))[::-1]

    def shift(self, items: Items, position: int, start: int | None = None) -> Shift:
        """From the start of the itemset's baseline, unless another is given."""
        cover = self.cover(items, self.since(items) if start is None else start)
        return self.shift_within(cover, items, position)

    def shift_within(self, cover: Int64s, items: Items, position: int) -> Shift:
        factorials, start = self.rules.log_factorials, self.end - len(cover) * self.block
        table, surprise = table_of(self.columns, factorials, cover, position - self.origin)
        counts = table.tolist()
        return Shift(items, start, position, Side(*counts[:4]), Side(*counts[4:]), surprise)

    def shift_near(self, items: Items, age: int, start: int) -> Shift:
        """At the likeliest basket near a change that began about `age` blocks ago."""
        cover = self.cover(items, start)
        split = exact_split(self.columns, self.rules.log_factorials, cover, age)
        return self.shift_within(cover, items, self.origin + int(split))

    def moved(self, position: int) -> Int64s:
        """The codes of the items that moved significantly at a position."""
        return moved_items(self.columns, self.rules, self.habits, position - self.origin)

    def movers(self, position: int) -> list[Shift]:
        codes, factorials = self.moved(position), self.rules.log_factorials
        tables, surprises = item_tables(self.columns, factorials, codes, position - self.origin)
        starts = np.maximum((self.columns.since[codes] - 1) * self.block + self.origin, self.start)
        columns = codes, starts, tables.reshape(-1, 2, 4), surprises
        names, rows = self.history.names, zip(*(each.tolist() for each in columns), strict=True)
        return [
            Shift((names[code],), start, position, Side(*before), Side(*after), surprise)
            for code, start, (before, after), surprise in rows
        ]

    def trend_scores(self, cover: Int64s, courses: Floats) -> Floats:
        """The Cochran-Armitage test against each course, which has a value for each block."""
        hits, trials = (counts[1:] - counts[:-1] for counts in counts_of(self.columns, cover))
        size = max(trials.sum(), 1)
        rate, centred = hits.sum() / size, courses - (courses @ trials / size)[:, None]
        scores: Floats = centred @ hits / np.sqrt(rate * (1 - rate) * (centred**2 @ trials) + 1e-9)
        return scores

    def flags(self, cover: Int64s) -> Flags:
        """A cover as a flag for each basket, in order of arrival."""
        octets = cover[::-1].astype(f"<u{self.block // 8}").view(np.uint8)
        return np.unpackbits(octets, bitorder="little").view(np.bool_)

    def baskets(self, start: int) -> Batch:
        return self.history.baskets(start, self.end)

    def baskets_of(self, shift: Shift) -> tuple[Int64s, Batch, Flags]:
        """The positions of the baskets that hold a shift's items, those, and their targets."""
        rows = np.flatnonzero(self.flags(self.cover(shift.items, shift.start)))
        targets = self.history.targets(shift.start, self.end)[rows]
        return shift.start + rows, self.baskets(shift.start).take(rows), targets
