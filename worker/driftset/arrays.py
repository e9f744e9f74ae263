"""The array types that all parts share."""

import numpy as np
from numpy.typing import NDArray

Int8s = NDArray[np.int8]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

CACHED_CELLS = 2**16
"""NumPy first widens indices to 64 bits. Fresh memory for more at once costs more than the work."""


def offsets_of(lengths: Int64s) -> Int64s:
    """Where each of several runs starts when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def numbering(codes: Int64s, size: int) -> Int32s:
    """For each of so many codes, its place among these, or -1."""
    numbers = np.full(size, -1, np.int32)
    numbers[codes] = np.arange(len(codes))
    return numbers


def recoded(codes: Int32s, new_codes: Int32s) -> Int32s:
    """`new_codes[codes]`."""
    if len(codes) <= CACHED_CELLS:
        return new_codes.take(codes)
    result = np.empty(len(codes), new_codes.dtype)
    for start in range(0, len(codes), CACHED_CELLS):
        part = slice(start, start + CACHED_CELLS)
        result[part] = new_codes.take(codes[part])
    return result


def sort_within(keys: Int32s | Int64s, offsets: Int64s) -> Int32s:
    """The keys, sorted within each run."""
    cells = np.repeat(np.arange(len(offsets) - 1) << 32, offsets[1:] - offsets[:-1])
    cells |= keys  # in place, as there may be millions
    cells.sort()
    return cells.astype(np.int32)
