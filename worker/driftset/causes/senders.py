"""Tells the fields that say who sent a record from those that say what it asked for.

There are many clients, and each one's records come in a visit. A page is requested all day.
"""

import numpy as np

from driftset.batch import Batch

_MIN_VALUES = 20
_MAX_SPREAD = 0.25


def field_of(item: str) -> str:
    """Of an item such as `client=7`. Empty if it has none."""
    field, found, _ = item.partition("=")
    return field if found else ""


def sender_fields(baskets: Batch) -> set[str]:
    """Those whose values' first and last baskets lie far closer than in a random order."""
    size, rows = len(baskets.names), np.arange(len(baskets)).repeat(baskets.lengths)
    first, last = np.full(size, len(baskets)), np.zeros(size, np.int64)
    np.minimum.at(first, baskets.codes, rows)
    np.maximum.at(last, baskets.codes, rows)
    counts = np.bincount(baskets.codes, minlength=size)
    codes = np.flatnonzero(counts > 1)
    by_chance = (len(baskets) + 1) * (counts[codes] - 1) // (counts[codes] + 1)
    names = [field_of(baskets.names[code]) for code in codes.tolist()]
    fields, groups, values = np.unique(names, return_inverse=True, return_counts=True)
    close = np.bincount(groups, (last - first)[codes]) < _MAX_SPREAD * np.bincount(
        groups, by_chance
    )
    return set(fields[close & (values >= _MIN_VALUES)].tolist()) - {""}
