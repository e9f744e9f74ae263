"""A genetic search from end to end: a job in, a mining result out."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from math import floor
from typing import Any

from driftset.batch import Batch
from driftset.bitsets.batch_index import index_batch, rarest_first
from driftset.genetic.evolution import CONVERGED, GENERATIONS, PAUSED, breed, new_evolution
from driftset.genetic.fitness import COVERS
from driftset.genetic.job import Job
from driftset.genetic.report import Report
from driftset.mining.miner import Miner
from driftset.results.messages import Mining
from driftset.results.rules import Rules
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MAX_WINDOW_BASKETS, MiningSettings

_EVALUATIONS_PER_CHECK = 20_000
_MIN_ARCHIVE = 250_000
_NO_BASKETS = Batch.of([])


def evolve(
    baskets: Iterable[Iterable[object]],
    before: Iterable[Iterable[object]] | None = None,
    **options: Any,
) -> Mining:
    """Search all of the baskets; with `before`, for the itemsets that changed most since those.

    The keywords are the options: `min_support`, `min_confidence`, `rules`, `seed` and so on. With
    a `window`, only that many of the last baskets are searched.

    >>> found = evolve([["a", "b"], ["a", "b", "c"], ["c"]], min_support=0.5)
    >>> [(itemset.items, itemset.count) for itemset in found.itemsets]
    [(('a', 'b'), 2)]
    """
    genetic = GeneticSettings.among(options)
    mining = MiningSettings(**{"window": MAX_WINDOW_BASKETS} | GeneticSettings.others_in(options))
    after, earlier = Miner(mining), Miner(mining)
    after.add_many(baskets)
    earlier.add_many(() if before is None else before)
    return search_window("all", after, earlier, genetic)


def search_window(
    stream: str, miner: Miner, before: Miner | None, genetic: GeneticSettings
) -> Mining:
    """Search the baskets that a miner holds, beside those that another one does."""
    start = miner.position - len(miner)
    job = Job(
        stream, 1, "filled", None, start, miner.baskets(), before.baskets() if before else None
    )
    result = _search(job, miner.settings, genetic, lambda: False)
    assert result is not None  # nothing cancels it
    return result


def run_job(
    job: Job,
    mining: MiningSettings,
    genetic: GeneticSettings,
    cancelled: Callable[[], bool] = lambda: False,
) -> Mining | None:
    """The same job always gives the same result. None if it was cancelled."""
    return _search(job.bounded(), mining, genetic, cancelled)


def _search(
    job: Job, mining: MiningSettings, genetic: GeneticSettings, cancelled: Callable[[], bool]
) -> Mining | None:
    min_count = least_count(job, mining)
    seed = genetic.seed
    if seed is None:
        seed = zlib.crc32(f"{job.stream!a} {job.start} {job.end}".encode())
    result = Mining(
        job.stream,
        job.trigger,
        job.drift_id,
        job.start,
        job.end,
        min_count,
        generations=0,
        stopped="converged",
        seed=seed,
        itemsets=[],
        epoch=job.epoch,
    )
    names = rarest_first(job.baskets, min_count)
    if len(names) < 2:
        return result

    searched = index_batch(job.baskets, names, COVERS)
    before = index_batch(job.before or _NO_BASKETS, names, COVERS)
    budget = _budget(job, genetic)
    # Room for more than a result holds, so that the search has a choice of the most changed.
    capacity = min(max(_MIN_ARCHIVE, 2 * mining.max_itemsets), budget) + len(names)
    capacity = min(capacity, 2 ** len(names))
    state = new_evolution(searched, before, min_count, capacity, budget, seed, genetic)
    outcome, spent = PAUSED, 0
    while outcome == PAUSED:
        if cancelled():
            return None
        spent += _EVALUATIONS_PER_CHECK
        outcome = breed(state, spent, genetic.generations or budget)

    report = Report(state, names, mining)
    return replace(
        result,
        generations=int(state.counters[GENERATIONS]),
        stopped="converged" if outcome == CONVERGED and not report.cut else "budget",
        itemsets=report.itemsets(),
        rules=report.rules() if mining.rules else Rules(),
    )


def _budget(job: Job, genetic: GeneticSettings) -> int:
    """A search at a drift is kept short: its few baskets hold a great many chance itemsets."""
    if job.trigger == "drift" and "evaluations" not in genetic.model_fields_set:
        return min(genetic.evaluations, 10_000 + 20 * len(job.baskets))
    return genetic.evaluations


def least_count(job: Job, mining: MiningSettings) -> int:
    """The first count above the paper's n x support x confidence, and at least 2."""
    baskets = len(job.baskets)
    frequent = Fraction(mining.min_count or 0)
    if job.trigger == "drift" and isinstance(mining.window, int):
        # The count was meant for a whole window, of which a change has filled only a part.
        frequent *= Fraction(min(baskets, mining.window), mining.window)
    frequent = max(frequent, baskets * mining.bounds[0])
    return max(2, floor(frequent * Fraction(mining.min_confidence)) + 1)


def compile_kernels() -> None:
    """Run a small job through every kernel, so that a worker never compiles under load."""
    baskets = Batch.of([["a", "b"], ["a", "b"]])
    job = Job("all", 1, "settled", None, 0, baskets, baskets)
    run_job(job, MiningSettings(rules=True), GeneticSettings())
