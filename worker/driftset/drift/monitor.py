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


class _Pending(NamedTuple):
    """The job that is due once the window holds nothing from before position `since`."""

    since: int
    drift_id: str | None
    before: Batch | None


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
        self._pending: _Pending | None = _Pending(position, None, None)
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
        results: list[Drift | Job] = []
        if detector is None:
            history.start = history.end = history.end + len(batch)
            return results
        for row in range(0, len(batch), STEP):
            history.extend(batch if len(batch) <= STEP else batch.slice(row, row + STEP))
            edges = self._edges(evicted[row : row + STEP])
            reached = history.end - len(edges) + 1
            for alarm in detector.advance(edges):
                results += self._due(edges, reached, alarm.position)
                results += self._announce(alarm)
                reached = alarm.position
            results += self._due(edges, reached, history.end)
            self._edge = int(edges[-1])
            oldest = self._oldest()
            if oldest - history.start > history.end - oldest:
                history.forget(oldest)
                detector.recount()
        return results

    def _edges(self, evicted: Int64s) -> Int64s:
        """The position where each of the newest baskets' window starts; negative while it fills."""
        if isinstance(self._mining.window, int):
            last = self._history.end - self._mining.window
            return np.arange(last - len(evicted) + 1, last + 1)
        return np.where(evicted > 0, evicted, -1)

    def _oldest(self) -> int:
        """The first position that the detector or a job may still need."""
        history = self._history
        if self._detector is None:
            return history.end
        for_jobs = max(self._edge, history.end - self._drift.max_job_baskets)
        return max(min(for_jobs, self._detector.oldest), history.start)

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
        if self._pending and position - self._last_drift_job < (size - PAPER_WINDOW) // 4:
            self._pending = _Pending(change_position, drift_id, self._pending.before)
            return [event]
        self._last_drift_job = position
        earlier = self._latest(before.start, before.stop) if before else None
        self._pending = _Pending(change_position, drift_id, earlier)
        return [event, self._job("drift", self._pending, before.stop, position)]

    def _due(self, edges: Int64s, reached: int, until: int) -> list[Job]:
        """The pending job, if it is due at a position from `reached` to `until`."""
        pending = self._pending
        if pending is None or edges[-1] < pending.since:
            return []
        first = self._history.end - len(edges) + 1
        end = max(first + int(edges.searchsorted(pending.since)), reached)
        if end > until:
            return []
        self._pending = None
        trigger: Trigger = "settled" if pending.drift_id else "filled"
        return [self._job(trigger, pending, int(edges[end - first]), end)]

    def _job(self, trigger: Trigger, cause: _Pending, start: int, end: int) -> Job:
        baskets = self._latest(start, end)
        start = end - len(baskets)
        return Job(self._stream, self._epoch, trigger, cause.drift_id, start, baskets, cause.before)

    def _latest(self, start: int, end: int) -> Batch:
        start = max(start, end - self._drift.max_job_baskets, self._history.start)
        return self._history.baskets(start, end)

    def dump(self) -> State:
        pending = self._pending and self._pending._asdict()
        if pending and pending["before"]:
            pending["before"] = pending["before"].dump()
        return {
            "history": self._history.dump(self._oldest()),
            "edge": self._edge,
            "pending": pending,
            "last_drift_job": self._last_drift_job,
            "detectors": {self._drift.detector: self._detector.dump()} if self._detector else {},
        }

    @classmethod
    def load(
        cls, state: State, mining: MiningSettings, drift: DriftSettings, *, stream: str, epoch: int
    ) -> Self:
        """Carry on from a dump, which may have been made under other settings."""
        history = History.load(state["history"])
        monitor = cls(mining, drift, stream=stream, epoch=epoch, position=history.end)
        if drift.detector not in state["detectors"]:
            return monitor
        monitor._history = history
        monitor._edge = (
            history.end - mining.window if isinstance(mining.window, int) else state["edge"]
        )
        monitor._last_drift_job = state["last_drift_job"]
        if pending := state["pending"]:
            before = pending["before"] and Batch.load(pending["before"])
            pending = _Pending(**pending | {"before": before})
        monitor._pending = pending
        monitor._detector = monitor._new_detector(state["detectors"][drift.detector])
        return monitor
