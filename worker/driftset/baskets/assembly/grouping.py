"""Merges the rows that belong to one basket: all of a file's, or those of one pack."""

from dataclasses import replace

import numpy as np

from driftset.arrays import Int32s, Int64s, offsets_of
from driftset.batch import Batch

_MAX_SPARSENESS = 8


def run_starts(keys: list[Int32s]) -> Int32s:
    """The rows whose keys differ from those of the row before."""
    differs = np.any([np.diff(key, prepend=np.int32(-1)) != 0 for key in keys], axis=0)
    return np.flatnonzero(differs).astype(np.int32)


def number_baskets(keys: list[Int32s]) -> tuple[Int32s, Int32s]:
    """Each row's basket, numbered in the order of their first rows, and those rows."""
    starts = run_starts(keys)
    codes = keys[0][starts]
    for key in keys[1:]:
        pairs = codes.astype(np.int64) * (int(key.max()) + 1) + key[starts]
        is_dense = pairs.max() < _MAX_SPARSENESS * len(pairs)  # then it needs no sorting
        codes = (pairs if is_dense else np.unique(pairs, return_inverse=True)[1]).astype(np.int32)
    firsts = np.full(codes.max() + 1, end := np.int32(len(keys[0])))
    np.minimum.at(firsts, codes, starts)
    is_first = firsts[codes] == starts
    numbers = np.zeros(len(firsts), np.int32)
    numbers[codes[is_first]] = np.arange(is_first.sum())
    return numbers[codes].repeat(np.diff(starts, append=end)), starts[is_first]


def number_sessions(owners: Int32s, times: Int64s, gap: int) -> tuple[Int32s, Int32s]:
    """As `number_baskets`, after cutting each basket wherever it is quiet for `gap`."""
    order = np.lexsort((times, owners))
    begins = (np.diff(owners[order], prepend=-1) != 0) | (np.diff(times[order], prepend=0) >= gap)
    sessions = np.empty_like(owners)
    sessions[order] = begins.cumsum()
    return number_baskets([sessions])


def merge_rows(rows: Batch, owners: Int32s, firsts: Int32s) -> Batch:
    """A basket has all its rows' items and their earliest time, and is a target if any row is."""
    holders = owners.repeat(rows.lengths)
    offsets = offsets_of(np.bincount(holders, minlength=len(firsts)))
    codes = rows.codes[holders.astype(np.min_scalar_type(len(firsts))).argsort(kind="stable")]
    baskets = replace(rows.take(firsts.astype(np.int64)), codes=codes, offsets=offsets)
    if rows.times is not None and baskets.times is not None:
        np.minimum.at(baskets.times, owners, rows.times)
    if rows.targets is not None and baskets.targets is not None:
        baskets.targets[owners[rows.targets]] = True
    return baskets
