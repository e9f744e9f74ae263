"""How long each stream has been quiet, by the other streams' times and by the wall clock."""

import time
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driftset.arrays import Int64s

NEVER = -(2**62)
AGREEING = 3
"""The input's time has reached a value once this many baskets in a row have."""
LONGEST_STEP = 60_000  # milliseconds


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def step_of(span: int) -> int:
    """A quiet window ages in steps of this length, and so not at all in a short lull."""
    return max(1, min(span // 4, LONGEST_STEP))


class InputClock:
    """The time that the input as a whole has reached. A lone wrong clock does not move it."""

    def __init__(self) -> None:
        self.time = NEVER
        self._recent = np.full(AGREEING - 1, NEVER)

    def observe(self, times: Int64s, now: int) -> Int64s:
        """Take the times of the next baskets of all streams, and give the input's time at each."""
        if not len(times):
            return times
        times = np.concatenate([self._recent, np.minimum(times, now)])
        agreed = sliding_window_view(times, len(times) - AGREEING + 1).min(axis=0)
        reached: Int64s = np.maximum.accumulate(np.maximum(agreed, self.time))
        self.time, self._recent = int(reached[-1]), times[1 - AGREEING :].copy()
        return reached


@dataclass
class Silence:
    """A stream's time since its last basket.

    It counts from when that basket came, not from its time, so a stream that runs a day behind the
    others is not a day old.
    """

    length: int = 0
    input_time: int = NEVER
    """The input's time when the last basket came."""
    position: int = 0
    """The stream's position at the last `extend`."""

    def extend(self, position: int, newest: int, passed: int, input_time: int, span: int) -> bool:
        """Let `passed` milliseconds go by. True if the window is due for a step of ageing."""
        before = self.length if position == self.position else 0
        by_wall_clock = before + passed if position == self.position else 0
        self.length = max(by_wall_clock, input_time - max(self.input_time, newest))
        self.position = position
        step = step_of(span)
        return before < span + step and self.length // step > before // step
