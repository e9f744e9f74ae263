"""Fisher's exact test of an itemset's count in recent baskets against that in earlier ones."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from driftset.jit import kernel

Floats = NDArray[np.float64]


@cache
def log_factorials(limit: int) -> Floats:
    return np.fromiter(map(math.lgamma, range(1, limit + 2)), np.float64)


@kernel
def surprise(hits: int, recent: int, total: int, baskets: int, table: Floats) -> float:
    """-log p, where `hits` of the `recent` baskets hold an itemset, and `total` of all `baskets`.

    p is one-sided, towards the change seen, and never understated. `table` is `log_factorials`.
    """
    if hits * baskets < total * recent:  # a fall is a rise seen backwards
        hits, recent = total - hits, baskets - recent
    misses, earlier_hits = recent - hits, total - hits
    earlier_misses = baskets - recent - earlier_hits
    margins = table[total] + table[baskets - total] + table[recent] + table[baskets - recent]
    cells = table[hits] + table[misses] + table[earlier_hits] + table[earlier_misses]
    # The tail's terms shrink ever faster, so a geometric series at the first ratio bounds it.
    ratio = earlier_hits * misses / ((hits + 1) * (earlier_misses + 1))
    value: float = table[baskets] + cells - margins + math.log(1 - ratio)
    return value if value > 0 else 0.0
