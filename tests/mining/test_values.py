"""Values of every kind become the same items, whichever way their baskets come."""

import random
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from uuid import UUID

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack

from driftset import Miner
from driftset.batch import Batch
from driftset.errors import InputError
from driftset.mining.window.interning import _digest

MANY = [["a"]] * 20
"""Fewer baskets are taken value by value."""

values = st.one_of(
    st.text("a b\0é😀\u0301\xa0", max_size=40),
    st.builds(str.__mul__, st.sampled_from("ab"), st.integers(0, 260)),
    st.sampled_from([sign * 2**bits - n for sign in (1, -1) for bits in range(66) for n in (0, 1)]),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from([None, True, False, 0, 1, 0.0, 1.0, "1", "true", "\ud800", np.int64(1)]),
)


def expected_items(basket):
    def name(value):
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        text = "" if value is None else str(value).replace("\xa0", " ").strip()
        return unicodedata.normalize("NFC", text)

    return set(map(name, basket)) - {""}


def held(miner):
    return list(map(set, miner.baskets()))


@given(st.lists(st.lists(st.lists(values, max_size=18), max_size=4), max_size=4))
def test_many_at_once_and_one_by_one(calls):
    at_once, one_by_one = Miner(), Miner()
    for baskets in calls + calls:
        at_once.add_many(MANY + baskets)
        for basket in MANY + baskets:
            one_by_one.add(basket)
    expected = [expected_items(basket) for baskets in calls + calls for basket in MANY + baskets]
    assert held(at_once) == held(one_by_one) == expected


@pytest.mark.parametrize("kind", [list, tuple, set, iter, np.array, dict.fromkeys])
@pytest.mark.parametrize("source", [list, tuple, iter])
def test_any_collection(kind, source):
    baskets = [*MANY, ["a", "b"], [], [f"item {n}" for n in range(300)]]
    miner = Miner()
    miner.add_many(source([kind(b).keys() if kind == dict.fromkeys else kind(b) for b in baskets]))
    assert held(miner) == list(map(set, baskets))


def test_a_basket_that_repeats_items_at_great_length():
    miner = Miner(window=3)
    miner.add_many([*MANY, ["c"], ["a", "b"] * 40_000, ["d"]])
    assert held(miner) == [{"c"}, {"a", "b"}, {"d"}]


@pytest.mark.parametrize("length", [31, 32, 255, 256, 65_535, 65_536])
@pytest.mark.parametrize("before", [MANY, []], ids=["rare", "common"])
def test_long_names_that_differ_at_the_end(length, before):
    baskets = [["x" * (length - 1) + last, "y"] for last in "ab" * 10]
    miner = Miner(window=20)
    miner.add_many(before + baskets)
    assert held(miner) == list(map(set, baskets))


def grouped():
    rows = [(1, "a"), (1, "b"), (2, "c")]
    return ((item for _, item in group) for _, group in groupby(rows, itemgetter(0)))


def refilled():
    basket = []
    for items in ("ab", "c"):
        basket[:] = items
        yield basket


@pytest.mark.parametrize("source", [grouped, refilled])
def test_baskets_that_last_only_until_the_next(source):
    miner = Miner()
    miner.add_many(source())
    assert held(miner) == [{"a", "b"}, {"c"}]


def test_names_that_turn_over_and_differ_in_one_byte():
    chance, miner, stream = random.Random(0), Miner(window=50), []
    for step in range(60):
        names = [f"{'x' * (n % 23)}{n + 70 * step:05}{'y' * (n % 11)}" for n in range(140)]
        baskets = [chance.sample(names, 9) for _ in range(25)]
        miner.add_many(baskets)
        stream += baskets
        assert held(miner) == list(map(set, stream[-50:]))


def test_two_names_with_one_hash_stay_apart():
    digest = numba.njit(lambda words: _digest(words, 0, 8))
    twins = ["etbbaxo", "fdbdogq"]
    assert len({digest(np.frombuffer(msgpack.encode(name), "<i8")) for name in twins}) == 1
    miner = Miner(window=2)
    miner.add_many(MANY + [[name] for name in twins])
    assert held(miner) == [{name} for name in twins]


class Colour(Enum):
    RED = "red"


@pytest.mark.parametrize(
    ("value", "name", "lookalike"),
    [
        (date(2026, 1, 2), "2026-01-02", "2026-01-02"),
        (datetime(2026, 1, 2, 3, 4), "2026-01-02T03:04:00", "2026-01-02T03:04:00"),
        (
            datetime(2026, 1, 2, 3, tzinfo=timezone(timedelta(hours=1))),
            "2026-01-02T02:00:00+00:00",
            datetime(2026, 1, 2, 2, tzinfo=UTC),
        ),
        (time(9, 30), "09:30:00", "09:30:00"),
        (timedelta(days=1), "P1D", "P1D"),
        (UUID(int=1), str(UUID(int=1)), str(UUID(int=1))),
        (Decimal("1.50"), "1.5", "1.50"),
        (Decimal(10**20 + 1), "100000000000000000001", 1e20),
        (Fraction(3, 2), "1.5", 1.5),
        (Colour.RED, "red", "red"),
    ],
)
@pytest.mark.parametrize("others", [MANY, []], ids=["many", "few"])
def test_a_value_is_one_item_whatever_came_before_and_with_it(value, name, lookalike, others):
    for before in ([], [[lookalike]]):
        miner = Miner(window=1)
        miner.add_many(others + before)
        miner.add_many([*others, [value]])
        assert held(miner) == [{name}]
        assert list(Batch.of([*before, [value]]))[-1] == (name,)


class Size(int, Enum):
    LARGE = 7


def test_a_kind_of_integer_is_its_number():
    miner = Miner(window=2)
    miner.add_many([*MANY, [Size.LARGE], [7]])
    assert held(miner) == [{"7"}, {"7"}]


@pytest.mark.parametrize(
    "value",
    [b"a", ["a"], {"a": 1}, float("nan"), Decimal("NaN"), 1j, object()],
    ids=lambda value: type(value).__name__,
)
def test_a_value_that_is_no_item_is_refused_and_does_no_harm(value):
    miner = Miner()
    miner.add_many(MANY)
    for _ in range(2):
        with pytest.raises(InputError, match="an item must be"):
            miner.add_many([*MANY, ["b", "a"], ["c", value]])
    miner.add_many([*MANY, ["c", "d", "a"]])
    assert held(miner) == [{"a"}] * 40 + [{"a", "c", "d"}]
