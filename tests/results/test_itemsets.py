from itertools import combinations

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.frequent_patterns import apriori, association_rules

from driftset.errors import SettingsError
from driftset.results.difference import differences
from driftset.results.itemsets import Itemsets
from tests.results.samples import all_counts, closed_itemsets, ordered, snapshot, windows

thresholds = st.integers(1, 4)
EVERY_ITEMSET = [items for size in range(1, 8) for items in combinations("abcdefz", size)]


def frequent(baskets, min_count):
    return {items: n for items, n in all_counts(baskets).items() if n >= min_count}


@given(windows, thresholds)
def test_any_frequent_itemset_is_counted_and_no_other(baskets, min_count):
    itemsets, expected = closed_itemsets(baskets, min_count), frequent(baskets, min_count)
    assert [itemsets.count(items) for items in EVERY_ITEMSET] == [*map(expected.get, EVERY_ITEMSET)]
    assert itemsets.count([]) == len(baskets)


def test_itemsets_are_indexed_and_sliced_as_a_list_is():
    itemsets = closed_itemsets(["cd", "ab", "abc", "abc"])
    for rank in (0, -1, slice(2), slice(1, 99), slice(None, None, -1)):
        assert itemsets[rank] == list(itemsets)[rank]


def test_counted_items_are_cleaned_as_baskets_are():
    itemsets = closed_itemsets([{"7", "milk"}, {"milk"}])
    assert itemsets.count([7.0, " milk ", None, "7"]) == 1
    assert itemsets.count("milk") == 2


@given(windows, thresholds, st.integers(0, 4))
def test_a_higher_threshold_equals_mining_again(baskets, min_count, more):
    raised = closed_itemsets(baskets, min_count).at_least(min_count=min_count + more)
    assert raised == closed_itemsets(baskets, min_count + more)


def test_a_higher_support_is_exact_and_inclusive():
    for share in (0.07, "7%"):
        assert Itemsets({("a",): 7, ("b",): 6}, 100, 2).at_least(share).counts == {("a",): 7}


@pytest.mark.parametrize(
    "threshold",
    [{"min_count": 4}, *({"min_support": share} for share in (0.01, 0, float("nan"), "half"))],
)
def test_a_threshold_that_cannot_be_answered_is_refused(threshold):
    with pytest.raises(SettingsError):
        Itemsets({("a",): 7}, 100, 5).at_least(**threshold)


@given(windows, thresholds)
def test_expanding_gives_all_frequent_itemsets_up_to_the_limit(baskets, min_count):
    itemsets, expected = closed_itemsets(baskets, min_count), ordered(frequent(baskets, min_count))
    assert list(itemsets.expand(len(expected)).counts.items()) == list(expected.items())
    if expected:
        with pytest.raises(SettingsError, match="frequent itemsets"):
            itemsets.expand(len(expected) - 1)


def test_expanding_one_wide_itemset_is_refused():
    with pytest.raises(SettingsError, match="1,000,000"):
        Itemsets({tuple(f"{n:04}" for n in range(1_000)): 1}, 1, 1).expand()


def test_the_ga_papers_example_gives_mlxtends_itemsets_and_rules():
    baskets = ["246", "2415", "6413", "2641", "2643"]
    ours = closed_itemsets(baskets, 3).expand().to_frame()
    table = pd.DataFrame([{item: item in basket for item in "123456"} for basket in baskets])
    theirs = apriori(table, 0.5, use_colnames=True)

    def lifts(frame):
        rules = association_rules(frame, len(baskets), min_threshold=0.6)
        return {(r.antecedents, r.consequents): r.lift for r in rules.itertuples()}

    assert len(ours) == 9
    assert list(ours.columns) == list(theirs.columns)
    assert set(ours.itertuples(index=False)) == set(theirs.itertuples(index=False))
    assert lifts(ours) == lifts(theirs) != {}


def test_an_empty_window_has_an_empty_frame():
    assert closed_itemsets([]).expand().to_frame().shape == (0, 2)


@given(windows, thresholds, windows, thresholds)
def test_differences_name_each_itemsets_fate(old, old_threshold, new, new_threshold):
    earlier, later = closed_itemsets(old, old_threshold), closed_itemsets(new, new_threshold)
    before, after = frequent(old, old_threshold), frequent(new, new_threshold)
    expected = set()
    for items in EVERY_ITEMSET:
        match items in earlier.counts, items in later.counts:
            case True, True if before[items] != after[items]:
                kind = "recounted"
            case True, False:
                kind = "no longer closed" if items in after else "no longer frequent"
            case False, True:
                kind = "newly closed" if items in before else "newly frequent"
            case _:
                continue
        expected.add((kind, items, before.get(items), after.get(items)))
    found = [(d.kind, d.items, d.count_before, d.count_after) for d in differences(earlier, later)]
    assert set(found) == expected
    assert len(found) == len(expected)


def test_pandas_names_the_columns_of_itemsets_and_rules():
    message = snapshot()
    assert list(pd.DataFrame(list(message.itemsets))) == ["items", "count", "support"]
    assert "lift" in pd.DataFrame(message.rules)
