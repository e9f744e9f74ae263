"""Feeds a stream to its detector, and gives out the drift events and jobs in order."""

from datetime import datetime
from hashlib import blake2b

import numpy as np

from driftset.arrays import Int64s
from driftset.batch import EPOCH, MILLISECOND, Batch, State
from driftset.drift.detector import Alarm, Detector
from driftset.drift.history import History
from driftset.drift.items import ItemsDetector
from driftset.drift.scan.detector import ScanDetector
from driftset.drift.schedule import Schedule
from driftset.genetic.job import Job
from driftset.mining.window.vocabulary import Vocabulary
from driftset.results.messages import Drift
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings

STEP = 4_096
"""Baskets taken at once, so that a large batch needs no more memory than a small one."""


class Monitor:
    """Watches one stream. Results do not depend on batching, or on a dump and load in between.

    A `position` above 0 starts afresh in a running stream. The `vocabulary` is the miner's.
    """

    def __init__(
        self,
        mining: MiningSettings,
        drift: DriftSettings,
        *,
        stream: str,
        epoch: int,
        position: int = 0,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        self._mining, self._drift = mining, drift
        self._stream, self._epoch = stream, epoch
        vocabulary = Vocabulary() if vocabulary is None else vocabulary
        self._watch(History(position, vocabulary), edge=-1, detector={})

    def _watch(self, history: History, edge: int, detector: State) -> None:
        self._history = history
        self._edge = edge
        """The position where the window starts; negative while it fills."""
        self._schedule = Schedule(history, self._drift, self._stream, self._epoch)
        self._detector = self._new_detector(detector)

    def _new_detector(self, state: State) -> Detector | None:
        if self._drift.detector == "scan":
            return ScanDetector(self._history, self._mining, self._drift, state)
        if self._drift.detector == "items":
            return ItemsDetector(self._history, self._mining, self._edge)
        return None

    def add(self, batch: Batch, evicted: Int64s) -> list[Drift | Job]:
        """The events and jobs that these baskets bring, by position.

        No basket repeats an item. `evicted[i]` baskets in all have left once basket `i` is in.
        """
        history, detector, schedule = self._history, self._detector, self._schedule
        if detector is None:
            self._history = History(history.end + len(batch), history.vocabulary)
            return []
        if len(batch) and self._put_off(detector, batch, evicted):
            return []
        results: list[Drift | Job] = []
        for row in range(0, len(batch), STEP):
            reached = history.end + 1
            history.extend(batch if len(batch) <= STEP else batch.slice(row, row + STEP))
            edges = self._edges(evicted[row : row + STEP])
            for alarm in detector.advance(edges):
                results += schedule.due(edges, reached, alarm.position)
                event = self._event(alarm)
                results += [event, *schedule.at_alarm(alarm, event.id)]
                reached = alarm.position
            results += schedule.due(edges, reached, history.end)
            self._edge = int(edges[-1])
            self._trim(detector)
        return results

    def _put_off(self, detector: Detector, batch: Batch, evicted: Int64s) -> bool:
        """Whether the baskets were deferred, since they can bring neither an event nor a job."""
        history, window = self._history, self._mining.window
        end = history.end + len(batch)
        edge = end - window if isinstance(window, int) else int(evicted[-1]) or -1
        alike = history.targeted == (batch.targets is not None)
        if not alike or end >= detector.next_look or self._schedule.is_due(edge):
            return False
        history.defer(batch)
        self._edge = edge
        return True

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
        oldest = self._detector.oldest if self._detector else self._history.end
        return max(min(oldest, self._schedule.oldest), self._history.start)

    def _event(self, alarm: Alarm) -> Drift:
        position, change_position, changes, _, resolves = alarm
        return Drift(
            self._stream,
            self._id(position),
            self._drift.detector,
            position,
            change_position,
            changes,
            self._epoch,
            time=self._time(position - 1),
            change_time=self._time(change_position),
            resolves=None if resolves is None else self._id(resolves),
        )

    def _time(self, position: int) -> datetime | None:
        time = self._history.time(position)
        return None if time is None else EPOCH + time * MILLISECOND

    def _id(self, position: int) -> str:
        identity = f"{self._epoch} {position} {self._stream}".encode(errors="surrogatepass")
        return blake2b(identity, digest_size=8).hexdigest()

    def dump(self) -> State:
        return {
            "history": self._history.dump(self._oldest()),
            "edge": self._edge,
            **self._schedule.dump(),
            "detectors": {self._drift.detector: self._detector.dump()} if self._detector else {},
        }

    def restore(self, state: State) -> None:
        """Carry on from a dump, which may have been made under other settings."""
        history = History.load(state["history"], self._history.vocabulary)
        window = self._mining.window
        if self._drift.detector in state["detectors"]:
            edge = history.end - window if isinstance(window, int) else state["edge"]
            self._watch(history, edge, state["detectors"][self._drift.detector])
            self._schedule.restore(state)
        else:
            self._watch(History(history.end, history.vocabulary), edge=-1, detector={})
