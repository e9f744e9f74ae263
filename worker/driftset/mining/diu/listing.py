"""Itemsets as arrays of item ids, and as the names that users see."""

import json
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s, offsets_of, sort_within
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
    letters = sort_within(order.argsort().astype(np.int32)[batch.codes], batch.offsets)
    rows = _by_count_and_name(listing.counts, letters, batch.offsets, len(order))
    ordered = Batch(batch.names, letters, batch.offsets).take(rows)
    items = tuple(np.array(batch.names, object)[order].take(ordered.codes).tolist())
    itemsets = [items[start:end] for start, end in pairwise(ordered.offsets.tolist())]
    return dict(zip(itemsets, listing.counts[rows].tolist(), strict=True))


def least_count_within(listing: Listing, names: Sequence[str], max_bytes: int) -> int:
    """The least count from which the itemsets' items take at most `max_bytes` as JSON."""
    itemsets, counts = Batch(names, listing.items, listing.offsets).compact(), listing.counts
    # In JSON a character takes at most 6 bytes, and quotes and a comma take 3.
    if len(itemsets.codes) * (6 * max(map(len, itemsets.names), default=0) + 3) <= max_bytes:
        return 0
    texts = (json.dumps(name, ensure_ascii=False) for name in itemsets.names)
    sizes = np.array([len(text.encode(errors="replace")) + 1 for text in texts])
    by_count = np.bincount(counts, np.diff(offsets_of(sizes[itemsets.codes])[itemsets.offsets]))
    return int(np.count_nonzero(by_count[::-1].cumsum() > max_bytes))


def _by_count_and_name(counts: Int32s, letters: Int32s, offsets: Int64s, base: int) -> Int64s:
    """Orders itemsets like words. Each round sorts the ties by as many letters as fit a key."""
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
