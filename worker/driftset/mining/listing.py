"""Itemsets as arrays of item ids, and as the names that users see."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from driftset.batch import Batch, Int32s, Int64s
from driftset.results.itemsets import Items


class Listing(NamedTuple):
    """Itemset `i` is `items[offsets[i]:offsets[i + 1]]`, and `counts[i]` baskets hold it."""

    items: Int32s
    offsets: Int64s
    counts: Int32s


def sort_within(keys: Int32s | Int64s, offsets: Int64s) -> Int32s:
    """The keys, sorted within each run."""
    runs = np.repeat(np.arange(len(offsets) - 1) << 32, offsets[1:] - offsets[:-1])
    return np.sort(runs | keys).astype(np.int32)


def named(listing: Listing, names: Sequence[str]) -> dict[Items, int]:
    """Each itemset's count by its sorted names, the highest count first."""
    batch = Batch(names, listing.items, listing.offsets).compact()
    alphabet = np.array(batch.names, object)
    order = np.array(sorted(range(len(alphabet)), key=batch.names.__getitem__), np.int64)
    letters = sort_within(order.argsort()[batch.codes], batch.offsets)
    bounds = list(pairwise(batch.offsets.tolist()))
    # Big-endian bytes compare as the names do, and much faster.
    spelled = letters.astype(">u4").tobytes()
    keys = [spelled[4 * start : 4 * end] for start, end in bounds]
    rows = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    rows = rows[np.argsort(-listing.counts[rows], kind="stable")]
    items = tuple(alphabet[order][letters].tolist())
    itemsets = [items[start:end] for start, end in map(bounds.__getitem__, rows.tolist())]
    return dict(zip(itemsets, listing.counts[rows].tolist(), strict=True))
