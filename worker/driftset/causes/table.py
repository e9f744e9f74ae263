"""Baskets as a contingency table: each distinct basket once, with how often it occurs."""

from functools import cached_property

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s
from driftset.batch import Batch
from driftset.bitsets.batch_index import (
    BatchIndex,
    basket_at,
    index_batch,
    items_of,
    narrow_cover,
    start_cover,
)
from driftset.causes.senders import sender_fields
from driftset.jit import kernel

_SAMPLE = 30_000
"""Enough baskets to tell what kind a field is."""

Counts = Int64s
"""Four rows: targets, baskets, targets before and baskets before. A column for each itemset."""

Itemset = tuple[int, ...]
"""Ascending item numbers."""


class Table:
    """Counts itemsets among all baskets, or among those that no cause has explained yet."""

    def __init__(self, baskets: Batch, before: Batch | None) -> None:
        self._baskets = both = Batch.join([baskets, before]) if before else baskets
        occurrences = telling = np.bincount(both.codes, minlength=len(both.names))
        if both.targets is not None:
            in_targets = both.codes[both.targets.repeat(both.lengths)]
            telling = np.bincount(in_targets, minlength=len(both.names))
        # An item seen once proves nothing. Without such ids, far more baskets are alike.
        codes = np.flatnonzero(telling > 1).tolist()
        codes.sort(key=both.names.__getitem__)
        codes.sort(key=occurrences.tolist().__getitem__)  # the index wants the rarest first
        self.names = [both.names[code] for code in codes]
        self.costs = np.log(len(both.codes) / occurrences[codes])
        """For each item, the nats that it takes to name it: few for a common one."""

        keys = np.zeros(len(both.names), np.int64)
        keys[codes] = np.random.default_rng(0).integers(1, 2**48, len(codes))
        targets = np.zeros(len(both), np.bool_) if both.targets is None else both.targets
        slots = np.zeros(2 << len(both).bit_length(), np.int32)
        columns = both.codes, both.offsets, targets
        firsts, self._whole = _distinct(*columns, len(baskets), keys, slots)
        self._index = index_batch(both.take(firsts), self.names, covers=1)
        self._unexplained = self._whole.copy()
        self._sums = np.zeros((len(codes), 4), np.int64)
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
        sums = [_sum_rows(counts, self._rows(itemset)) for itemset in itemsets]
        return np.array(sums, np.int64).reshape(-1, 4).T

    def extensions(self, itemset: Itemset) -> tuple[Int64s, Counts]:
        """The items that occur with the itemset, and its counts with each of them."""
        items, counts = _sum_by_item(
            self._index, self._rows(itemset), self._unexplained, self._sums
        )
        return items, counts.T

    def explain(self, itemset: Itemset) -> None:
        """Set aside the baskets that hold the itemset."""
        self.total = self.total - self.counts([itemset])
        self._unexplained[self._rows(itemset)] = 0

    def _rows(self, itemset: Itemset) -> Int64s:
        if not itemset:
            return np.arange(len(self._whole))
        return _rows_holding(self._index, np.array(itemset))


@kernel
def _distinct(
    codes: Int32s, offsets: Int64s, targets: Flags, recent: int, keys: Int64s, slots: Int32s
) -> tuple[Int64s, Int64s]:
    """The first of each group of baskets that are alike in the items with a key, and its counts.

    The first `recent` baskets are from after the change. `slots` is an empty hash table.
    """
    baskets, size, mask = len(targets), 0, len(slots) - 1
    firsts, counts = np.empty(baskets, np.int64), np.empty((baskets, 4), np.int64)
    digests, last_seen = np.empty(baskets, np.int64), np.full(len(keys), -1)
    for basket in range(baskets):
        digest = 0
        for cell in range(offsets[basket], offsets[basket + 1]):
            digest += keys[codes[cell]]
            last_seen[codes[cell]] = basket
        slot = digest & mask
        while slots[slot]:
            group = slots[slot] - 1
            if digests[group] == digest:
                # Keys are positive, so a subset with the same sum is the same set.
                missing = 0
                for cell in range(offsets[firsts[group]], offsets[firsts[group] + 1]):
                    missing += keys[codes[cell]] * (last_seen[codes[cell]] != basket)
                if not missing:
                    break
            slot = (slot + 1) & mask
        else:
            group, size = size, size + 1
            slots[slot], firsts[group], digests[group] = size, basket, digest
            for column in range(4):
                counts[group, column] = 0
        side = 0 if basket < recent else 2
        counts[group, side] += targets[basket]
        counts[group, side + 1] += 1
    return firsts[:size], counts[:size]


@kernel
def _sum_rows(counts: Int64s, rows: Int64s) -> Int64s:
    sums = np.zeros(4, np.int64)
    for row in rows:
        for column in range(4):
            sums[column] += counts[row, column]
    return sums


@kernel
def _rows_holding(index: BatchIndex, itemset: Int64s) -> Int64s:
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
def _sum_by_item(
    index: BatchIndex, rows: Int64s, counts: Int64s, sums: Int64s
) -> tuple[Int64s, Int64s]:
    """The items of these rows, and the sums of their counts. `sums` is all zero, and left so."""
    items, size = np.empty(len(sums), np.int64), 0
    for row in rows:
        if counts[row, 1] + counts[row, 3]:
            index.reads[0] += len(items_of(index, row))
            for item in items_of(index, row):
                if sums[item, 1] + sums[item, 3] == 0:
                    items[size] = item
                    size += 1
                for column in range(4):
                    sums[item, column] += counts[row, column]
    found = np.empty((size, 4), np.int64)
    for place in range(size):
        for column in range(4):
            found[place, column] = sums[items[place], column]
            sums[items[place], column] = 0
    return items[:size], found
