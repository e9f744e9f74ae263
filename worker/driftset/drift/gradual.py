"""Tells the later alarms of one gradual change from the alarm of a new change."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from driftset.batch import Int64s
from driftset.drift.detector import Alarm
from driftset.drift.explain import holding
from driftset.drift.history import History

CLEAR = 2.0
"""A trend is clear at this many standard deviations."""
SUDDEN = 4
"""A change is sudden if the baskets before it outnumber those after it by this factor."""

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
    # A jump after a long calm is a second step, even in the same direction.
    end = change if before > SUDDEN * after else alarm.position
    if _trend(_scores(history, start, end, last.moves), np.arange(end - start)) < CLEAR:
        return False
    if before < after:  # too few baskets to tell what was moving already
        return True
    then = _scores(history, last.start, last.end, moves[:1])
    lately = _scores(history, start, change, moves[:1])
    return _trend(np.concatenate([then, lately]), np.repeat([0, 1], [len(then), before])) >= CLEAR


def _scores(history: History, start: int, end: int, moves: Iterable[Move]) -> Int64s:
    """For each basket, the itemsets it holds that rose, less those that fell."""
    baskets = history.baskets(start, end)
    scores = np.zeros(len(baskets), np.int64)
    for items, direction in moves:
        scores += direction * holding(baskets, [history.number(item) for item in items])
    return scores


def _trend(scores: Int64s, times: Int64s) -> float:
    """How clearly the scores rise with time, in standard deviations."""
    if scores.min() == scores.max():
        return 0
    return float(np.corrcoef(scores, times)[0, 1]) * math.sqrt(len(scores))
