"""A genetic search from end to end: a job in, a mining result out."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from math import floor

import numpy as np

from driftset.batch import EPOCH, MILLISECOND, Batch
from driftset.batch.encoded import names_at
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
_USUAL_MAX_ITEMSETS = MiningSettings().max_itemsets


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
    found by its end in any case, so a `superseded` job has the same ones.
    """
    job = job.bounded()
    short = min(genetic.evaluations, 10_000 + 20 * len(job.baskets))
    asked = "evaluations" in genetic.model_fields_set
    # A drift's few baskets hold a great many chance itemsets, which are not worth a longer search.
    asked |= job.trigger != "drift" and mining.max_itemsets > _USUAL_MAX_ITEMSETS
    search = Search(job, mining, genetic, genetic.evaluations if asked else short)
    if search.names_suspects and not search.run(short, cancelled):
        return None
    causes = search.causes()
    if superseded:
        return replace(search.heading(), causes=causes, stopped="budget", superseded=True)
    if not search.run(search.budget, cancelled):
        return None
    return replace(search.result(brief=not asked), causes=causes)


class Search:
    """One job's search, which can be run in stages."""

    def __init__(
        self, job: Job, mining: MiningSettings, genetic: GeneticSettings, budget: int
    ) -> None:
        if job.before:
            baskets, before = Batch.with_shared_names([job.baskets, job.before])
            job = replace(job, baskets=baskets, before=before)
        self._job, self._mining, self._genetic, self.budget = job, mining, genetic, budget
        self._min_count = least_count(job, mining)
        derived = zlib.crc32(f"{job.stream!a} {job.start} {job.end}".encode())
        self._seed = derived if genetic.seed is None else genetic.seed
        self._names: list[str] = []
        self._state: Evolution | None = None
        self._begun, self._outcome, self._spent = False, PAUSED, 0
        self.names_suspects = not job.suspects and bool(job.before or _target_rate(job.baskets))
        """Whether the fittest are tried as causes, since the scan has named no itemsets. Either
        may be too long for the beam to reach."""

    def _begin(self) -> Evolution | None:
        baskets, before = self._job.baskets, self._job.before
        codes = rarest_first(baskets.names, np.bincount(baskets.codes), self._min_count)
        self._names = names_at(baskets.names, codes)
        if len(codes) < 2:
            return None
        past = before or replace(baskets.slice(0, 0), targets=None)
        # Room for more than a result holds, so that the search has a choice of the fittest.
        capacity = min(max(_MIN_ARCHIVE, 2 * self._mining.max_itemsets), self.budget) + len(codes)
        limits = self._min_count, min(capacity, 2 ** len(codes)), self.budget
        sides = new_side(baskets, codes), new_side(past, codes)
        return new_evolution(*sides, *limits, self._seed, self._genetic)

    def run(self, evaluations: int, cancelled: Callable[[], bool] = lambda: False) -> bool:
        """Go on until this many evaluations are spent in all. False if it was cancelled."""
        if not self._begun:
            self._state, self._begun = self._begin(), True
        while self._state and self._outcome == PAUSED and self._spent < evaluations:
            if cancelled():
                return False
            self._spent = min(self._spent + _EVALUATIONS_PER_CHECK, evaluations)
            self._outcome = breed(
                self._state, self._spent, self._genetic.generations or self.budget
            )
        return True

    def causes(self) -> list[Cause]:
        job, state, names = self._job, self._state, self._names
        suspects = list(job.suspects)
        if state and self.names_suspects:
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
