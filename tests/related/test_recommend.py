import json
import pickle
import random
from collections import Counter

import msgspec
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset import DriftsetError, Miner
from driftset.cli import driftset
from tests.related import naive

baskets = st.lists(st.sampled_from("abcdefgh"), max_size=5)


def miner_of(window, **options):
    miner = Miner(**options)
    miner.add_many(window)
    return miner


def items(recommended):
    return [row.item for row in recommended]


def check(miner, window, cart):
    true, expected = naive.scores(window), Counter()
    for item in set(cart) & true.keys():
        expected.update(true[item])
    expected = {item: expected[item] for item in true.keys() - set(cart)}
    found = miner.recommend(cart, 10)
    assert {row.item: row.score for row in found} == pytest.approx(expected, abs=1e-5)
    assert [row.score for row in found] == sorted((row.score for row in found), reverse=True)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.lists(baskets, max_size=4), baskets, st.booleans()), max_size=8))
def test_answers_follow_the_window_with_or_without_a_tree(steps):
    miner, taken = Miner(window=6, min_count=1), []
    for arrivals, cart, mined in steps:
        for basket in arrivals:
            miner.add(basket)
        taken += arrivals
        if mined:
            miner.itemsets()
        check(miner, taken[-6:], cart)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 5), st.none() | baskets, st.booleans()), max_size=20))
def test_answers_follow_amendments_and_withdrawals(steps):
    miner, window = Miner(min_count=1), {}
    for name, basket, mined in steps:
        if basket is not None:
            miner.add(basket, id=name)
            window[name] = basket
        elif window.pop(name, None) is not None:
            miner.remove(name)
        if mined:
            miner.itemsets()
        check(miner, list(window.values()), ["a", "b"])


def test_answers_follow_a_window_that_ages():
    miner = Miner(window="10s")
    miner.add_many([["gin", "tonic"], ["gin", "lime"]], [100, 105])
    assert sorted(items(miner.recommend("gin"))) == ["lime", "tonic"]
    miner.advance(112)
    assert items(miner.recommend("gin")) == ["lime"]
    miner.advance(120)
    assert miner.recommend("gin") == []


def test_ties_are_cut_alike_whatever_the_history():
    draw = random.Random(0)
    stream = [[f"{n // 20}-{draw.randrange(300)}" for _ in range(40)] for n in range(400)]
    miner = Miner(window=30)
    for basket in stream:  # names turn over, so their ids are used again
        miner.add(basket)
        miner.recommend(basket[:1])
    fresh = miner_of([basket[::-1] for basket in stream[:-31:-1]])
    for other in fresh, pickle.loads(pickle.dumps(miner)):
        assert list(other.companions().table("all", 5)) == list(miner.companions().table("all", 5))
    rows = [msgspec.to_builtins(row) for row in miner.companions().table("all", 5)]
    assert naive.related_is_current(rows, stream[-30:], 5)


def test_popular_items_fill_the_gaps():
    miner = miner_of([["gin", "tonic"], ["milk"], ["milk"], ["tea"], ["bread"]])
    assert items(miner.recommend(["gin"], 3)) == ["tonic", "milk", "bread"]
    assert items(miner.recommend(["unknown", " milk "], 2)) == ["bread", "gin"]
    assert [row.score for row in miner.recommend([], 9)] == [0] * 5


def test_wholesale_baskets_do_not_swamp_the_answer():
    wholesale = ["gin", *map(str, range(300))]
    miner = miner_of([["gin", "tonic"]] * 3 + [wholesale] * 30)
    assert items(miner.recommend(["gin"], 1)) == ["tonic"]


def test_the_widest_baskets_make_no_pairs():
    miner = miner_of([list(range(10_000))] * 20 + [[1, 2]])
    rows = list(miner.companions().table("all", 20))
    assert len(rows) == 10_000
    assert {row.item: items(row.companions) for row in rows if row.companions} == {
        "1": ["2"],
        "2": ["1"],
    }


def test_the_items_of_a_refused_basket_are_not_counted():
    miner = miner_of([["gin", "tonic"]])
    with pytest.raises(DriftsetError):
        miner.add(range(20_000))
    assert items(miner.recommend([7, "gin"])) == ["tonic"]
    assert miner.companions().fingerprints().nonzero()[0].size == 2


@pytest.mark.parametrize("n", [-1, 2.5, "3", None])
def test_a_wrong_number_is_refused(n):
    with pytest.raises(DriftsetError, match="number of recommendations"):
        Miner().recommend(["gin"], n)


def test_mine_prints_the_companions_in_each_form(tmp_path):
    window = [["gin", "tonic"], ["gin", "tonic", "lime"], ["tea"]]
    (path := tmp_path / "baskets.jsonl").write_text("\n".join(map(json.dumps, window)))

    def mine(*flags):
        arguments = ["mine", str(path), "--related=1", *flags]
        return CliRunner().invoke(driftset, arguments, catch_exceptions=False).stdout

    _, *rows = map(json.loads, mine("--json").splitlines())
    assert [row["item"] for row in rows] == ["gin", "tonic", "lime", "tea"]
    assert naive.related_is_current(rows, window, 1)
    assert "gin → tonic 0.25" in mine()
    [line] = mine("--csv", "--containing=gin").splitlines()[1:]
    assert line.startswith('related,all,,,"[""gin""]","[""tonic""]",2,')
