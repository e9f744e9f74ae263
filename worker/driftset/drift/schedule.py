"""When the genetic algorithm runs, and on which baskets."""

from typing import NamedTuple, Self

from driftset.arrays import Int64s
from driftset.batch import Batch, State
from driftset.drift.detector import Alarm
from driftset.drift.history import History
from driftset.genetic.job import Job
from driftset.results.itemsets import Items
from driftset.results.messages import Trigger
from driftset.settings.drift import DriftSettings

PAPER_WINDOW = 100
"""Up to this size, every alarm of the paper's rule gets its own job, as in the paper."""
MOST_SUSPECTS = 10
LEAST_BEFORE, BEFORE_PER_AFTER = 2_000, 3
"""A job's own baskets set the power of its search. More to compare with would only cost time."""


class _Cause(NamedTuple):
    """Why a job runs: the stream began or changed at position `since`."""

    since: int
    drift_id: str | None = None
    before: Batch | None = None
    suspects: tuple[Items, ...] = ()

    def dump(self) -> State:
        before, suspects = self.before and self.before.dump(), list(map(list, self.suspects))
        return self._asdict() | {"before": before, "suspects": suspects}

    @classmethod
    def load(cls, state: State) -> Self:
        before = Batch.load(state["before"]) if state["before"] else None
        suspects = tuple(map(tuple, state.get("suspects", ())))
        return cls(state["since"], state["drift_id"], before, suspects)


class Schedule:
    """Makes one stream's jobs from its history, each of at most `max_job_baskets`."""

    def __init__(self, history: History, drift: DriftSettings, stream: str, epoch: int) -> None:
        self._history, self._most_baskets = history, drift.max_job_baskets
        self._spaced = drift.detector == "items"
        self._stream, self._epoch = stream, epoch
        self._pending: dict[Trigger, _Cause] = {"filled": _Cause(history.end)}
        """The jobs that run once the window holds nothing from before their cause."""
        self._last_drift_job = 0

    @property
    def oldest(self) -> int:
        """The first position that a pending job may still need."""
        end = self._history.end
        since = min((cause.since for cause in self._pending.values()), default=end)
        return max(since, end - self._most_baskets)

    def at_alarm(self, alarm: Alarm, drift_id: str) -> list[Job]:
        """The `drift` job, unless the paper's rule has just had one. A `settled` job becomes
        pending."""
        position, change_position, changes, before, _ = alarm
        # An item that crosses the paper's threshold most often does so by chance.
        tested = [] if self._spaced else changes[:MOST_SUSPECTS]
        suspects = tuple(change.items for change in tested if change.items)
        # The paper's rule can fire at every basket, each time for nearly the same window.
        size = min(position - before.stop, self._most_baskets)
        unsettled = self._spaced and self._pending.get("settled")
        if unsettled and position - self._last_drift_job < (size - PAPER_WINDOW) // 4:
            self._pending["settled"] = _Cause(change_position, drift_id, unsettled.before, suspects)
            return []
        earlier = self._latest(before.start, before.stop) if before else None
        self._pending["settled"] = cause = _Cause(change_position, drift_id, earlier, suspects)
        self._last_drift_job = position
        return [self._job("drift", cause, before.stop, position)]

    def is_due(self, edge: int) -> bool:
        """Whether any job is, once the window starts there."""
        return any(cause.since <= edge for cause in self._pending.values())

    def due(self, edges: Int64s, reached: int, until: int) -> list[Job]:
        """The pending jobs that are due at a position from `reached` to `until`.

        `edges` says where the window starts after each of the history's newest baskets.
        """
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
        _, drift_id, before, suspects = cause
        if before and before.targets is None and not self._spaced:  # rare targets need them all
            enough = max(LEAST_BEFORE, BEFORE_PER_AFTER * len(baskets))
            before = before.slice(max(0, len(before) - enough), len(before))
        return Job(self._stream, self._epoch, trigger, drift_id, start, baskets, before, suspects)

    def _latest(self, start: int, end: int) -> Batch:
        start = max(start, end - self._most_baskets, self._history.start)
        return self._history.baskets(start, end)

    def dump(self) -> State:
        pending = {trigger: cause.dump() for trigger, cause in self._pending.items()}
        return {"pending": pending, "last_drift_job": self._last_drift_job}

    def restore(self, state: State) -> None:
        self._pending = {trigger: _Cause.load(cause) for trigger, cause in state["pending"].items()}
        self._last_drift_job = state["last_drift_job"]
