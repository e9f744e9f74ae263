"""The default detector: exact tests of items and itemsets at many scales, under one budget."""

import math

import numpy as np

from driftset.arrays import Int64s, offsets_of
from driftset.batch import State
from driftset.drift.detector import Alarm
from driftset.drift.history import History
from driftset.drift.scan.episodes import Episode
from driftset.drift.scan.events import Events
from driftset.drift.scan.triage import Finding, on_findings, on_return
from driftset.drift.scan.view import View
from driftset.drift.search.dispersion import new_habits
from driftset.drift.search.fisher import log_factorials
from driftset.drift.search.look import RATE_PASSES, SUPPORT_PASSES, Rules, tests_per_block
from driftset.drift.search.sweep import Watches, sweep
from driftset.settings.drift import MIN_SHIFT, DriftSettings
from driftset.settings.mining import MiningSettings

HOLD = 512
"""For how many baskets a change must last in a bursty stream, if the horizon allows."""
MOST_FINDINGS = 8

_NONE = np.zeros(0, np.int64)
_NO_WATCHES = Watches(_NONE, _NONE, _NONE, np.zeros(0), _NONE)


class ScanDetector:
    """After each block of baskets, asks if any itemset's newest baskets differ from the rest."""

    def __init__(
        self, history: History, mining: MiningSettings, drift: DriftSettings, state: State
    ) -> None:
        window = mining.window if isinstance(mining.window, int) else mining.max_window_baskets
        horizon = drift.horizon or min(max(2 * window, 1_024), 16_384)
        block = 64 if horizon >= 2_000 else 16
        self._history, self._drift, self._blocks = history, drift, horizon // block
        self._view = view = View(history, block, self._blocks * block, state)
        view.rules, view.habits = self._rules(), new_habits()
        if habits := state.get("habits"):
            view.habits.sums.flat[habits["cells"]] = habits["sums"]
            view.habits.burst[0] = habits["burst"]
        self._events = Events(view, list(map(Episode.load, state.get("episodes", ()))))
        self._found = np.zeros((MOST_FINDINGS, 4), np.int64)

    def _rules(self) -> Rules:
        drift, block, targeted = self._drift, self._view.block, self._view.targeted
        passes = RATE_PASSES if targeted else SUPPORT_PASSES
        unbounded = targeted and drift.min_shift == MIN_SHIFT  # failures may be far rarer
        return Rules(
            horizon=self._blocks,
            hold=min(HOLD // block, self._blocks // 4),
            min_shift=0.0 if unbounded else float(drift.min_shift),
            level=-math.log(drift.false_alarms * block / 1e6 / tests_per_block(passes)),
            log_factorials=log_factorials(self._blocks * block),
        )

    @property
    def oldest(self) -> int:
        return min(self._view.start, self._history.end)

    @property
    def next_look(self) -> int:
        return self._view.end + self._view.block

    def recount(self) -> None:
        self._view.rebuild()

    def dump(self) -> State:
        sums, burst = self._view.habits
        cells = np.flatnonzero(sums)
        habits = {"cells": cells, "sums": sums.take(cells), "burst": int(burst[0])}
        episodes = [episode.dump() for episode in self._events.episodes]
        return self._view.dump() | {"habits": habits, "episodes": episodes}

    def advance(self, edges: Int64s) -> list[Alarm]:
        view, alarms = self._view, []
        if view.targeted != self._history.targeted:  # nothing learned so far is about the target
            view.rebuild(self._history.end - len(edges))
            view.rules, view.habits, self._events = self._rules(), new_habits(), Events(view, [])
        while self.next_look <= self._history.end:
            if alarm := self._sweep():
                alarms.append(alarm)
        return alarms

    def _sweep(self) -> Alarm | None:
        """Go on to the last whole block, or to the first that brings news."""
        view, events, watched = self._view, self._events, self._events.open
        if view.admitted + view.block <= self._history.end:
            view.admit(self._history.end)
        watches = self._watches(watched) if watched else _NO_WATCHES
        clock = view.origin // view.block
        rows = sweep(view.columns, view.rules, view.habits, watches, clock, self._found)
        view.note_extent()
        findings = [self._finding(*row) for row in self._found[:rows].tolist()]
        for episode, age in zip(watched, watches.ended.tolist(), strict=True):
            if age and (alarm := on_return(view, events, episode, age, rows > 0)):
                return alarm
        return on_findings(view, events, findings)

    def _finding(self, age: int, *codes: int) -> Finding:
        items = self._view.names(code for code in codes if code >= 0)
        return Finding(items, self._view.since(items), age)

    def _watches(self, episodes: list[Episode]) -> Watches:
        view, causes = self._view, [episode.cause for episode in episodes]
        return Watches(
            offsets=offsets_of(np.array([len(cause.items) for cause in causes], np.int64)),
            items=view.codes(item for cause in causes for item in cause.items),
            since=np.array([view.block_from(each.start + 1) - 1 for each in episodes], np.int64),
            before=np.array([cause.before for cause in causes], np.float64),
            ended=np.zeros(len(episodes), np.int64),
        )
