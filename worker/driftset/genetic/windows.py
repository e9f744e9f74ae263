"""The search of baskets that a user gives: `driftset evolve`, and `evolve` in Python."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from driftset.batch import Batch
from driftset.errors import InputError
from driftset.genetic.job import Job
from driftset.genetic.search import Search
from driftset.mining.miner import Miner
from driftset.results.messages import Mining
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MAX_WINDOW_BASKETS, MiningSettings

Baskets = Iterable[Iterable[object]]

_ASKING_FOR_ALL = {"min_support", "min_count", "max_itemsets", "evaluations"}


def evolve(
    baskets: Baskets,
    before: Baskets | None = None,
    *,
    targets: Iterable[bool] | None = None,
    targets_before: Iterable[bool] | None = None,
    **options: Any,
) -> Mining:
    """Search all of the baskets; with `before`, for the causes of the change since those.

    `targets` says of each basket whether it is one to explain, such as a failed request.
    The keywords are the options: `min_support`, `min_confidence`, `rules`, `seed` and so on. With
    a `window`, only that many of the last baskets are searched.

    >>> found = evolve([["a", "b"], ["a", "b", "c"], ["c"]], min_support=0.5)
    >>> [(itemset.items, itemset.count) for itemset in found.itemsets]
    [(('a', 'b'), 2)]
    """
    if (targets_before is not None) != (targets is not None and before is not None):
        raise InputError("to compare rates, give before, targets and targets_before together")
    genetic = GeneticSettings.among(options)
    mining = MiningSettings(**{"window": MAX_WINDOW_BASKETS} | GeneticSettings.others_in(options))
    earlier = None if before is None else _window(before, targets_before, mining)
    return search_window("all", _window(baskets, targets, mining), earlier, genetic)


def _window(baskets: Baskets, targets: Iterable[bool] | None, mining: MiningSettings) -> Miner:
    miner = Miner(mining)
    if isinstance(baskets, Batch) and targets is None:
        miner.add_batch(baskets)
    else:
        miner.add_many(baskets, targets=targets)
    return miner


def search_window(
    stream: str, miner: Miner, before: Miner | None, genetic: GeneticSettings
) -> Mining:
    """Search the baskets that a miner holds, beside those that another one does."""
    start, earlier = miner.position - len(miner), before.baskets() if before else None
    job = Job(stream, 1, "filled", None, start, miner.baskets(), earlier)
    search = Search(job, miner.settings, genetic, genetic.evaluations)
    search.run(genetic.evaluations)
    given = miner.settings.model_fields_set | genetic.model_fields_set
    return replace(search.result(brief=not given & _ASKING_FOR_ALL), causes=search.causes())
