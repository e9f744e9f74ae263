"""Baskets that are replaced and withdrawn, against a model that keeps the window in a list."""

import pickle
import random
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftset import Drift, Miner, Pipeline
from driftset.batch import Batch
from driftset.errors import InputError
from driftset.mining.diu.costs import Method
from driftset.mining.search import bulk
from driftset.mining.window.slots import extent
from driftset.settings.mining import MiningSettings
from driftset.streaming import codec
from tests.mining.test_exactness import assert_exact, basket, each_method, examples, miner_using
from tests.oracles import closed_by_intersection, count


@dataclass
class Entry:
    serial: int
    time: int
    id: object
    items: set | None


class Model:
    def __init__(self, capacity, span):
        self.capacity, self.span = capacity, span
        self.entries, self.position, self.revision, self.newest = [], 0, 0, 0

    def find(self, **wanted):
        return next((e for e in self.entries if wanted.items() <= vars(e).items()), None)

    def add(self, items, time, id):
        if id is not None and self.change(self.find(id=id), items):
            return
        if not self.span or time > self.newest - self.span or not self.position:
            self.position, self.newest = self.position + 1, max(self.newest, time)
            self.entries.append(Entry(self.position, time, id, set(items)))
            if len(self.entries) > self.capacity:
                self.entries.remove(min(self.entries, key=lambda e: e.time if self.span else 0))
            self.age(self.newest)

    def age(self, time):
        size = len(self.baskets)
        self.entries = [e for e in self.entries if not self.span or e.time > time - self.span]
        return size - len(self.baskets)

    def change(self, entry, items):
        items = None if items is None else set(items)
        if entry:
            self.revision += entry.items != items
            entry.items = items
        return entry is not None

    @property
    def baskets(self):
        return [entry.items for entry in self.entries if entry.items is not None]


KINDS = ["add", "add", "many", "many", "replace", "remove", "amend", "withdraw", "age", "load"]
rows = st.tuples(basket, st.integers(0, 25), st.none() | st.integers(1, 8))
steps = st.tuples(st.sampled_from(KINDS), st.lists(rows, min_size=1, max_size=5), st.booleans())


