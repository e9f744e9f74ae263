"""Shrinks baskets to what a table needs: one of each kind, with the items that may matter."""

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s
from driftset.batch import Batch
from driftset.jit import kernel

MAX_CELLS = 4_000_000
"""The most items in all distinct baskets. An index takes about 40 bytes for each."""


def distinct_baskets(
    baskets: Batch, targets: Flags, recent: int, useful: Flags
) -> tuple[Int64s, Int64s]:
    """The first of each group of baskets with the same useful items, and the group's counts.

    The first `recent` baskets are from after the change.
    """
    keys = np.random.default_rng(0).integers(1, 2**48, len(useful)) * useful
    slots = np.zeros(2 << len(baskets).bit_length(), np.int32)
    return _group(baskets.codes, baskets.offsets, targets, recent, keys, slots)


def with_leading_items(baskets: Batch, rows: Int64s, codes: list[int]) -> tuple[Batch, list[int]]:
    """The baskets at these ascending rows with the first codes that fit, and those codes."""
    wanted = np.zeros(len(baskets), np.bool_)
    wanted[rows] = True
    in_rows = wanted.repeat(baskets.lengths)
    sizes = np.bincount(baskets.codes[in_rows], minlength=len(baskets.names))[codes]
    codes = codes[: 1 + sizes.cumsum().searchsorted(MAX_CELLS)]
    kept = np.zeros(len(baskets.names), np.bool_)
    kept[codes] = True
    cells = np.flatnonzero(in_rows & kept[baskets.codes])
    offsets = np.append(cells.searchsorted(baskets.offsets[rows]), len(cells))
    return Batch(baskets.names, baskets.codes[cells], offsets), codes


@kernel
def _group(
    codes: Int32s, offsets: Int64s, targets: Flags, recent: int, keys: Int64s, slots: Int32s
) -> tuple[Int64s, Int64s]:
    """A basket's hash is the sum of its items' keys. `slots` is an empty hash table."""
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
