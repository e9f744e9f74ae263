"""Hostile but legal streams, small enough for every run, against the core that the worker uses."""

import numpy as np
import pytest

from driftset import Pipeline
from driftset.mining.diu.costs import Method
from driftset.mining.search import bulk
from driftset.pipeline import TREES
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from tests.hostile import streams
from tests.hostile.oracle import assert_exact

MOST = 3_000


@pytest.mark.parametrize("kind", streams.KINDS)
def test_snapshots_are_exact_and_a_function_of_the_window(kind):
    baskets = kind(np.random.default_rng(1), 0.4)
    whole, stepwise = Pipeline(max_itemsets=MOST), Pipeline(max_itemsets=MOST)
    whole.add(baskets)
    for part in (baskets[:-8], baskets[-8:-1], baskets[-1:]):
        stepwise.add(part)
        last = stepwise.snapshot()
    assert whole.snapshot() == last
    assert_exact(last, baskets, MOST)


@pytest.mark.parametrize("kind", [streams.dense, streams.near_identical])
def test_skewed_clocks(kind):
    chance = np.random.default_rng(2)
    baskets = kind(chance, 0.2)
    times, strays = streams.skewed_clock(chance, len(baskets), 3_600)
    window, timely = streams.fate_of(baskets, times, strays, 3_600)
    pipeline = Pipeline(window="1h", max_itemsets=MOST)
    pipeline.add(baskets, times)
    assert_exact(pipeline.snapshot(), window, MOST)
    books = pipeline.position, pipeline.strays, pipeline.late
    assert books == (timely, strays.sum(), (~strays).sum() - timely)


def test_wide_baskets_that_look_cheap_beside_ordinary_ones_are_not_slid_to_the_end(monkeypatch):
    chance = np.random.default_rng(8)
    ordinary, core = streams.shop(chance, 10_000), [f"core{n}" for n in range(500)]
    wide = [core + [f"i{n}" for n in range(8) if chance.random() < 0.7] for _ in range(60)]
    pipeline = Pipeline(max_itemsets=MOST, min_count=100)
    pipeline.add(ordinary + wide * 4)
    pipeline.snapshot()
    pipeline.miner._maintainer.planner.always = Method.SLIDE
    searches = []
    monkeypatch.setattr(bulk, "mine", lambda *given, mine=bulk.mine: searches.append(mine(*given)))
    pipeline.add(wide[:1])
    assert (pipeline.snapshot().limited, searches) == (False, [])
    pipeline.add(wide)
    assert_exact(pipeline.snapshot(), (ordinary + wide * 4 + wide[:1] + wide)[-10_000:], MOST)
    assert searches


def test_very_many_streams_share_a_budget_for_their_trees(monkeypatch):
    monkeypatch.setattr(TREES, "most_bytes", 2_000_000)
    chance = np.random.default_rng(3)
    pairs = [(Pipeline(max_itemsets=MOST), streams.dense(chance, 1)) for _ in range(20)]
    for part in (slice(0, 49), slice(49, 50)):
        for pipeline, baskets in pairs:
            pipeline.add(baskets[part])
            pipeline.snapshot()
    sizes = [pipeline.miner.tree_bytes for pipeline, _ in pairs]
    assert sum(sizes) <= 2_000_000
    assert (sizes[0], sizes[-2] > 0) == (0, True)
    assert_exact(pairs[0][0].snapshot(), pairs[0][1], MOST)


def test_loading_replaying_and_dumping_mine_nothing(monkeypatch):
    chance = np.random.default_rng(4)
    first, logged = streams.shop(chance, 100), streams.wide(chance, 1)
    pipeline = Pipeline()
    pipeline.add(first)
    pipeline.snapshot()
    state = pipeline.dump()
    assert state["miner"]["tree"]
    with monkeypatch.context() as patch:
        patch.delattr(bulk, "mine")
        patch.delattr(type(pipeline.miner._maintainer), "_update")
        pipeline = Pipeline.load(state, MiningSettings(), DriftSettings())
        assert pipeline.snapshot().position == 100  # from the stored tree
        pipeline = Pipeline.load(state, MiningSettings(), DriftSettings())
        pipeline.add(logged)
        pipeline = Pipeline.load(pipeline.dump(), MiningSettings(max_itemsets=99), DriftSettings())
    assert_exact(pipeline.snapshot(), first + logged, 99)