def apply(kind, rows, miner, model):
    baskets, times, ids = zip(*rows, strict=True)
    serials = np.array([model.position + 1 - time // 2 for time in times])
    if kind == "many":
        miner.add_many(baskets, times, ids)
    elif kind == "amend":
        pairs = zip(serials, baskets, strict=True)
        expected = [model.change(model.find(serial=s), items) for s, items in pairs]
        assert miner.amend(serials, Batch.of(baskets)).tolist() == expected
    elif kind == "withdraw":
        expected = [model.change(model.find(serial=s), None) for s in serials]
        assert miner.withdraw(serials).tolist() == expected
    for items, time, id in rows:
        entry = None if id is None else model.find(id=id)
        if kind == "add":
            miner.add(items, time, id=id)
        if kind in ("add", "many"):
            model.add(items, time, id)
        elif kind == "replace":
            assert miner.replace(id, items) == model.change(entry, items)
        elif kind == "remove":
            assert miner.remove(id) == model.change(entry, None)
            if entry:
                entry.id = None
        elif kind == "age":
            miner.advance(time)
            model.revision += model.age(time)


@each_method
@examples
@given(st.lists(steps, max_size=14), st.integers(1, 12), st.sampled_from([0, 12]), st.booleans())
def test_any_mix_of_changes(method, steps, capacity, span, by_share):
    window = (
        {"window": f"{span}s", "max_window_baskets": capacity} if span else {"window": capacity}
    )
    miner = miner_using(method, **window, **{"min_support": 0.25} if by_share else {"min_count": 1})
    model = Model(capacity, span)
    for kind, rows, ask in [*steps, ("ask", [([], 0, None)], True)]:
        if kind == "load":
            miner = Miner.load(codec.decode(codec.encode(miner.dump())), miner.settings)
            miner._maintainer.planner.always = method
        apply(kind, rows, miner, model)
        if ask:
            assert_exact(miner, model.baskets, max(1, by_share * ceil(len(model.baskets) / 4)))
            assert (miner.position, miner.revision) == (model.position, model.revision)
            assert list(map(set, miner.baskets())) == model.baskets
            assert miner.count(rows[0][0]) == count(model.baskets, rows[0][0])
            serials = np.arange(model.position + 2)[::-1]
            entries = [model.find(serial=serial) for serial in serials]
            assert miner.holds(serials).tolist() == list(map(bool, entries))
            versions = [(entry and entry.items) or set() for entry in entries]
            assert list(map(set, miner.read(serials))) == versions


@each_method
def test_a_long_run_with_names_and_ids_that_turn_over(method):
    chance, model = random.Random(0), Model(150, 0)
    miner = miner_using(method, window=150, min_count=3)
    for step in range(60):
        ids = [60 * step + chance.randrange(-200, 60) for _ in range(chance.choice([1, 3, 150]))]
        baskets = [
            [chance.choice("abc"), id % 7, " ", *(f"{step}.{id}.{n}" for n in "xy")] for id in ids
        ]
        miner.add_many(baskets, ids=ids)
        for items, id in zip(baskets, ids, strict=True):
            model.add(set(map(str, items)) - {" "}, 0, id)
        assert_exact(miner, model.baskets, 3, closed_by_intersection)
    assert list(map(set, miner.baskets())) == model.baskets


def test_an_amendment_does_not_mine_the_window_again(monkeypatch):
    chance = random.Random(1)
    baskets = {n: chance.sample("abcdefghij", 3) for n in range(2_000)}
    miner = Miner(window=2_000, min_count=20)
    miner.add_many(baskets.values(), ids=baskets.keys())
    miner.itemsets()
    monkeypatch.delattr(bulk, "mine")
    for id in range(0, 200, 2):
        baskets[id] = chance.sample("abcdefghij", 4)
        del baskets[id + 1]
        assert miner.replace(id, baskets[id])
        assert miner.remove(id + 1)
        counts = miner.itemsets().counts
    assert counts == closed_by_intersection(baskets.values(), 20)


def test_endless_amendments_and_ids_take_bounded_memory():
    miner = Miner(window=100)
    for step in range(300):
        miner.add_many([["a"]] * 100, ids=range(100 * step, 100 * step + 100))
    for step in range(300):
        miner.amend(np.arange(29_901, 30_001), Batch.of([[f"{step}.{n}"] for n in range(100)]))
    assert (miner.revision, len(miner)) == (30_000, 100)
    assert (
        max(len(miner._serials), len(miner.vocabulary.names), extent(miner._window).slots) < 5_000
    )


def test_targets_and_times_stay_unless_a_version_brings_its_own_target():
    miner = Miner(window="1h")
    miner.add_many([["a"], ["b"], ["c"]], [5, 3, 4], targets=[True, False, True])
    miner.amend(np.array([1]), Batch.of([["x"]], [99]))
    miner.amend(np.array([2]), replace(Batch.of([["b"]]), targets=np.array([True])))
    miner.withdraw(np.array([3]))
    miner = pickle.loads(pickle.dumps(miner))
    window, read = miner.baskets(), miner.read(np.array([9, 2]))
    assert (list(window), window.times.tolist()) == ([("x",), ("b",)], [5_000, 3_000])
    assert (window.targets.tolist(), miner.revision, miner.has_targets) == ([True, True], 3, True)
    assert (list(read), read.targets.tolist()) == ([(), ("b",)], [False, True])


def test_serials_outlast_a_change_of_window():
    miner = Miner(window="10s")
    miner.add_many([["a"], ["b"], ["c"], ["d"]], [20, 12, 19, 23], ids=["a", "b", "c", "d"])
    miner = Miner.load(miner.dump(), MiningSettings(window="4s"))
    assert miner.holds(np.arange(1, 5)).tolist() == [True, False, False, True]
    miner = Miner.load(miner.dump(), MiningSettings(window=1))
    assert [miner.replace(id, ["x"]) for id in "abcd"] == [False, False, False, True]


@pytest.mark.parametrize("window", [500, "500s"])
def test_the_detector_sees_first_versions_only(window):
    baskets = [["a", "b"]] * 1_000 + [["c", "d"]] * 1_000
    plain, amended, results = Pipeline(window=window), Pipeline(window=window), []
    for start in range(0, 2_000, 100):
        results += amended.add(baskets[start : start + 100], range(start, start + 100))
        amended.amend(np.arange(start + 1, start + 51), Batch.of([[start]] * 50))
        amended.withdraw(np.arange(start + 51, start + 61))
    expected = list(plain.add(baskets, range(2_000)))
    assert [r for r in results if isinstance(r, Drift)] == [expected[1]]
    assert [r.start for r in results[2:]] == [r.start for r in expected[2:]]
    assert (amended.snapshot().baskets, amended.position) == (450, 2_000)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda miner: miner.replace(1, "milk"),
        lambda miner: miner.replace(1, range(10_001)),
        lambda miner: miner.add(["b"], id=["a", "list"]),
        lambda miner: miner.add_many([["b"]], ids=[1, 2]),
        lambda miner: miner.add_many([["b"], ["c"]], ids=[1]),
        lambda miner: miner.amend(np.array([1, 1]), Batch.of([["b"]])),
    ],
)
def test_a_mistake_changes_nothing(mistake):
    miner = miner_using(Method.SLIDE, min_count=1)
    miner.add(["a"], id=1)
    with pytest.raises(InputError):
        mistake(miner)
    assert (miner.itemsets().counts, miner.revision) == ({("a",): 1}, 0)
