"""Keeps a wrong clock from emptying a time window.

A window ends at its newest basket, so a basket that jumps ahead waits at the gate, with all that
follow it, until those show whether time has really moved on. If not, it is a stray.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from typing import NamedTuple

import numpy as np

from driftset.arrays import Flags, Int64s
from driftset.batch import Batch, State
from driftset.clocks.ageing import wall_clock
from driftset.clocks.votes import (
    CONFIRMING,
    JUMP,
    LOOKAHEAD,
    is_confirmed,
    is_in_order,
    is_outvoted,
)

PATIENCE, BUSY_PATIENCE = 2_000, 8_000
"""The milliseconds for which a jump waits for further baskets once the input is read to its end.

A busy stream has more to lose, and its next baskets will soon come.
"""
TOLERANCE = 60_000
"""The milliseconds by which a time may be ahead of the wall clock, and not be in the future."""
SETTLED = 10_000
"""Once this many baskets have followed a jump, nothing undoes it."""

_CHUNK = 1_024


class Pause(NamedTuple):
    """A moment at which no further basket is at hand."""

    now: int | None = None
    """The clock of a worker, which will pause again soon."""
    expected: int | None = None
    """The stream's newest time plus the time for which it has been quiet."""
    final: bool = False


class Step(NamedTuple):
    """Baskets that pass, strays, and then perhaps a time to which the window must go back."""

    passed: Batch | None
    strays: Batch | None = None
    rewind: int | None = None


class _Verdict(Enum):
    PASS = auto()
    STRAY = auto()
    WAIT = auto()
    REWIND = auto()


