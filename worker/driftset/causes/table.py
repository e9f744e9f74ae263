"""Baskets as a contingency table: each distinct basket once, with how often it occurs."""

from functools import cached_property
from itertools import accumulate, chain
from math import fsum

import numpy as np

from driftset.arrays import Int64s
from driftset.batch import Batch
from driftset.bitsets.batch_index import (
    BatchIndex,
    basket_at,
    index_batch,
    items_of,
    narrow_cover,
    start_cover,
)
from driftset.causes.distinct import distinct_baskets, with_leading_items
from driftset.causes.ratios import Nats, log_ratio
from driftset.causes.senders import sender_fields
from driftset.jit import kernel, unsigned

_SAMPLE = 30_000
"""Enough baskets to tell what kind a field is."""

Counts = Int64s
"""Four rows: targets, baskets, targets before and baskets before. A column for each itemset."""

Itemset = tuple[int, ...]
"""Ascending item numbers."""

Extensions = tuple[Int64s, Counts]
"""The items that occur with an itemset, and its counts with each of them."""


class Table:
    """Counts itemsets among all baskets, or among those that no cause has explained yet."""

    def __init__(self, baskets: Batch, before: Batch | None) -> None:
        self._baskets = both = Batch.join([baskets, before]) if before else baskets
        targets = np.zeros(len(both), np.bool_) if both.targets is None else both.targets
        marked = np.arange(len(both)) < len(baskets) if both.targets is None else targets
        occurrences = np.bincount(both.codes, minlength=len(both.names))
        hits = np.bincount(both.codes[marked.repeat(both.lengths)], minlength=len(both.names))
        # An item seen once proves nothing. Without such ids, far more baskets are alike.
        useful = (occurrences if both.targets is None else hits) > 1
        firsts, self._whole = distinct_baskets(both, targets, len(baskets), useful)

        evidence = log_ratio(hits, occurrences, marked.sum() - hits, len(both) - occurrences)
        codes = sorted(np.flatnonzero(useful).tolist(), key=both.names.__getitem__)
        codes.sort(key=(-abs(evidence)).tolist().__getitem__)
        rows, codes = with_leading_items(both, firsts, codes)
        codes.sort(key=occurrences.tolist().__getitem__)  # the index wants the rarest first
        self.names = [both.names[code] for code in codes]
        self.costs = np.log(len(both.codes) / occurrences[codes])
        """For each item, the nats that it takes to name it: few for a common one."""
        self._index = index_batch(rows, self.names, covers=1)
        self._unexplained = self._whole.copy()
        self._sums = np.zeros((len(codes), 4), np.int64)
        self._singles = self._by_item(())
        """The extensions of the empty itemset, which every search starts from."""
        self.whole_total: Counts = self.counts([()])
        self.total = self.whole_total
        """Of the unexplained baskets."""

    @property
    def reads(self) -> int:
        """The work so far, in a measure that is the same on every machine."""
        return int(self._index.reads[0])

    @cached_property
    def sender_fields(self) -> set[str]:
        return sender_fields(self._baskets.slice(0, _SAMPLE))

    def counts(self, itemsets: list[Itemset], *, whole: bool = False) -> Counts:
        counts = self._whole if whole else self._unexplained
        items = np.fromiter(chain.from_iterable(itemsets), np.int64)
        offsets = np.fromiter(accumulate(map(len, itemsets), initial=0), np.int64)
        return _sum_each(self._index, items, offsets, counts)

    def costs_of(self, itemsets: list[Itemset]) -> Nats:
        return np.array([fsum(map(self.costs.item, itemset)) for itemset in itemsets])

    def extensions(self, itemset: Itemset) -> Extensions:
        return self._by_item(itemset) if itemset else self._singles

    def explain(self, itemset: Itemset) -> None:
        """Set aside the baskets that hold the itemset."""
        self.total = self.total - self.counts([itemset])
        (items, counts), (gone, lost) = self._singles, self.extensions(itemset)
        left = np.zeros((4, len(self.names)), np.int64)
        left[:, items] = counts
        left[:, gone] -= lost
        items = np.flatnonzero(left[1] + left[3])
        self._singles = items, left.take(items, axis=1)
        self._unexplained[_rows_holding(self._index, np.array(itemset, np.int64))] = 0

    def _by_item(self, itemset: Itemset) -> Extensions:
        return _sum_by_item(self._index, np.array(itemset, np.int64), self._unexplained, self._sums)


@kernel
def _sum_each(index: BatchIndex, items: Int64s, offsets: Int64s, counts: Int64s) -> Counts:
    sums = np.zeros((4, len(offsets) - 1), np.int64)
    for itemset in range(len(offsets) - 1):
        for row in _rows_holding(index, items[offsets[itemset] : offsets[itemset + 1]]):
            for kind in range(4):
                sums[kind, itemset] += counts[row, kind]
    return sums


@kernel
def _rows_holding(index: BatchIndex, itemset: Int64s) -> Int64s:
    if not len(itemset):
        return np.arange(len(index.offsets) - 1)
    count = start_cover(index, 0, itemset[0])
    for item in itemset[1:]:
        count = narrow_cover(index, 0, 0, item)
    rows, size = np.empty(count, np.int64), 0
    for cell in range(index.cover_sizes[0]):
        word = index.cover_words[0, cell]
        while word:
            rows[size] = basket_at(index.cover_places[0, cell], word)
            word &= word - np.uint64(1)
            size += 1
    return rows


@kernel
def _sum_by_item(index: BatchIndex, itemset: Int64s, counts: Int64s, sums: Int64s) -> Extensions:
    """`sums` is all zero, and left so."""
    items, size = np.empty(len(sums) + 1, np.int64), 0
    for row in _rows_holding(index, itemset):
        if counts[row, 1] + counts[row, 3]:
            index.reads[0] += len(items_of(index, row))
            for item in items_of(index, row):
                items[size] = item  # it stays if it is new, which no branch could predict
                size += sums[unsigned(item), 1] + sums[unsigned(item), 3] == 0
                for column in range(4):
                    sums[unsigned(item), column] += counts[row, column]
    found = np.empty((4, size), np.int64)
    for place in range(size):
        for column in range(4):
            found[column, place] = sums[items[place], column]
            sums[items[place], column] = 0
    return items[:size], found
