"""One look at the history: at which scales it compares, and the test at each of them."""

from typing import NamedTuple

import numpy as np

from driftset.arrays import Int64s
from driftset.drift.search.columns import Counts
from driftset.drift.search.dispersion import Habits
from driftset.drift.search.fisher import Floats, surprise
from driftset.jit import hot

SCALES = np.array(sorted(base << power for base in (1, 3) for power in range(16)))
"""The numbers of newest blocks that are compared with the rest: 1, 2, 3, 4, 6, 8, 12 and so on."""

BUDGET_SHARES = (np.arange(65) / 8).clip(1)
"""By scale, up to the last. Long scales are tried seldom, so each test can afford more."""

LEAST_COUNT = 5
"""An itemset seen fewer times than this is not tested."""

SUPPORT_PASSES = np.array(
    [
        (512, 8192, 96, 16),
        (128, 512, 96, 16),
        (32, 128, 96, 16),
        (8, 32, 48, 0),
        (2, 8, 96, 0),
        (1, 8, 8, 0),
    ]
)
"""Once in so many blocks, compare up to so many with the rest; then the two numbers of `Look`."""
RATE_PASSES = np.array([(256, 8192, 96, 16), (32, 512, 96, 16), (4, 128, 32, 0), (1, 8, 32, 0)])
"""With a target, evidence builds up more slowly, and records have fewer items that matter."""
BURSTY_PASSES = np.array(
    [(512, 8192, 96, 16), (64, 128, 64, 16), (16, 32, 48, 0), (8, 16, 16, 0), (1, 8, 8, 0)]
)
"""For supports in a bursty stream. They are fewer, and so within the same budget."""


class Rules(NamedTuple):
    """What the options fix. Lengths are in blocks."""

    horizon: int
    hold: int
    """How long a change must last in a stream that has shown bursts."""
    min_shift: float
    level: float
    """The evidence that makes a change."""
    log_factorials: Floats


class Look(NamedTuple):
    rules: Rules
    scales: Int64s
    """The part of `SCALES` that is tried."""
    popular: int
    """How many of the most popular items join the movers."""
    all_triples: int
    """Among how many of the most popular items every triple is screened."""
    watching: bool
    """Whether the itemsets are known ones, whose change may end before it has a baseline."""
    habits: Habits
    overall: Counts
    """Those of the empty itemset, if there is a target."""


def tests_per_block(passes: Int64s) -> float:
    """For each itemset: a rise and a fall at each scale, each counted by its share."""
    tests = BUDGET_SHARES.take(SCALES, mode="clip").cumsum()
    frequencies = np.diff(1 / passes[:, 0], prepend=0)
    return 2 * float(frequencies @ tests[SCALES.searchsorted(passes[:, 1], "right") - 1])


@hot
def screened_surprise(
    rules: Rules, hits: int, recent: int, total: int, trials: int, screen: float
) -> float:
    """The `surprise`, or 0 if the chi-square is below `screen` or the shift below the least."""
    excess = float(hits * trials - total * recent)
    spread = float(recent * (trials - recent))
    if (
        excess * excess * trials > screen * spread * (total * (trials - total))
        and abs(excess) >= rules.min_shift * spread
    ):
        return surprise(hits, recent, total, trials, rules.log_factorials)
    return 0.0
