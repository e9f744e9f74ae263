"""The tree against the oracles, under each method of keeping it and under the planner's choice."""

import random
from fractions import Fraction
from itertools import chain
from math import ceil
from unittest.mock import patch

import numba
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset import Miner
from driftset.mining.diu import rebuild
from driftset.mining.diu.costs import Method
from tests.oracles import closed_by_brute_force, closed_by_intersection, count, within_limit

INTERPRETED = numba.config.DISABLE_JIT
examples = settings(max_examples=30 if INTERPRETED else 150)
each_method = pytest.mark.parametrize("method", [*Method, None])

basket = st.lists(st.sampled_from("abcdef"), max_size=7)
baskets = st.lists(basket, min_size=1, max_size=25)
batches = st.lists(st.lists(basket, max_size=6), min_size=1, max_size=12)


def miner_using(method, **options):
    miner = Miner(**options)
    miner._maintainer.planner.always = method
    return miner


def assert_exact(miner, window, threshold, oracle=closed_by_brute_force):
    expected, min_count = within_limit(oracle(window), threshold, miner.settings.max_itemsets)
    assert miner.itemset_count == len(expected)
    itemsets = miner.itemsets()
    assert list(itemsets.counts.items()) == sorted(expected.items(), key=lambda e: (-e[1], e[0]))
    assert (itemsets.baskets, itemsets.min_count) == (len(window), min_count)
    assert itemsets.limited == (min_count > threshold)


@each_method
@examples
@given(baskets, st.integers(1, 10), st.integers(1, 4), st.sampled_from([1, 3, 9, 100]))
def test_after_every_add_and_evict(method, stream, window, floor, most):
    miner = miner_using(method, window=window, min_count=floor, max_itemsets=most)
    for position, basket in enumerate(stream, 1):
        miner.add(basket)
        assert_exact(miner, stream[:position][-window:], floor)


@each_method
@examples
@given(
    batches, st.integers(1, 30), st.sampled_from(["0.01", "0.2", "0.5", "1"]), st.integers(1, 40)
)
def test_in_batches_as_the_threshold_rises(method, batches, window, support, most):
    miner = miner_using(method, window=window, min_support=support, max_itemsets=most)
    stream = []
    for batch in batches:
        miner.add_many(batch)
        stream += batch
        held = stream[-window:]
        assert_exact(miner, held, max(1, ceil(Fraction(support) * len(held))))


@each_method
@examples
@given(
    st.lists(st.tuples(basket, st.integers(-12, 6), st.booleans()), min_size=1, max_size=40),
    st.integers(1, 12),
    st.sampled_from([2, 5, 100]),
    st.sampled_from(["0.1", "0.4"]),
)
def test_time_window_out_of_order(method, arrivals, length, most, support):
    miner = miner_using(method, window=f"{length}s", max_window_baskets=most, min_support=support)
    held, newest, position = [], 1_000, 0
    for basket, shift, ask in arrivals:
        time = newest + shift if held else newest
        miner.add(basket, time)
        if time > newest - length:
            newest, position = max(newest, time), position + 1
            held = sorted([*held, (time, position, basket)])[-most:]
            held = [entry for entry in held if entry[0] > newest - length]
        assert miner.position == position
        if ask:
            assert_exact(miner, [entry[2] for entry in held], ceil(Fraction(support) * len(held)))
            assert miner.time.timestamp() == newest


@each_method
@examples
@given(batches, st.integers(1, 20), st.integers(1, 12), st.integers(1, 30), st.integers(0, 2))
def test_the_items_are_bounded_too(method, batches, window, most, most_items, rises):
    miner, stream = miner_using(method, window=window, min_count=1, max_itemsets=most), []
    vars(miner.settings)["max_items"] = most_items
    for batch in batches:
        miner.add_many(batch)
        stream += batch
        expected, floor = within_limit(closed_by_brute_force(stream[-window:]), 1, most)
        while sum(map(len, expected)) > most_items:
            expected, floor = within_limit(expected, floor + 1, most)
        with patch.multiple(rebuild, _FIRST_RISES=rises, _LATER_RISES=rises):
            itemsets = miner.itemsets()
        assert (itemsets.counts, itemsets.min_count) == (expected, floor)


@each_method
@examples
@given(baskets, st.integers(1, 5), st.integers(1, 5), st.integers(1, 20), basket)
def test_any_threshold_and_any_count(method, stream, floor, asked, most, items):
    miner = miner_using(method, window=12, min_count=floor, max_itemsets=most)
    for position, basket in enumerate(stream, 1):
        miner.add(basket)
        window = stream[:position][-12:]
        itemsets = miner.itemsets(min_count=asked)
        expected = within_limit(closed_by_brute_force(window), asked, most)
        assert (itemsets.counts, itemsets.min_count) == expected
        assert miner.count(items) == count(window, items)


@each_method
@pytest.mark.parametrize("floor", [1, 2, 6])
def test_sparse_window_of_many_words_with_names_that_turn_over(method, floor):
    chance = random.Random(floor)
    miner = miner_using(method, window=300, min_count=floor)
    stream = []
    for step in range(8 if INTERPRETED else 60):
        for _ in range(chance.choice([1, 1, 40, 200])):
            common = [f"c{int(40 * chance.random() ** 3) + step // 10}" for _ in range(4)]
            passing = [f"p{len(stream) // 2 + chance.randrange(9)}" for _ in range(3)]
            stream.append([*common, *passing, f"once{len(stream)}"][: chance.randrange(12)])
            miner.add(stream[-1])
        assert_exact(miner, stream[-300:], floor, closed_by_intersection)
    assert INTERPRETED or len(miner.vocabulary.names) < len({i for b in stream for i in b})


@each_method
@pytest.mark.parametrize(("floor", "most"), [(1, 100_000), (40, 100_000), (1, 60)])
def test_wide_window_with_many_items_that_come_together(method, floor, most):
    chance = random.Random(floor + most)
    bundles = [[f"{bundle}.{n}" for n in range(bundle % 5 + 1)] for bundle in range(14)]
    kinds = [list(chain(*chance.sample(bundles, chance.randrange(1, 12)))) for _ in range(11)]
    miner = miner_using(method, window=4_400, min_count=floor, max_itemsets=most)
    stream = []
    for size in [4_396, 1, 5, 1, 3]:
        arrivals = chance.choices(kinds, [0.55**n for n in range(11)], k=size)
        miner.add_many(arrivals)
        stream += arrivals
        assert_exact(miner, stream[-4_400:], floor, closed_by_intersection)


@pytest.mark.parametrize("floor", [1, 3])
def test_long_baskets_that_repeat_among_short_ones(floor):
    chance = random.Random(floor)
    stream = [[str(chance.randrange(900)) for _ in range(2)] for _ in range(1_200)]
    for copies in (1, 3, 4):
        stream += [[str(chance.randrange(1_500)) for _ in range(60)]] * copies
    chance.shuffle(stream)
    miner = Miner(min_count=floor)
    miner.add_many(stream)
    assert_exact(miner, stream, floor, closed_by_intersection)


def test_itemsets_that_begin_alike_for_long_stand_in_order():
    common = [f"a{n:02}" for n in range(70)]
    stream = [[*common[:length], last] for length in (70, 69, 30) for last in "zxy"]
    miner = Miner(min_count=1)
    miner.add_many(stream)
    assert_exact(miner, stream, 1, closed_by_intersection)


@examples
@given(baskets)
def test_the_two_oracles_agree(stream):
    assert closed_by_intersection(stream, 2) == closed_by_brute_force(stream, 2)
