"""A time window that moves without a basket, and what the window keeps beside the items."""

import pickle
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from driftset import Miner
from driftset.batch import Batch
from tests.mining.test_exactness import assert_exact, basket, each_method, examples, miner_using

steps = st.tuples(
    st.sampled_from(["add"] * 4 + ["age", "rewind", "load"]), st.integers(0, 30), basket
)


@each_method
@examples
@given(st.lists(steps, max_size=30))
def test_any_mix_of_baskets_and_time(method, steps):
    miner = miner_using(method, window="10s", min_count=1)
    held, newest, revision = [], None, 0
    for step, time, items in steps:
        size = len(held)
        if step == "add":
            miner.add(items, time)
            newest = max(newest or 0, time)
            held = [(t, b) for t, b in [*held, (time, items)] if t > newest - 10]
        elif step == "age":
            miner.advance(time)
            held = [(t, b) for t, b in held if t > time - 10]
        elif step == "rewind":
            miner.rewind(1_000 * time)
            held = [(t, b) for t, b in held if t <= time]
            if newest and newest > time:
                newest = max((t for t, _ in held), default=None)
        else:
            miner = pickle.loads(pickle.dumps(miner))
        revision += 0 if step == "add" else size - len(held)
        assert_exact(miner, [b for _, b in held], 1)
        assert (miner.revision, miner.time and miner.time.timestamp()) == (revision, newest)


def test_a_count_window_does_not_age():
    miner = Miner(window=5)
    miner.add(["a"], 0)
    miner.advance(10**9)
    assert (len(miner), miner.revision) == (1, 0)


def test_targets_are_given_once_every_basket_has_one():
    miner = Miner(window=3)
    miner.add_many([["old"]] * 3)
    miner.add_batch(replace(Batch.of([["a"], ["b"]]), targets=np.array([True, False])))
    miner = pickle.loads(pickle.dumps(miner))
    assert miner.baskets().targets is None
    miner.add_batch(replace(Batch.of([["c"]]), targets=np.array([True])))
    assert miner.baskets().targets.tolist() == [True, False, True]
