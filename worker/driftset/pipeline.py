"""One stream from baskets to results, with no I/O.

The worker, `driftset mine` and the Python API all call this, so they give the same answers.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from driftset.batch import Batch, State
from driftset.drift.monitor import Monitor
from driftset.errors import InputError, SettingsError
from driftset.genetic.job import Job
from driftset.mining.diu import maintenance
from driftset.mining.miner import Miner
from driftset.mining.rules import derive_rules
from driftset.mining.window.admission import LATE
from driftset.mining.window.repeats import without_repeats
from driftset.results.messages import Drift, Snapshot
from driftset.results.rules import Rules
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings

_STEP = 32_768
"""Baskets taken at once, so that a large batch needs no more memory than a small one."""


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
        self.miner = Miner(mining)
        self._monitor = Monitor(mining, drift, stream=stream, epoch=epoch)

    def add(self, batch: Batch) -> Iterator[Snapshot | Drift | Job]:
        """Take baskets as the results are read. A snapshot comes at each multiple of `every`."""
        if not isinstance(batch, Batch):
            raise InputError("give the baskets as a batch, as in add(Batch.of(baskets))")
        start = 0
        while start < len(batch):
            due = self.position + _STEP
            if self.every:
                due = min(due, (self.position // self.every + 1) * self.every)
            end = start + due - self.position
            yield from self._take(without_repeats(batch.slice(start, end)))
            if self.every and self.position == due and due % self.every == 0:
                yield self.snapshot()
            start = end

    def _take(self, batch: Batch) -> list[Drift | Job]:
        evicted = self.miner.add_batch(batch)
        if LATE in evicted:
            timely = np.flatnonzero(evicted != LATE)
            self.late += len(batch) - len(timely)
            batch, evicted = batch.take(timely), evicted[timely]
        self.position += len(batch)
        return self._monitor.add(batch, evicted)

    def advance(self, milliseconds: int) -> int:
        """Age a time window to this time. Returns how many baskets left."""
        return self.miner.age(milliseconds)

    def rewind(self, milliseconds: int) -> int:
        """Take the baskets after this time out of a time window. Returns how many left."""
        return self.miner.rewind(milliseconds)

    def snapshot(self) -> Snapshot:
        itemsets, settings = self.miner.itemsets(), self.miner.settings
        rules = Rules()
        if settings.rules:
            rules = derive_rules(itemsets, settings.min_confidence, settings.max_rules)
        return Snapshot(self.stream, self.epoch, self.position, self.miner.time, itemsets, rules)

    def dump(self) -> State:
        return {"late": self.late, "miner": self.miner.dump(), "monitor": self._monitor.dump()}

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
        pipeline.position, pipeline.late = pipeline.miner.position, state["late"]
        pipeline._monitor = Monitor.load(
            state["monitor"], mining, drift, stream=stream, epoch=epoch
        )
        return pipeline


def _settings(
    mining: MiningSettings | None, drift: DriftSettings | None, options: dict[str, Any]
) -> tuple[MiningSettings, DriftSettings]:
    whole = isinstance(mining, MiningSettings | None) and isinstance(drift, DriftSettings | None)
    if not whole or (options and (mining or drift)):
        raise SettingsError("give the options by name, as in Pipeline(window=1000)")
    others = DriftSettings.others_in(options)
    return mining or MiningSettings(**others), drift or DriftSettings.among(options)


def compile_kernels() -> None:
    """Run a small stream through the miner and the detectors, so they never compile under load."""
    mining = MiningSettings(window=2_000)
    baskets = [["a", "b", str(n % 7)] if n < 2_400 else ["c", "d"] for n in range(2_800)]
    for drift in (DriftSettings(detector="scan"), DriftSettings(detector="items")):
        pipeline = Pipeline(mining, drift)
        list(pipeline.add(Batch.of(baskets)))
        Pipeline.load(pipeline.dump(), mining, drift).snapshot()
    Miner().add_many(baskets)
    maintenance.compile_kernels()
