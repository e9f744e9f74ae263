"""Answers questions about the companions of a window's items."""

from collections.abc import Iterable, Iterator
from itertools import compress, count
from operator import is_not
from zlib import crc32

import numpy as np

from driftset.arrays import Floats, Int32s, Int64s
from driftset.batch.encoded import names_at
from driftset.mining.related.scores import best_companions, weighted_sums
from driftset.mining.window.slots import Window, extent, item_counts
from driftset.mining.window.vocabulary import NO_ITEM, Vocabulary
from driftset.results.itemsets import item_set
from driftset.results.related import Companion, Related, check_wanted, recommendations
from driftset.settings.worker import MAX_RELATED

_ROWS_AT_ONCE = 512
_REMEMBERED = 16_384
_DEPTH = 50
"""How many of each item's companions answer a cart."""


class Companions:
    """It reads the window's own index. Call `refresh` whenever the window has changed."""

    def __init__(self, window: Window, vocabulary: Vocabulary) -> None:
        self._window, self._vocabulary = window, vocabulary
        self.version: tuple[int, int] | None = None
        self.names: list[str] = []
        """By item id, like `counts` and `hashes`. An item with a count of 0 has left."""
        self.hashes: Int64s = np.zeros(0, np.int64)
        self.counts: Int32s = np.zeros(0, np.int32)
        self._known: dict[tuple[str, int], list[Companion]] = {}
        self._popular: list[str] = []

    def refresh(self, version: tuple[int, int]) -> None:
        """The window's counts must be up to date."""
        self.version, names = version, self._vocabulary.names
        if names != self.names:
            reused = compress(count(), map(is_not, names, self.names))
            new = [*reused, *range(len(self.names), len(names))]
            self.hashes = np.resize(self.hashes, len(names))
            self.hashes[new] = [crc32(names[item].encode(errors="replace")) for item in new]
            self.names = names.copy()
        counted = item_counts(self._window)[: len(names)]  # a name may not have reached the window
        self.counts = np.append(counted, np.zeros(len(names) - len(counted), np.int32))
        self._known, self._popular = {}, []

    def recommend(self, cart: Iterable[object], n: int) -> list[Companion]:
        check_wanted(n)
        items, limit = item_set(cart), min(max(_DEPTH, 2 * n), MAX_RELATED)
        companions = [self._of(item, limit) for item in sorted(items)]
        return recommendations(items, n, companions, self._most_popular(n + len(items)))

    def _of(self, name: str, limit: int) -> list[Companion]:
        """One item's best companions. They are remembered until the window changes."""
        if (found := self._known.get((name, limit))) is None:
            item = self._vocabulary.get(name, NO_ITEM)
            if not (0 <= item < len(self.counts) and self.counts[item]):
                return []
            if len(self._known) == _REMEMBERED:
                self._known.clear()
            items = np.array([item], np.int32)
            [row] = self.rows("", items, *self.best(items, limit))
            found = self._known[name, limit] = row.companions
        return found

    def _most_popular(self, limit: int) -> Iterator[str]:
        """At least `limit` of the commonest items, if there are that many."""
        if len(self._popular) < min(limit, int(np.count_nonzero(self.counts))):
            self._popular = names_at(self.names, self._commonest(limit))
        yield from self._popular

    def table(self, stream: str, limit: int) -> Iterator[Related]:
        """A row for each item, the commonest first."""
        for items in in_portions(self._commonest(len(self.counts))):
            yield from self.rows(stream, items, *self.best(items, limit))

    def best(self, items: Int32s, limit: int) -> tuple[Int32s, Floats]:
        """A row of companions for each item, and their scores. A score of 0 marks no companion."""
        companions, scores = np.zeros((len(items), limit), np.int32), np.zeros((len(items), limit))
        best_companions(self._window, items, self.hashes, companions, scores)
        return companions, np.ceil(scores * 1e6) / 1e6  # short in JSON

    def rows(
        self, stream: str, items: Int32s, companions: Int32s, scores: Floats
    ) -> Iterator[Related]:
        name = self.names.__getitem__
        columns = (column.tolist() for column in (items, self.counts[items], companions, scores))
        for item, baskets, others, values in zip(*columns, strict=True):
            found = list(map(Companion, map(name, others), filter(None, values)))
            yield Related(stream, name(item), baskets, found)

    def fingerprints(self) -> Int64s:
        """By item, a number that changes when its baskets do, or when the support of an item in
        them passes a power of two. That moves a score by less than a tenth.
        """
        _, powers = np.frexp(self.counts / max(extent(self._window).size, 1))
        values = self.hashes * (3 - 2 * powers) & 0xFFFF_FFFF
        return weighted_sums(self._window, values) + self.counts

    def _commonest(self, limit: int) -> Int32s:
        """By falling count and then by name, with all that tie for the last place."""
        least = np.partition(self.counts, -limit)[-limit] if 0 < limit < len(self.counts) else 0
        common = np.flatnonzero(self.counts >= max(least, 1)).tolist()
        items = np.array(sorted(common, key=self.names.__getitem__), np.int32)
        return items[np.argsort(-self.counts[items], kind="stable")]


def in_portions(items: Int32s) -> Iterator[Int32s]:
    """So that the rows of a large catalogue are never all in memory."""
    return (items[at : at + _ROWS_AT_ONCE] for at in range(0, len(items), _ROWS_AT_ONCE))
