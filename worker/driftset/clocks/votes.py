"""Tells a true jump in time from a wrong clock, by the times of the baskets that follow it."""

from itertools import accumulate, pairwise
from math import inf

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driftset.arrays import Int64s

CONFIRMING = 8
"""This many baskets in a row that stay with a jump confirm it."""
LOOKAHEAD = 32
"""The most baskets that a jump waits for."""
OVERTAKEN = 256
"""So many baskets of about one moment may come in any order."""
JUMP = 0.25
"""The share of the window from which a step ahead is a jump."""


def is_confirmed(time: int, following: list[int], span: int) -> bool:
    return len(following) >= CONFIRMING and min(following[:CONFIRMING]) >= time - JUMP * span


def is_outvoted(time: int, following: list[int], span: int, floor: float) -> bool:
    """Whether the stream went on where it was. Times up to `floor` are late in any case."""
    votes = (1 if other <= time - span else -1 for other in following if other > floor)
    makes_more_late = max(accumulate(votes), default=0) > 1
    behind = sum(floor < other < time - JUMP * span for other in following)
    left_alone = behind == LOOKAHEAD and floor > -inf  # it would push out much of the window
    return (makes_more_late or left_alone) and is_in_order(time, following, span)


def is_in_order(time: int, following: list[int], span: int) -> bool:
    """Whether those behind `time` mostly rise. In unsorted input, being ahead means nothing."""
    behind = [other for other in following if other < time - JUMP * span]
    steps_back = sum(one - other > (time - one) / 8 for one, other in pairwise(behind))
    return 4 * steps_back < len(behind)


def sort_keys(times: Int64s, span: int) -> Int64s:
    """What to sort baskets by, so that one far ahead of those around it stays among them.

    Sorted by their own times, such baskets would come in a row and confirm each other.
    """
    far, count = JUMP * span, len(times)
    if count <= LOOKAHEAD or not 0 < 4 * (np.diff(times) < -far).sum() < count:
        return times
    around = sliding_window_view(np.pad(times, LOOKAHEAD, "edge"), LOOKAHEAD)
    before, after = around[:count], around[LOOKAHEAD + 1 :]
    rows, keys = np.flatnonzero(times > after.min(axis=1) + far), times.copy()
    for some in np.array_split(rows, len(rows) // 10_000 + 1):  # to bound the memory
        was, goes_on = (np.median(side[some], axis=1).astype(np.int64) for side in (before, after))
        ahead = (times[some] > goes_on + far) & (goes_on > was - far)
        keys[some[ahead]] = goes_on[ahead]
    # One that the others soon catch up with has only overtaken them, on another partition.
    reached = np.maximum.accumulate(keys)[np.minimum(np.arange(count) + OVERTAKEN, count - 1)]
    return np.where(times <= reached + far, times, keys)
