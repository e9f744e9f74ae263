"""One stream from baskets to results, with no I/O.

The worker, `driftset mine` and the Python API all call this, so they give the same answers.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from threading import RLock
from typing import Any, Literal, Self

import numpy as np

from driftset.arrays import Flags, Int64s
from driftset.batch import MILLISECOND, Batch, State
from driftset.batch.coercion import Baskets, Time
from driftset.causes import find_causes
from driftset.clocks.gate import Gate, Pause, Step
from driftset.clocks.votes import LOOKAHEAD
from driftset.drift.monitor import Monitor
from driftset.errors import InputError, SettingsError
from driftset.genetic.job import Job
from driftset.mining.budget import TreeBudget
from driftset.mining.miner import Miner
from driftset.mining.rules import derive_rules
from driftset.mining.window.admission import LATE
from driftset.mining.window.repeats import without_repeats
from driftset.mining.window.sliding import locked
from driftset.results.messages import Drift, Snapshot
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings

_STEP = 32_768
"""Baskets taken at once, so that a large batch needs no more memory than a small one."""

_BYTES_PER_ITEM = 16
"""Times `max_items`, the most that a snapshot's items take as JSON."""

TREES = TreeBudget(200_000_000)
"""Shared by all the pipelines of a process."""


Reason = Literal["late", "stray", "no room", "failed", "too large", "endless"]


@dataclass(frozen=True)
class LeftOut:
    """Baskets that entered no window."""

    stream: str
    baskets: Batch
    reason: Reason


@dataclass(frozen=True)
class Entered:
    """The origins of baskets that have entered the window, in turn from `first_serial` on."""

    origins: Int64s
    first_serial: int


Result = Snapshot | Drift | Job | LeftOut | Entered


