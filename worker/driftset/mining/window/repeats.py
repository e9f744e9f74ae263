"""An item counts once in a basket, however often it is named."""

from dataclasses import replace

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import Batch
from driftset.jit import hot, kernel, unsigned


@hot
def copy_distinct(basket: Int32s, cells: Int32s, end: int, marks: Int64s, mark: int) -> int:
    """Append a basket's items to `cells` once each, and return the new end.

    `marks` notes the items seen, so `mark` must be new to it. A negative id is no item.
    """
    for item in basket:
        if item >= 0 and marks[item] != mark:
            marks[item], cells[unsigned(end)] = mark, item
            end += 1
    return end


def without_repeats(batch: Batch) -> Batch:
    codes, offsets = _without_repeats(batch.codes, batch.offsets, len(batch.names))
    return replace(batch, codes=codes, offsets=offsets)


@kernel
def _without_repeats(codes: Int32s, offsets: Int64s, names: int) -> tuple[Int32s, Int64s]:
    kept, ends = np.empty(len(codes), np.int32), np.zeros(len(offsets), np.int64)
    marks = np.zeros(names, np.int64)
    for row in range(1, len(offsets)):
        basket = codes[offsets[row - 1] : offsets[row]]
        ends[row] = copy_distinct(basket, kept, ends[row - 1], marks, row)
    return kept[: ends[-1]], ends
