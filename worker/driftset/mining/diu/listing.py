"""Itemsets as arrays of item ids, and as the names that users see."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s, sort_within
from driftset.batch import Batch
from driftset.collector import collector_paused
from driftset.results.itemsets import Items


class Listing(NamedTuple):
    """Itemset `i` is `items[offsets[i]:offsets[i + 1]]`, and `counts[i]` baskets hold it."""

    items: Int32s
    offsets: Int64s
    counts: Int32s


@collector_paused()
def named(listing: Listing, names: Sequence[str]) -> dict[Items, int]:
    """Each itemset's count by its sorted names, the highest count first."""
    batch = Batch(names, listing.items, listing.offsets).compact()
    order = np.array(sorted(range(len(batch.names)), key=batch.names.__getitem__), np.int64)
    letters = sort_within(order.argsort()[batch.codes], batch.offsets)
    rows = _by_count_and_spelling(listing.counts, letters, batch.offsets, len(order))
    spelled = Batch(batch.names, letters, batch.offsets).take(rows)
    items = tuple(np.array(batch.names, object)[order].take(spelled.codes).tolist())
    itemsets = [items[start:end] for start, end in pairwise(spelled.offsets.tolist())]
    return dict(zip(itemsets, listing.counts[rows].tolist(), strict=True))


def _by_count_and_spelling(counts: Int32s, letters: Int32s, offsets: Int64s, base: int) -> Int64s:
    """The order of distinct words. Each round sorts the ties by as many letters as fit a key."""
    rows, tied = np.arange(len(counts)), np.arange(len(counts))
    keys, done = counts.max(initial=0) - counts.astype(np.int64), 0
    while len(tied):
        starts, ends = offsets[rows[tied]], offsets[rows[tied] + 1]
        for _ in range((63 - int(keys.max()).bit_length()) // base.bit_length()):
            cells = starts + done
            keys = keys << base.bit_length() | (letters.take(cells, mode="clip") + 1) * (
                cells < ends
            )
            done += 1
        order = keys.argsort()
        rows[tied], keys = rows[tied[order]], keys[order]
        as_before = np.r_[False, keys[1:] == keys[:-1], False]
        still = as_before[:-1] | as_before[1:]
        tied, keys = tied[still], (~as_before[:-1]).cumsum()[still]
    return rows
