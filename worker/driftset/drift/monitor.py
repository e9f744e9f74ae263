"""Turns a detector's alarms into drift events, and says when the genetic algorithm runs."""

from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from driftset.batch import Batch, Int64s, State
from driftset.drift.detector import Alarm, Detector
from driftset.drift.history import History
from driftset.drift.items import ItemsDetector
from driftset.drift.scan import ScanDetector
from driftset.genetic.job import Job
from driftset.results.messages import Drift, Trigger
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings

STEP = 4_096
"""Baskets taken at once, so that a large batch needs no more memory than a small one."""
PAPER_WINDOW = 100
"""Up to this size, every alarm of the paper's rule gets its own job, as in the paper."""


class _Cause(NamedTuple):
    """Why a job runs: the stream began or changed at position `since`."""

    since: int
    drift_id: str | None = None
    before: Batch | None = None

    def dump(self) -> State:
        return self._asdict() | {"before": self.before and self.before.dump()}

    @classmethod
    def load(cls, state: State) -> Self:
        before = Batch.load(state["before"]) if state["before"] else None
        return cls(state["since"], state["drift_id"], before)


class Monitor:
    """Watches one stream. Results do not depend on batching, or on a dump and load in between.

    A `position` above 0 starts afresh in a running stream.
    """

    def __init__(
        self,
        mining: MiningSettings,
        drift: DriftSettings,
        *,
        stream: str,
        epoch: int,
        position: int = 0,
    ) -> None:
        self._mining, self._drift = mining, drift
        self._stream, self._epoch = stream, epoch
        self._history = History(position)
        self._edge = -1
        """The position where the window starts; negative while it fills."""
        self._pending: dict[Trigger, _Cause] = {"filled": _Cause(position)}
        """The jobs that run once the window holds nothing from before their cause."""
        self._last_drift_job = 0
        self._detector = self._new_detector({})

    def _new_detector(self, state: State) -> Detector | None:
        if self._drift.detector == "scan":
            return ScanDetector(self._history, self._mining, self._drift, **state)
        if self._drift.detector == "items":
            return ItemsDetector(self._history, self._mining, self._edge)
        return None

    def add(self, batch: Batch, evicted: Int64s) -> list[Drift | Job]:
        """The events and jobs that these baskets bring, by position.

        No basket repeats an item. `evicted[i]` baskets in all have left once basket `i` is in.
        """
        history, detector = self._history, self._detector
        if detector is None:
            self._history = History(history.end + len(batch))
            return []
        results: list[Drift | Job] = []
        for row in range(0, len(batch), STEP):
            reached = history.end + 1
            history.extend(batch if len(batch) <= STEP else batch.slice(row, row + STEP))
            edges = self._edges(evicted[row : row + STEP])
            for alarm in detector.advance(edges):
                results += self._due(edges, reached, alarm.position)
                results += self._announce(alarm)
                reached = alarm.position
            results += self._due(edges, reached, history.end)
            self._edge = int(edges[-1])
            self._trim(detector)
        return results

    def _trim(self, detector: Detector) -> None:
        """Forget old baskets now and then; sooner in a small stream, which may be one of many."""
        history, oldest = self._history, self._oldest()
        needed = history.end - oldest
        if oldest - history.start > (needed if needed > STEP else needed // 3):
            history.forget(oldest)
            detector.recount()

    def _edges(self, evicted: Int64s) -> Int64s:
        """The window's edge after each of the newest baskets."""
        if isinstance(self._mining.window, int):
            last = self._history.end - self._mining.window
            return np.arange(last - len(evicted) + 1, last + 1)
        return np.where(evicted > 0, evicted, -1)

    def _oldest(self) -> int:
        """The first position that the detector or a pending job may still need."""
        history = self._history
        oldest = self._detector.oldest if self._detector else history.end
        for cause in self._pending.values():
            oldest = min(oldest, max(cause.since, history.end - self._drift.max_job_baskets))
        return max(oldest, history.start)

    def _announce(self, alarm: Alarm) -> list[Drift | Job]:
        position, change_position, changes, before = alarm
        identity = f"{self._epoch} {position} {self._stream}".encode(errors="surrogatepass")
        drift_id = blake2b(identity, digest_size=8).hexdigest()
        detector = self._drift.detector
        event = Drift(
            self._stream, drift_id, detector, position, change_position, changes, self._epoch
        )
        # The paper's rule can fire at every basket, each time for nearly the same window.
        size = min(position - before.stop, self._drift.max_job_baskets)
        unsettled = self._pending.get("settled")
        if unsettled and position - self._last_drift_job < (size - PAPER_WINDOW) // 4:
            self._pending["settled"] = _Cause(change_position, drift_id, unsettled.before)
            return [event]
        earlier = self._latest(before.start, before.stop) if before else None
        self._pending["settled"] = cause = _Cause(change_position, drift_id, earlier)
        self._last_drift_job = position
        return [event, self._job("drift", cause, before.stop, position)]

    def _due(self, edges: Int64s, reached: int, until: int) -> list[Job]:
        """The pending jobs that are due at a position from `reached` to `until`."""
        first = self._history.end - len(edges) + 1
        jobs = []
        for trigger, cause in list(self._pending.items()):
            end = max(first + int(edges.searchsorted(cause.since)), reached)
            if end <= until:
                del self._pending[trigger]
                jobs.append(self._job(trigger, cause, int(edges[end - first]), end))
        return jobs

    def _job(self, trigger: Trigger, cause: _Cause, start: int, end: int) -> Job:
        baskets = self._latest(start, end)
        start = end - len(baskets)
        return Job(self._stream, self._epoch, trigger, cause.drift_id, start, baskets, cause.before)

    def _latest(self, start: int, end: int) -> Batch:
        start = max(start, end - self._drift.max_job_baskets, self._history.start)
        return self._history.baskets(start, end)

    def dump(self) -> State:
        return {
            "history": self._history.dump(self._oldest()),
            "edge": self._edge,
            "pending": {trigger: cause.dump() for trigger, cause in self._pending.items()},
            "last_drift_job": self._last_drift_job,
            "detectors": {self._drift.detector: self._detector.dump()} if self._detector else {},
        }

    @classmethod
    def load(
        cls, state: State, mining: MiningSettings, drift: DriftSettings, *, stream: str, epoch: int
    ) -> Self:
        """Carry on from a dump, which may have been made under other settings."""
        history, window = History.load(state["history"]), mining.window
        monitor = cls(mining, drift, stream=stream, epoch=epoch, position=history.end)
        if drift.detector in state["detectors"]:
            monitor._history = history
            monitor._edge = history.end - window if isinstance(window, int) else state["edge"]
            monitor._pending = {key: _Cause.load(each) for key, each in state["pending"].items()}
            monitor._last_drift_job = state["last_drift_job"]
            monitor._detector = monitor._new_detector(state["detectors"][drift.detector])
        return monitor
