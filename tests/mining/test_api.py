"""The Python API, called as people call it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import count, islice

import numba
import numpy as np
import pandas as pd
import pytest

from driftset import Drift, Miner, Pipeline
from driftset.batch import Batch
from driftset.errors import InputError
from driftset.mining.budget import TreeBudget
from driftset.mining.diu.costs import Method
from tests.oracles import closed_by_intersection


def by_miner(*arguments):
    miner = Miner()
    miner.add_many(*arguments)
    return miner.baskets()


def by_pipeline(*arguments):
    pipeline = Pipeline()
    pipeline.add(*arguments)
    return pipeline.miner.baskets()


each_way = pytest.mark.parametrize("take", [by_miner, by_pipeline, Batch.of])
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
ONE_HOT = pd.DataFrame({"tea": [True, True, False], "jam": [True, False, False]})


@each_way
@pytest.mark.parametrize(
    "times",
    [[NOON], [NOON.timestamp()], np.array([int(NOON.timestamp())]), pd.Series([NOON]), iter],
    ids=["datetimes", "seconds", "array", "series", "iterator"],
)
def test_times(take, times):
    times = iter([NOON]) if times is iter else times
    assert take([["a"]], times).times.tolist() == [NOON.timestamp() * 1_000]


@each_way
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([["bread milk"]], "a basket must be a collection"),
        ([[{"items": ["a"]}]], "a basket must be a collection"),
        ([7], "baskets must be a collection"),
        ([[["a"]], [pd.NaT]], "not NaT"),
        ([[["a"]], np.array(["NaT"], "datetime64[s]")], "NaT"),
        ([[[pd.NaT]]], "an item must be"),
        ([[["a"]], [1, 2]], "more times than baskets"),
        ([[["a"]] * 4_096, range(4_097)], "more times than baskets"),
        ([[], [1]], "more times than baskets"),
        ([[["a"], ["b"]], [1]], "fewer times than baskets"),
        ([[["a"]], NOON], "times must be a collection"),
        ([ONE_HOT.values], "one-hot data frame itself"),
        ([ONE_HOT.values.astype(float)], "one-hot data frame itself"),
        ([ONE_HOT.assign(order=[7, 8, 9])], "but for its column 'order'"),
    ],
)
def test_mistakes_are_named(take, arguments, reason):
    with pytest.raises(InputError, match=reason):
        take(*arguments)


@each_way
@pytest.mark.parametrize(
    "frame",
    [
        ONE_HOT,
        ONE_HOT.astype(int),
        ONE_HOT.astype(pd.SparseDtype(bool, False)),
        ONE_HOT.astype("boolean").where(ONE_HOT),
        ONE_HOT.astype(float).where(ONE_HOT),
        pd.DataFrame([["tea", "jam"], ["tea", np.nan], [np.nan, np.nan]]),
        pd.DataFrame([["tea", "jam"], ["tea", None], [None] * 2], dtype="string").assign(
            spare=np.nan
        ),
        pd.Series([["tea", "jam"], ["tea"], []]),
    ],
)
def test_data_frames(take, frame):
    assert list(take(frame)) == [("tea", "jam"), ("tea",), ()]


def test_a_padded_frame_of_numbers():
    assert list(Batch.of(pd.DataFrame([[11, 1], [12, np.nan]]))) == [("11", "1"), ("12",)]


def test_a_pipeline_takes_plain_baskets_at_once():
    pipeline = Pipeline(window=1_000)
    results = pipeline.add([["a", "b"]] * 1_000 + [["c", "d"]] * 1_000)
    assert pipeline.position == 2_000
    assert [r.change_position for r in results if isinstance(r, Drift)] == [1_000]


def test_a_pipelines_baskets_have_the_present_as_their_time():
    pipeline = Pipeline(window="1h")
    pipeline.add([["a"]])
    assert abs((datetime.now(UTC) - pipeline.miner.time).total_seconds()) < 600


@pytest.mark.parametrize("kind", [Miner, Pipeline])
def test_threads_take_turns(kind):
    shared = kind(window=300, min_count=20)
    miner = shared if kind is Miner else shared.miner

    steps = 20 if numba.config.DISABLE_JIT else 150  # plain Python is slow enough to interleave

    def work(thread):
        for step in range(steps):
            baskets = [[f"{thread}.{step}.{n}", "ab"[n % 2], n % 3] for n in range(20)]
            shared.add_many(baskets) if kind is Miner else shared.add(baskets)
            assert miner.itemset_count <= 11
            assert max(miner.itemsets().counts.values(), default=0) <= 150

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert miner.position == 80 * steps
    assert miner.itemsets().counts == closed_by_intersection(list(miner.baskets()), 20)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="it takes many baskets")
def test_a_thread_that_writes_to_a_pipelines_miner_leaves_the_detectors_baskets_right():
    pipeline, baskets = Pipeline(window=200), [("a", f"id {n}") for n in range(30_000)]

    def add_and_check():
        for start in range(0, len(baskets), 100):
            pipeline.add(baskets[start : start + 100])
            history = pipeline.dump()["monitor"]["history"]
            assert list(Batch.load(history["baskets"])) == baskets[history["start"] : start + 100]

    with ThreadPoolExecutor() as pool:
        checked, others = pool.submit(add_and_check), count()
        while not checked.done():
            pipeline.miner.add_many([list(islice(others, 300))])
        checked.result()


def test_the_budget_does_not_wait_for_the_tree_of_a_miner_that_is_in_use():
    budget, busy, other = TreeBudget(1), Miner(min_count=1), Miner(min_count=1)
    for miner in (busy, other):
        miner.add(["a"])
        miner.itemsets()
    budget.charge(busy)
    with ThreadPoolExecutor() as pool, busy._lock:
        pool.submit(budget.charge, other).result(timeout=10)
    assert busy.tree_bytes
    budget.charge(other)
    assert not busy.tree_bytes


def test_names_that_print_alike_are_one_item_in_a_stored_window_too():
    pipeline = Pipeline(min_count=1)
    pipeline.add([["1", "3"], ["1", "2"], ["2", "4"]])
    pipeline.snapshot()
    state, miner = pipeline.dump(), pipeline.miner
    stored = {"1": "cafe\u0301", "2": "caf\xe9", "3": "green\xa0tea", "4": "green tea"}
    for batch in (state["miner"]["window"], state["miner"]["tree"]["itemsets"]):
        batch["names"] = [stored[name] for name in batch["names"]]
    miner = Miner.load(state["miner"], miner.settings)
    assert miner.itemsets().counts == {("caf\xe9",): 3, ("caf\xe9", "green tea"): 2}
    assert miner.count(["cafe\u0301", "green\u202ftea"]) == 2


@pytest.mark.parametrize("support", ["2%", "10%", "37%"])
def test_a_question_after_each_basket_follows_the_threshold_while_the_window_fills(support):
    miner = Miner(window=120, min_support=support)
    miner._maintainer.planner.always = Method.SLIDE
    baskets = [[f"{divisor}:{n * n % divisor}" for divisor in (2, 3, 5, 7)] for n in range(150)]
    for end, basket in enumerate(baskets, 1):
        miner.add(basket)
        window = baskets[max(0, end - 120) : end]
        expected = closed_by_intersection(window, miner.settings.threshold(len(window)))
        assert miner.itemset_count == len(expected)