class Pipeline:
    """A miner and a drift monitor. Results depend on the baskets alone, never on batching.

    The keywords are the mining and drift options, unless their settings are given whole.
    """

    def __init__(
        self,
        mining: MiningSettings | None = None,
        drift: DriftSettings | None = None,
        *,
        stream: str = "all",
        epoch: int = 1,
        every: int | None = None,
        **options: Any,
    ) -> None:
        mining, drift = _settings(mining, drift, options)
        if every is not None and not (isinstance(every, int | np.integer) and every > 0):
            raise SettingsError(f"every must be a whole number above 0, not {every!r}")
        self.stream, self.epoch, self.every = stream, epoch, every
        self.position = 0
        self.late = 0
        """The number of baskets that were too old for the time window."""
        self.strays = 0
        """The number of baskets that were left out as far ahead in time of those around them."""
        self.reports_entries = False
        """Whether `run` says which baskets have entered, for a caller that will amend them."""
        self.miner = Miner(mining)
        window = mining.window
        self.gate = Gate(window // MILLISECOND) if isinstance(window, timedelta) else None
        self._unread: list[Result] = []
        self._drift = drift
        self._monitor = self._new_monitor()

    @property
    def _lock(self) -> RLock:
        """The miner's, since the monitor shares its vocabulary."""
        return self.miner._lock

    def _new_monitor(self) -> Monitor:
        settings, vocabulary = (self.miner.settings, self._drift), self.miner.vocabulary
        return Monitor(*settings, stream=self.stream, epoch=self.epoch, vocabulary=vocabulary)

    @locked
    def add(
        self, baskets: Batch | Baskets, times: Iterable[Time] | None = None
    ) -> Iterator[Snapshot | Drift | Job]:
        """Take baskets, and give their results. A snapshot comes at each multiple of `every`."""
        if not isinstance(baskets, Batch):
            baskets = Batch.of(baskets, times)
        elif times is not None:
            raise InputError("a batch has its own times, as in Batch.of(baskets, times)")
        results, self._unread = [*self._unread, *self.run(self.miner.timed(baskets))], []
        if self.gate and len(self.miner) < LOOKAHEAD:  # a sparse stream would always lag behind
            results += self.run(None, Pause())
        return iter([result for result in results if isinstance(result, Snapshot | Drift | Job)])

    def run(self, batch: Batch | None, pause: Pause | None = None) -> Iterator[Result]:
        """As `add`, but it takes the baskets as the results are read, so those never pile up.

        After a jump in time, the last baskets may wait for further ones, or for a pause.
        """
        for passed, strays, rewind in self.gate.steps(batch, pause) if self.gate else [Step(batch)]:
            if passed:
                yield from self._take_in_steps(passed)
            if strays:
                self.strays += len(strays)
                yield LeftOut(self.stream, strays, "stray")
            if rewind is not None:
                self.rewind(rewind)

    def _take_in_steps(self, batch: Batch) -> Iterator[Result]:
        start = 0
        while start < len(batch):
            due = self.position + _STEP
            if self.every:
                due = min(due, (self.position // self.every + 1) * self.every)
            end = start + due - self.position
            yield from self._take(batch.slice(start, end))
            if self.every and self.position == due and due % self.every == 0:
                yield self.snapshot(decide=False)
            start = end

    @locked
    def _take(self, given: Batch) -> list[Result]:
        batch = without_repeats(self.miner.numbered(replace(given, origins=None)))
        evicted = self.miner.add_batch(batch)
        TREES.charge(self.miner)
        notices: list[Result] = []
        if self.reports_entries and given.origins is not None:
            notices.append(Entered(given.origins[evicted != LATE], self.position + 1))
        if LATE in evicted:
            late = given.take(np.flatnonzero(evicted == LATE))
            notices.append(LeftOut(self.stream, late, "late"))
            timely = np.flatnonzero(evicted != LATE)
            self.late += len(batch) - len(timely)
            batch, evicted = batch.take(timely), evicted[timely]
        self.position += len(batch)
        return [*self._monitor.add(batch, evicted), *notices]

    def advance(self, milliseconds: int) -> int:
        """Age a time window to this time. Returns how many baskets left."""
        return self.miner.age(milliseconds)

    def rewind(self, milliseconds: int) -> int:
        """Take the baskets after this time out of a time window. Returns how many left."""
        return self.miner.rewind(milliseconds)

    @locked
    def amend(self, serials: Int64s, batch: Batch) -> Flags:
        """See `Miner.amend`. The drift detector sees only the first version of a basket."""
        held = self.miner.amend(serials, batch)
        TREES.charge(self.miner)
        return held

    @locked
    def withdraw(self, serials: Int64s) -> Flags:
        held = self.miner.withdraw(serials)
        TREES.charge(self.miner)
        return held

    def holds(self, serials: Int64s) -> Flags:
        return self.miner.holds(serials)

    @locked
    def snapshot(self, *, decide: bool = True) -> Snapshot:
        """Unless `decide` is false, baskets that wait after a jump in time are judged first."""
        if decide:
            self._unread += self.run(None, Pause())
        settings = self.miner.settings
        itemsets = self.miner.itemsets(max_bytes=_BYTES_PER_ITEM * settings.max_items)
        TREES.charge(self.miner)
        where = self.stream, self.epoch, self.position, self.miner.time
        snapshot = Snapshot(*where, itemsets, revision=self.miner.revision)
        if settings.rules:
            rules = derive_rules(itemsets, settings.min_confidence, settings.max_rules)
            snapshot = replace(snapshot, rules=rules, min_confidence=float(settings.min_confidence))
        if self.miner.has_targets and (baskets := self.miner.baskets()).targets is not None:
            met = int(baskets.targets.sum())
            snapshot = replace(snapshot, causes=find_causes(baskets), target_count=met)
        return snapshot

    @locked
    def dump(self) -> State:
        miner = self.miner.dump()
        TREES.charge(self.miner)
        state = {"late": self.late, "strays": self.strays, "gate": self.gate and self.gate.dump()}
        return state | {"miner": miner, "monitor": self._monitor.dump()}

    @classmethod
    def load(
        cls,
        state: State,
        mining: MiningSettings,
        drift: DriftSettings,
        *,
        stream: str = "all",
        epoch: int = 1,
        every: int | None = None,
    ) -> Self:
        """Carry on from a dump, which may have been made under other settings."""
        pipeline = cls(mining, drift, stream=stream, epoch=epoch, every=every)
        pipeline.miner = Miner.load(state["miner"], mining)
        TREES.charge(pipeline.miner)
        pipeline.position, pipeline.late = pipeline.miner.position, state["late"]
        pipeline.strays = state.get("strays", 0)
        if gate := pipeline.gate:
            gate.load(state.get("gate"), pipeline.miner.newest, len(pipeline.miner))
        pipeline._monitor = pipeline._new_monitor()
        pipeline._monitor.restore(state["monitor"])
        return pipeline


def _settings(
    mining: MiningSettings | None, drift: DriftSettings | None, options: dict[str, Any]
) -> tuple[MiningSettings, DriftSettings]:
    whole = isinstance(mining, MiningSettings | None) and isinstance(drift, DriftSettings | None)
    if not whole or (options and (mining or drift)):
        raise SettingsError("give the options by name, as in Pipeline(window=1000)")
    others = DriftSettings.others_in(options)
    return mining or MiningSettings(**others), drift or DriftSettings.among(options)
