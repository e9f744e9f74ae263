"""A genetic search from end to end: a job in, a mining result out."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from math import floor

from driftset.batch import EPOCH, MILLISECOND, Batch
from driftset.bitsets.batch_index import rarest_first
from driftset.causes import find_causes
from driftset.genetic.evolution import (
    CONVERGED,
    GENERATIONS,
    PAUSED,
    Evolution,
    breed,
    new_evolution,
)
from driftset.genetic.fitness import new_side
from driftset.genetic.job import Job
from driftset.genetic.report import Report, fittest, individuals
from driftset.results.messages import Cause, Mining
from driftset.results.rules import Rules
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MiningSettings

_EVALUATIONS_PER_CHECK = 20_000
_MIN_ARCHIVE = 250_000
_SUSPECTS = 8
_NO_BASKETS = Batch.of([])


def run_job(
    job: Job,
    mining: MiningSettings,
    genetic: GeneticSettings,
    cancelled: Callable[[], bool] = lambda: False,
    *,
    superseded: bool = False,
) -> Mining | None:
    """The same job always gives the same result. None if it was cancelled.

    Unless more is asked for, the search is a short one, in proportion to the job. The causes are
    found at that point in any case, so a `superseded` job has the same ones.
    """
    job = job.bounded()
    short = min(genetic.evaluations, 10_000 + 20 * len(job.baskets))
    asked = "evaluations" in genetic.model_fields_set
    # A drift's few baskets hold a great many chance itemsets, which are not worth a longer search.
    asked |= job.trigger != "drift" and mining.max_itemsets > MiningSettings().max_itemsets
    budget = genetic.evaluations if asked else short
    search = Search(job, mining, genetic, budget)
    if not search.run(short, cancelled):
        return None
    causes = search.causes()
    if superseded and (asked or job.trigger != "drift"):
        return replace(search.heading(), causes=causes, stopped="budget", superseded=True)
    if not search.run(budget, cancelled):
        return None
    return replace(search.result(brief=not asked), causes=causes)


class Search:
    """One job's search, which can be run in stages."""

    def __init__(
        self, job: Job, mining: MiningSettings, genetic: GeneticSettings, budget: int
    ) -> None:
        self._job, self._mining = job, mining
        self._min_count = min_count = least_count(job, mining)
        derived = zlib.crc32(f"{job.stream!a} {job.start} {job.end}".encode())
        self._seed = derived if genetic.seed is None else genetic.seed
        self._generations = genetic.generations or budget
        self._names = names = rarest_first(job.baskets, min_count)
        self._state: Evolution | None = None
        self._outcome, self._spent = CONVERGED, 0
        if len(names) > 1:
            sides = new_side(job.baskets, names), new_side(job.before or _NO_BASKETS, names)
            # Room for more than a result holds, so that the search has a choice of the fittest.
            capacity = min(max(_MIN_ARCHIVE, 2 * mining.max_itemsets), budget) + len(names)
            capacity = min(capacity, 2 ** len(names))
            self._state = new_evolution(*sides, min_count, capacity, budget, self._seed, genetic)
            self._outcome = PAUSED

    def run(self, evaluations: int, cancelled: Callable[[], bool] = lambda: False) -> bool:
        """Go on until this many evaluations are spent in all. False if it was cancelled."""
        while self._state and self._outcome == PAUSED and self._spent < evaluations:
            if cancelled():
                return False
            self._spent = min(self._spent + _EVALUATIONS_PER_CHECK, evaluations)
            self._outcome = breed(self._state, self._spent, self._generations)
        return True

    def causes(self) -> list[Cause]:
        """The fittest individuals are suspects: they can be too long for the beam to reach."""
        job, state, names = self._job, self._state, self._names
        suspects = list(job.suspects)
        if state and (job.before or job.baskets.targets is not None):
            suspects += individuals(state, names).take(fittest(state, names, _SUSPECTS))
        return find_causes(job.baskets, job.before, suspects, *job.suspects[:1])

    def heading(self) -> Mining:
        """The result without its rows."""
        job, times = self._job, self._job.baskets.times
        ends = [] if times is None or not len(times) else times[[0, -1]].tolist()
        start_time, end_time = [EPOCH + time * MILLISECOND for time in ends] or (None, None)
        return Mining(
            *(job.stream, job.trigger, job.drift_id, job.start, job.end, self._min_count),
            generations=int(self._state.counters[GENERATIONS]) if self._state else 0,
            stopped="converged",
            seed=self._seed,
            itemsets=[],
            epoch=job.epoch,
            start_time=start_time,
            end_time=end_time,
            rate=_target_rate(job.baskets),
            rate_before=_target_rate(job.before),
        )

    def result(self, *, brief: bool) -> Mining:
        """With itemsets and rules."""
        if not self._state:
            return self.heading()
        report = Report(self._state, self._names, self._mining, brief=brief)
        return replace(
            self.heading(),
            stopped="converged" if self._outcome == CONVERGED and not report.cut else "budget",
            itemsets=report.itemsets(),
            rules=report.rules() if self._mining.rules else Rules(),
        )


def _target_rate(baskets: Batch | None) -> float | None:
    return float(baskets.targets.mean()) if baskets and baskets.targets is not None else None


def least_count(job: Job, mining: MiningSettings) -> int:
    """The first count above the paper's n x support x confidence, and at least 2."""
    baskets = len(job.baskets)
    frequent = Fraction(mining.min_count or 0)
    if job.trigger == "drift" and isinstance(mining.window, int):
        # The count was meant for a whole window, of which a change has filled only a part.
        frequent *= Fraction(min(baskets, mining.window), mining.window)
    frequent = max(frequent, baskets * mining.bounds[0])
    return max(2, floor(frequent * Fraction(mining.min_confidence)) + 1)
