"""The kernels in parts. Running a part's small example loads its kernels, or compiles them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from functools import partial

import numpy as np

from driftset.baskets.records.regular import RegularRecords
from driftset.batch import Batch
from driftset.causes import find_causes
from driftset.drift.monitor import Monitor
from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.mining.diu.costs import Method
from driftset.mining.miner import Miner
from driftset.mining.rules import derive_rules
from driftset.pipeline import Pipeline
from driftset.results.itemsets import Itemsets
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.views import View

_BASKETS = [["a", "b", str(n % 7)] if n < 2_400 else ["c", "d=1"] for n in range(2_800)]
"""They change once. Only a field, such as `d`, sets off the search for a cause's sender."""


def _mine(method: Method) -> None:
    miner = Miner(window="1h", min_support=1)  # its threshold rises
    miner._maintainer.planner.always = method
    for _ in range(3):
        miner.add_batch(Batch.of(_BASKETS[:2], times=[0, 0]))
        miner.itemsets()


def _store() -> None:
    mining, drift = MiningSettings(), DriftSettings(detector="off")
    pipeline = Pipeline(mining, drift)
    pipeline.add(Batch.of(_BASKETS[:2]))
    Pipeline.load(pipeline.dump(), mining, drift)


def _detect(drift: DriftSettings, baskets: Batch) -> None:
    """Without a miner, whose kernels another process compiles meanwhile."""
    mining = MiningSettings(window=2_000)
    monitor = Monitor(mining, drift, stream="all", epoch=1)
    monitor.add(baskets, np.zeros(len(baskets), np.int64))
    monitor.restore(monitor.dump())


def _scan() -> None:
    """Without a target, and with one whose rate rises in two steps."""
    _detect(DriftSettings(), Batch.of(_BASKETS))
    rows = np.arange(2_400)
    _detect(DriftSettings(), replace(Batch.of(_BASKETS[:2_400]), targets=rows % 3 < rows // 800))


def _edit() -> None:
    miner = Miner(window="1h")
    miner.add_many(_BASKETS[:20])
    miner.amend(np.array([1]), Batch.of([["e"]]))
    miner.withdraw(np.array([2]))
    miner.count(["a"])
    miner.age(0)
    miner.rewind(0)


def _evolve() -> None:
    job = Job("all", 1, "settled", None, 0, Batch.of(_BASKETS[:2]), None)
    run_job(job, MiningSettings(rules=True), GeneticSettings())


def _relate() -> None:
    miner = Miner()
    miner.add(["a", "b"])
    miner.recommend(["a"])
    miner.companions().fingerprints()


# In the order in which they are compiled. The longest come first.
PARTS: dict[str, Callable[[], object]] = {
    "scan": _scan,
    "rebuild": lambda: Miner().itemsets(),
    "window": _store,
    "input": lambda: RegularRecords(["", "a"]).scan([b"[1]"], np.array([3])),
    "rules": partial(derive_rules, Itemsets({("a", "b"): 1}, 1, 1), Decimal(1), 1),
    "genetic": _evolve,
    "causes": lambda: find_causes(Batch.of(_BASKETS[-50:]), Batch.of(_BASKETS[:500])),
    "slide": partial(_mine, Method.SLIDE),
    "count": partial(_mine, Method.COUNT),
    "edits": _edit,
    "related": _relate,
    "items": lambda: _detect(DriftSettings(detector="items"), Batch.of(_BASKETS)),
}


def compile_kernels(parts: Iterable[str] = PARTS) -> None:
    """In this process."""
    for part in parts:
        PARTS[part]()


def parts_for(views: Iterable[View], related: int | None) -> list[str]:
    """What it takes to get from baskets to a first snapshot."""
    needed = {"rebuild", "window"}
    for view in views:
        uses = {
            view.drift.detector: True,
            "related": related,
            "rules": view.mining.rules,
            "causes": view.input.target,
            "edits": view.timed or view.input.id,
        }
        needed.update(filter(uses.get, uses))
    return [part for part in PARTS if part in needed]
