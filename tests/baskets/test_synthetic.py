from collections import Counter
from itertools import chain, islice
from statistics import mean

import pytest

from driftset import Miner
from driftset.baskets.synthetic import quest_stream, replayed_stream
from driftset.baskets.synthetic.names import catalog
from driftset.errors import InputError, SettingsError
from driftset.settings.synthetic import SyntheticSettings


def generated(seed=0, **options):
    return list(quest_stream(SyntheticSettings(**options), seed))


def largest_shift(one, other):
    first, second = (Counter(chain.from_iterable(baskets)) for baskets in (one, other))
    return max(abs(first[item] - second[item]) for item in first | second) / len(one)


def test_a_seed_fixes_the_stream_whatever_its_length():
    endless = quest_stream(SyntheticSettings(switch_every=50), seed=4)
    assert generated(4, baskets=200, switch_every=50) == list(islice(endless, 200))
    assert generated(4, baskets=200) != generated(5, baskets=200)


@pytest.mark.parametrize(("size", "pattern"), [(5, 4), (10, 6), (40, 10)])
def test_baskets_have_about_the_size_asked_for(size, pattern):
    options = {"basket_size": size, "pattern_size": pattern, "catalog_size": 1_000}
    baskets = generated(baskets=2_000, patterns=500, **options)
    assert mean(map(len, baskets)) == pytest.approx(size, rel=0.15)
    assert all(basket and list(basket) == sorted(set(basket)) for basket in baskets)


def test_the_smallest_catalog_still_ends():
    options = {"basket_size": 1, "pattern_size": 9, "patterns": 1, "catalog_size": 1}
    assert generated(baskets=5, **options) == [("milk",)] * 5


def test_names_are_distinct_words():
    names = catalog(1_000)
    assert len(set(" ".join(names).split())) == len(names) == 1_000


def test_the_concept_changes_at_a_switch_and_only_there():
    baskets = generated(baskets=12_000, switch_every=6_000)
    a, b, c, d = (baskets[start : start + 3_000] for start in range(0, 12_000, 3_000))
    assert max(largest_shift(a, b), largest_shift(c, d)) < 0.03 < largest_shift(b, c)
    steady = generated(baskets=6_100, switch_every=0)
    assert steady[:6_000] == baskets[:6_000]
    assert steady[6_000:] != baskets[6_000:6_100]


def test_the_default_stream_has_a_few_hundred_itemsets():
    miner = Miner()
    miner.add_many(generated(baskets=10_000))
    assert 200 < miner.itemset_count < 900


def test_given_concepts_take_turns_and_resume():
    settings = SyntheticSettings(baskets=9, switch_every=2)
    stream = replayed_stream([[("a",), ("b",), ("c",)], [("x",)]], settings)
    assert "".join(chain.from_iterable(stream)) == "abxxcaxxb"


def test_impossible_streams_are_refused():
    with pytest.raises(SettingsError, match="--catalog-size"):
        SyntheticSettings(basket_size=20, catalog_size=10)
    with pytest.raises(InputError, match="at least one basket"):
        replayed_stream([[("a",)], []], SyntheticSettings())
