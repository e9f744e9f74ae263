"""One look at the history: at which scales it compares, and the test at each of them."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.drift.fisher import Floats, surprise
from driftset.jit import hot

SCALES = np.array(sorted(base << power for base in (1, 3) for power in range(16)))
"""The numbers of newest blocks that are compared with the rest: 1, 2, 3, 4, 6, 8, 12 and so on."""

LEAST_COUNT = 5
"""An itemset seen fewer times than this is not tested."""


class Look(NamedTuple):
    codes: Int32s
    offsets: Int64s
    """The history's baskets, up to the end of the newest block."""
    newest_block: int
    depth: int
    """The history's length in blocks."""
    block: int
    occurrences: int
    scales: int
    """How many of `SCALES` are tried."""
    popular: int
    """How many of the most popular items join the movers."""
    all_triples: int
    """Among how many of the most popular items every triple is screened."""
    min_shift: float
    level: float
    """The evidence at which the alarm is raised."""
    log_factorials: Floats


@hot
def greatest_surprise(look: Look, hits: Int64s, total: int, depth: int, screen: float) -> float:
    """The greatest surprise over the scales, from an itemset's `hits` within each, and its `total`
    within `depth` blocks. A scale is skipped if its chi-square is below `screen`."""
    best = 0.0
    baskets = depth * look.block
    for scale in range(look.scales):
        recent = SCALES[scale] * look.block
        excess = float(hits[scale] * baskets - total * recent)
        spread = float(recent * (baskets - recent))
        if (
            excess * excess * baskets > screen * spread * (total * (baskets - total))
            and abs(excess) >= look.min_shift * spread
        ):
            value = surprise(hits[scale], recent, total, baskets, look.log_factorials)
            if value > best:
                best = value
    return best
