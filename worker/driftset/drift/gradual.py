"""Tells the later alarms of one gradual change from the alarm of a new change."""

import math
from typing import NamedTuple, Self

import numpy as np

from driftset.arrays import Int64s
from driftset.drift.detector import Alarm
from driftset.drift.explain import holding
from driftset.drift.history import History

STILL_MOVING = 1.5
MOVING_ALREADY = 2.5
"""The trends that show each of these, in standard deviations."""
SUDDEN = 8
"""A change is sudden if the baskets before it outnumber those after it by this factor."""
OVERWHELMING = 1e-30
"""A trend raises its alarm long before a short stretch can reach this p-value."""

Move = tuple[list[str], int]
"""An itemset, and 1 if it rose or -1 if it fell."""


class Precedent(NamedTuple):
    """An alarm as it is remembered: the range of baskets before its change, and what moved."""

    start: int
    end: int
    moves: list[Move]

    @classmethod
    def of(cls, alarm: Alarm) -> Self:
        moves = [
            (list(change.items), 1 if change.support_after > change.support_before else -1)
            for change in alarm.changes
        ]
        return cls(alarm.before.start, alarm.before.stop, moves)


def continues(history: History, last: Precedent, alarm: Alarm) -> bool:
    """Whether what moved last time is still moving, and what moves now was moving already."""
    start, change, moves = Precedent.of(alarm)
    before, after = change - start, alarm.position - change
    end = alarm.position
    if before > SUDDEN * after:
        if (alarm.changes[0].p_value or 1) < OVERWHELMING:
            return False
        # A jump is no sign of a trend, and the trend's own movers may be named beside it.
        end, moves = change, moves[:1]
    if _trend(history, start, np.arange(end - start), last.moves) < STILL_MOVING:
        return False
    if before < after:  # too few baskets to tell what was moving already
        return True
    periods = np.repeat([0, 1], [start - last.start, before])
    return _trend(history, last.start, periods, moves) >= MOVING_ALREADY


def _trend(history: History, start: int, times: Int64s, moves: list[Move]) -> float:
    """How clearly the baskets from `start` on follow the moves as their `times` grow."""
    baskets = history.baskets(start, start + len(times))
    scores = np.zeros(len(baskets))
    for items, direction in moves:
        held = holding(baskets, [history.number(item) for item in items])
        support = np.count_nonzero(held) / len(held)
        if 0 < support < 1:
            scores += held * (direction / math.sqrt(support * (1 - support)))
    if scores.min() == scores.max():
        return 0
    return float(np.corrcoef(scores, times)[0, 1]) * math.sqrt(len(scores))
