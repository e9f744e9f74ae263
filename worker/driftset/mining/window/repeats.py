"""An item counts once in a basket, however often it is named."""

from dataclasses import replace

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import Batch
from driftset.jit import kernel


def without_repeats(batch: Batch) -> Batch:
    codes, offsets = _first_mentions(batch.codes, batch.offsets, len(batch.names))
    return replace(batch, codes=codes, offsets=offsets)


@kernel
def _first_mentions(codes: Int32s, offsets: Int64s, names: int) -> tuple[Int32s, Int64s]:
    kept, ends = np.empty(len(codes), np.int32), np.zeros(len(offsets), np.int64)
    last_basket = np.zeros(names, np.int32)
    size = 0
    for basket in range(1, len(offsets)):
        for cell in range(offsets[basket - 1], offsets[basket]):
            kept[size] = codes[cell]
            size += last_basket[codes[cell]] != basket
            last_basket[codes[cell]] = basket
        ends[basket] = size
    return kept[:size], ends
