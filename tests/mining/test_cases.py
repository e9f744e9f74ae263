"""Small inputs with known answers. `ab` is a basket of the items a and b."""

import pickle
from datetime import UTC, datetime
from itertools import permutations

import numba
import numpy as np
import pytest

from driftset import Miner
from driftset.errors import InputError, SettingsError


def mined(baskets, **options):
    miner = Miner(**options)
    miner.add_many(map(list, baskets))
    return miner


def spelled(miner):
    return {"".join(itemset.items): itemset.count for itemset in miner.itemsets()}


def test_the_cfi_stream_papers_example():
    miner = mined(["cd", "ab", "abc", "abc"], min_count=1)
    assert spelled(miner) == {"c": 3, "ab": 3, "cd": 1, "abc": 2}


def test_the_genetic_papers_example_has_nine_frequent_itemsets():
    miner = mined(["246", "2415", "6413", "2641", "2643"], min_support=0.5)
    assert spelled(miner) == {"4": 5, "24": 4, "46": 4, "14": 3, "246": 3}
    assert len(miner.itemsets().expand()) == 9


def test_a_repeated_item_counts_once():
    assert spelled(mined(["aab", "a"], min_count=1)) == {"a": 2, "ab": 1}


def test_the_threshold_is_the_decimal_as_typed():
    assert spelled(mined(["a"] * 7 + [""] * 93, min_support=0.07)) == {"a": 7}


def test_a_count_is_not_recovered_from_a_ratio():
    assert spelled(mined(["a"] + [""] * 48, min_count=1)) == {"a": 1}


def test_items_in_every_basket():
    miner = mined(["xy", "xy"], min_count=2)
    assert spelled(miner) == {"xy": 2}
    miner.add(["x"])
    assert spelled(miner) == {"x": 3, "xy": 2}


@pytest.mark.parametrize("baskets", sorted(set(permutations(["ab", "abc", "abc"]))))
def test_the_order_of_discovery(baskets):
    assert spelled(mined(baskets, min_count=2)) == {"ab": 3, "abc": 2}


def test_numbers_are_items_by_their_value():
    miner = mined([[7, "a"], ["7", " a "], [7.0, "a"], [np.int64(7), np.str_("a")]], min_count=1)
    assert miner.itemsets().counts == {("7", "a"): 4}
    assert {type(item) for item in next(iter(miner.itemsets())).items} == {str}


def test_booleans_are_not_numbers():
    miner = mined([[1], [True], [1.0], [0], [False]], min_count=1)
    assert spelled(miner) == {"1": 2, "true": 1, "0": 1, "false": 1}


def test_padding_is_no_item():
    assert spelled(mined([["a", None], ["a", ""], ["a", " "]], min_count=1)) == {"a": 3}


@pytest.mark.parametrize("size", [1_000] if numba.config.DISABLE_JIT else [1_000, 10_000])
def test_wide_baskets(size):
    wide = [f"item {n}" for n in range(size)]
    miner = mined([wide], window=2, min_count=1)
    assert [len(itemset.items) for itemset in miner.itemsets()] == [size]
    miner.add(wide[1:])
    assert [(len(i.items), i.count) for i in miner.itemsets()] == [(size - 1, 2), (size, 1)]
    miner.add(wide[:2])
    assert [(len(i.items), i.count) for i in miner.itemsets()] == [(1, 2), (2, 1), (size - 1, 1)]


def test_nothing_frequent():
    miner = mined(["a", "b", ""], min_count=2)
    assert (miner.itemsets().baskets, miner.itemset_count, miner.rules()) == (3, 0, [])


def test_no_baskets():
    miner = Miner()
    assert (miner.itemset_count, list(miner.itemsets()), miner.count(["a"])) == (0, [], 0)


@pytest.mark.parametrize(
    ("options", "baskets", "min_count"),
    [
        ({}, 100, 5),
        ({}, 601, 7),
        ({"min_support": "1%"}, 100, 1),
        ({"min_count": 2}, 601, 2),
        ({"min_count": 2, "min_support": 0.1}, 31, 4),
    ],
)
def test_only_what_was_given_applies(options, baskets, min_count):
    assert mined(["a"] * baskets, **options).itemsets().min_count == min_count


def test_an_explosion_of_ties_is_cut_off_whole():
    everything = {f"i{n}" for n in range(40)}  # all 2 ** 40 subsets are closed
    miner = mined([everything - {item} for item in everything], min_count=1, max_itemsets=500)
    itemsets = miner.itemsets()
    assert (len(itemsets), itemsets.min_count, itemsets.limited) == (40, 39, True)


@pytest.mark.parametrize(
    "options",
    [{"min_support": 0}, {"min_support": 1.5}, {"min_count": 0}, {"window": 0}, {"windw": 5}],
)
def test_impossible_settings(options):
    with pytest.raises(SettingsError, match=next(iter(options)).replace("_", "-")):
        Miner(**options)


@pytest.mark.parametrize(
    "basket", ["milk", 7, {"items": ["a"]}, [["nested"]], [float("nan")], [b"raw"], range(10_001)]
)
def test_a_bad_basket_is_refused_and_the_window_is_unharmed(basket):
    miner = mined(["ab"], min_count=1)
    with pytest.raises(InputError):
        miner.add(basket)
    with pytest.raises(InputError):
        miner.add_many([basket])
    assert (miner.position, spelled(miner)) == (1, {"ab": 1})


def test_a_time_far_in_the_future_is_refused():
    miner = Miner(window="1h", min_count=1)
    miner.add(["a"], datetime(2026, 3, 1))
    with pytest.raises(InputError, match="future"):
        miner.add(["b"], datetime(2099, 1, 1, tzinfo=UTC))
    assert spelled(miner) == {"a": 1}


def test_times_and_windows_as_people_give_them():
    miner = Miner(window="10,000", min_count=1)
    miner.add(["a"], np.datetime64("2026-03-01T10:20:00.000000000"))
    assert miner.settings.window == 10_000
    assert miner.time == datetime(2026, 3, 1, 10, 20, tzinfo=UTC)
    with pytest.raises(SettingsError, match="by name"):
        Miner(1_000)


def test_a_pickled_miner_carries_on_by_itself():
    miner = mined(["ab", "ac"], window=2, min_count=1)
    twin = pickle.loads(pickle.dumps(miner))
    twin.add(["a", "c"])
    assert (spelled(miner), spelled(twin)) == ({"a": 2, "ab": 1, "ac": 1}, {"ac": 2})