@dataclass
class Gate:
    """Its verdicts depend on the times and the pauses alone, never on batching."""

    span: int
    newest: int | None = None
    first: int | None = None
    """The time of the first basket that passed, unless the window has gone back further."""
    floor: float = inf
    """While a jump is in doubt: the times up to this were late even before it."""
    support: int = 0
    """How many baskets have stayed with that jump."""
    refused: int = 0
    """Baskets in a row that were lost for disagreeing with `newest`. Enough of them overrule it."""
    held: Batch | None = None
    held_since: int | None = None
    lead: int | None = None
    """The furthest that `newest` has been ahead of a worker's clock. A backlog does not show it."""

    def steps(self, batch: Batch | None, pause: Pause | None = None) -> Iterator[Step]:
        """Offer the next baskets, or tell of a pause."""
        if pause and pause.now:
            self.doubt_if_ahead_of(pause.now)
            if self.support > CONFIRMING and self._agree(pause.now, self.newest):
                self.floor = inf  # no late upload may undo a window at the present
            if self.newest is not None and not self.held:
                self.lead = max(self.lead or 0, self.newest - pause.now)
        if not (parts := [part for part in (self.held, batch) if part]):
            return
        batch, self.held, start = Batch.join(parts), None, 0
        assert batch.times is not None
        strays = np.zeros(len(batch), np.bool_)
        if pause and self.held_since is None:
            self.held_since = pause.now
        for row, verdict in self._exceptions(batch.times, pause):
            if verdict is _Verdict.STRAY:
                strays[row] = True
            elif verdict is _Verdict.REWIND:
                self.newest, self.floor, self.refused = int(batch.times[row]), inf, 0
                self.first = min(self.first or 0, self.newest)  # it may have been the wrong one
                self.lead = None
                yield _step(batch, strays, start, row)._replace(rewind=self.newest)
                start = row
            else:
                self.held = batch.take(np.arange(row, len(batch))).compact()
                self.held_since = None if row else self.held_since
                yield _step(batch, strays, start, row)
                return
        self.held_since = None
        yield _step(batch, strays, start, len(batch))

    def doubt_if_ahead_of(self, now: int) -> None:
        """A window in which the present is late may be spoiled, however many baskets it has."""
        if self.newest is not None and now + TOLERANCE <= self.newest - self.span:
            self.floor = min(self.floor, now - self.span)
            self.support = min(self.support, CONFIRMING)

    def _agree(self, time: int, clock: int | None) -> bool:
        return clock is not None and abs(time - clock) <= JUMP * self.span

    def _exceptions(self, times: Int64s, pause: Pause | None) -> Iterator[tuple[int, _Verdict]]:
        """The rows that do not simply pass."""
        for start in range(0, len(times), _CHUNK):
            if not self._pass_all(times[start : start + _CHUNK]):
                near = times[start : start + _CHUNK + LOOKAHEAD].tolist()
                for row, time in enumerate(near[:_CHUNK]):
                    if (verdict := self._judge(time, near, row + 1, pause)) is not _Verdict.PASS:
                        yield start + row, verdict

    def _pass_all(self, times: Int64s) -> bool:
        """A shortcut for the usual case, in which none is late and none jumps."""
        if self.newest is None:
            return False
        newest = np.maximum.accumulate(np.concatenate([[self.newest], times]))
        leads = times - newest[:-1]
        if usual := bool(-self.span < leads.min() and leads.max() <= JUMP * self.span):
            self._pass(int(newest[-1]), len(times))
        return usual

    def _pass(self, newest: int, count: int) -> None:
        self.newest, self.refused = newest, 0
        self.support += count
        if self.support > SETTLED:
            self.floor = inf

    def _judge(self, time: int, times: list[int], after: int, pause: Pause | None) -> _Verdict:
        newest, first, span = self.newest, self.first, self.span
        if newest is not None and time <= newest - span:
            if time > self.floor:
                return self._judge_late(newest, times[after - 1 : after + LOOKAHEAD], pause)
            return _Verdict.PASS  # for the window to find late
        # A basket that pushes none out of the window does no harm, however far it jumps.
        if newest is None or first is None or time > max(newest + JUMP * span, first + span - 1):
            verdict = self._judge_jump(time, times[after : after + LOOKAHEAD], pause)
            if verdict is not _Verdict.PASS:
                return verdict
        self.first = time if first is None else first
        self._pass(time if newest is None else max(newest, time), 1)
        return _Verdict.PASS

    def _judge_jump(self, time: int, following: list[int], pause: Pause | None) -> _Verdict:
        floor = -inf if self.newest is None else self.newest - self.span
        if not is_confirmed(time, following, self.span):
            if len(following) < LOOKAHEAD and pause is None:
                return _Verdict.WAIT
            if is_outvoted(time, following, self.span, floor):
                return _Verdict.STRAY
            if len(following) < LOOKAHEAD and pause:
                return self._judge_alone(time, following, floor, pause)
        self.floor, self.support = inf if self.newest is None else floor, CONFIRMING
        return _Verdict.PASS

    def _judge_alone(self, time: int, following: list[int], floor: float, pause: Pause) -> _Verdict:
        """With too few baskets to ask, ask the clocks.

        That a jump leads to the present proves nothing: its stream may run behind the present.
        """
        at_present, busy = self._agree(time, pause.now), self.support > LOOKAHEAD
        if self._agree(time, pause.expected) or (at_present and self.newest is None):
            self.floor = inf
            return _Verdict.PASS
        if self.newest is not None and (busy or (pause.now and not at_present)):
            if self._is_patient(pause, min(BUSY_PATIENCE, self.span // 4) * busy):
                return _Verdict.WAIT
            in_future = not at_present and self._is_in_future(time, self.newest, pause)
            if in_future and not (pause.now or pause.final):
                return _Verdict.WAIT
            contradicted = busy and len(following) == 1 and floor < following[0] <= time - self.span
            if (in_future or contradicted) and self.refused < CONFIRMING:
                self.refused += 1
                return _Verdict.STRAY
        self.floor, self.support = floor, 0
        return _Verdict.PASS

    def _judge_late(self, newest: int, times: list[int], pause: Pause | None) -> _Verdict:
        """Few baskets say that this one is late. They are the wrong ones, if many more are late."""
        late = [time for time in times if self.floor < time <= newest - self.span]
        enough = min(CONFIRMING * self.support, self.support + LOOKAHEAD // 2)
        if len(times) <= LOOKAHEAD and pause is None:
            return _Verdict.WAIT
        outnumbered = len(late) + self.refused >= enough and 2 * len(late) > len(times)
        if outnumbered and is_in_order(newest, late, self.span):
            return _Verdict.REWIND
        if len(times) <= LOOKAHEAD and pause and self._is_patient(pause):
            return _Verdict.WAIT
        self.refused += 1
        return _Verdict.PASS

    def _is_in_future(self, time: int, newest: int, pause: Pause) -> bool:
        """Not if the stream's own clock is known to run ahead, as one in local time may."""
        if pause.now is None:
            return newest <= wall_clock() + TOLERANCE < time
        if self.lead is None and newest > pause.now + TOLERANCE:
            return False
        # After a backlog, or a basket that was open for long, `expected` falls short.
        return time > max(pause.now + (self.lead or 0), pause.expected or 0) + TOLERANCE

    def _is_patient(self, pause: Pause, patience: int = 0) -> bool:
        until = (self.held_since or 0) + max(patience, PATIENCE)
        return pause.now is not None and pause.now < until

    def dump(self) -> State:
        state = vars(self) | {"held": self.held and self.held.dump()}
        del state["span"]
        return state

    def load(self, state: State | None, newest: int | None, size: int) -> None:
        """A window that was filled without a gate is in doubt if it holds few baskets."""
        if state:
            vars(self).update(state, held=state["held"] and Batch.load(state["held"]))
        elif newest is not None:
            self.newest, self.first = newest, newest - self.span
            if size < CONFIRMING:
                self.floor, self.support = -inf, size


def _step(batch: Batch, strays: Flags, start: int, end: int) -> Step:
    if not (marked := strays[start:end]).any():
        return Step(batch.slice(start, end))
    rows = np.arange(start, end)
    return Step(batch.take(rows[~marked]), batch.take(rows[marked]))
