import random
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlxtend.frequent_patterns import association_rules, fpgrowth

from driftset.bitsets import batch_index
from driftset.errors import SettingsError
from driftset.mining.rules import antecedents, derive_rules
from driftset.results.itemsets import Itemsets
from driftset.results.rules import Rules
from tests import oracles
from tests.rules import naive

windows = st.lists(st.sets(st.sampled_from("abcdef")), max_size=14)
confidences = st.sampled_from(["0.01", "0.5", "0.6", "0.8", "1"])


def rules_of(baskets, min_count=1, confidence="0.5", max_rules=10_000):
    closed = oracles.closed_by_intersection(baskets, min_count)
    highest_first = dict(sorted(closed.items(), key=lambda entry: (-entry[1], entry[0])))
    itemsets = Itemsets(highest_first, len(baskets), min_count)
    return derive_rules(itemsets, Decimal(confidence), max_rules)


def random_baskets(items, size, chance):
    draw = random.Random(1).random
    return [[item for item in items if draw() < chance] for _ in range(size)]


@settings(max_examples=150)
@given(windows, st.integers(1, 3), confidences)
def test_exactly_the_defined_rules_are_reported_best_first(baskets, min_count, confidence):
    rules = rules_of(baskets, min_count, confidence)
    assert naive.summary(rules) == naive.rules(baskets, min_count, confidence)
    order = [(-r.lift, -r.confidence, -r.count, len(r.antecedents)) for r in rules]
    assert order == sorted(order)
    assert not rules.limited


@given(windows, confidences, st.integers(1, 30))
def test_a_limit_keeps_that_many_rules_and_says_so(baskets, confidence, max_rules):
    every, kept = rules_of(baskets, 1, confidence), rules_of(baskets, 1, confidence, max_rules)
    assert len(set(kept) & set(every)) == len(kept) == min(len(every), max_rules)
    assert kept.limited == (len(every) > max_rules)


@pytest.mark.parametrize("dense_words", [0, 20, 10_000])
def test_rules_do_not_depend_on_how_many_bitmaps_are_whole(monkeypatch, dense_words):
    monkeypatch.setattr(batch_index, "_DENSE_WORDS", dense_words)
    baskets = random_baskets("abcdefgh", 60, 0.7)
    assert len(oracles.closed_by_intersection(baskets, 2)) > 128
    assert naive.summary(rules_of(baskets, 2)) == naive.rules(baskets, 2, "0.5")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("everywhere", [[], ["z"]])
def test_the_frame_is_mlxtends(everywhere):
    baskets = [basket + everywhere for basket in random_baskets("abcde", 64, 0.6)]
    baskets = [[*basket, "f"] if "a" in basket else basket for basket in baskets]
    table = pd.DataFrame([dict.fromkeys(basket, True) for basket in baskets]).notna()
    frequent = fpgrowth(table, min_support=4 / 64, use_colnames=True)
    theirs = association_rules(frequent, len(baskets), min_threshold=0.5)
    ours = rules_of(baskets, 4).to_frame()

    sides = ["antecedents", "consequents"]
    assert len(ours) > 50
    pd.testing.assert_frame_equal(ours, ours[sides].merge(theirs, on=sides), atol=1e-12)
    assert list(Rules().to_frame()) == list(theirs)


def test_an_antecedent_need_not_be_closed():
    rule = next(r for r in rules_of(["ab", "ab", "b"]) if r.antecedents == ("a",))
    assert (rule.consequents, rule.confidence, rule.lift) == (("b",), 1, 1)


def test_infinite_conviction_is_none():
    assert [rule.conviction for rule in rules_of(["ab", "ab", "c"])] == [None, None]


@pytest.mark.parametrize(
    ("both", "alone", "confidence", "passes"),
    [(4, 5, "0.8", True), (7, 100, "0.07", True), (4, 5, "0.80000000000000000001", False)],
)
def test_confidence_is_compared_exactly(both, alone, confidence, passes):
    rules = rules_of(["ab"] * both + ["a"] * (alone - both), confidence=confidence)
    assert ((("a",), ("b",)) in naive.summary(rules)) == passes


def test_nothing_frequent_gives_no_rules():
    rules = rules_of(["a", "b", ""], min_count=2)
    assert (rules, rules.limited) == ([], False)


@pytest.mark.parametrize("width", [1_000, 10_000])
def test_one_wide_basket_gives_a_bounded_list(width):
    rules = rules_of([[str(item) for item in range(width)]], max_rules=50)
    assert (len(rules), rules.limited) == (50, True)
    assert {(len(r.antecedents), r.confidence, r.lift) for r in rules} == {(1, 1, 1)}


def sides(rules):
    return [("".join(rule.antecedents), *rule.consequents) for rule in rules]


@pytest.mark.parametrize(
    ("width", "orders", "max_rules"), [(33, 5, 1_000), (33, 2_000, 4), (3_000, 5, 1_000)]
)
def test_a_cluster_does_not_hide_another_rule(width, orders, max_rules):
    counts = {("gin", "tonic"): 800, tuple(sorted(map(str, range(width)))): orders}
    counts = dict(sorted(counts.items(), key=lambda entry: -entry[1]))
    rules = derive_rules(Itemsets(counts, 5_000, 5), Decimal("0.5"), max_rules)
    assert len(rules) == max_rules
    assert {("gin", "tonic"), ("tonic", "gin")} <= set(sides(rules))


def test_productive_rules_stay_before_their_variants():
    draw = random.Random(2).random
    baskets = random_baskets("abcxyz", 400, 0.4)
    baskets = [
        b + ["p"] * ("a" in b and draw() < 0.9) + ["q"] * ({"b", "c"} <= {*b}) for b in baskets
    ]
    every = rules_of(baskets, 5, "0.6")
    productive = {rule for rule in every if naive.worst_p_value(baskets, rule) < 1e-6}
    doubtful = [rule for rule in every if naive.worst_p_value(baskets, rule) < 0.01]
    assert {("a", "p"), ("bc", "q")} <= set(sides(productive))
    assert len(doubtful) < len(every) / 10
    consequents = {rule.consequents for rule in every}
    kept = rules_of(baskets, 5, "0.6", len(doubtful) + len(consequents))
    assert productive <= set(kept)
    assert {rule.consequents for rule in kept} == consequents


def test_rules_are_asked_for_by_item_or_cart_and_ranked_by_any_metric():
    rules = rules_of(["ac"] * 6 + ["a"] * 2 + ["bc"] * 2 + ["d"] * 9)
    assert sides(rules.select(leading_to="c", by="count")) == [("a", "c"), ("b", "c")]
    assert sides(rules.select(leading_to="c", by="conviction")) == [("b", "c"), ("a", "c")]
    assert sides(rules.select(cart=["b", "c"])) == [("c", "a")]
    assert rules.select(cart=[]) == []
    with pytest.raises(SettingsError, match="one of count"):
        rules.select(by="antecedents")


def test_wide_closures_do_not_swell_a_list_that_is_cut():
    common = [str(item) for item in range(300)]
    rules = rules_of([[*common, "a", "b"]] * 2 + [[*common, "a"], ["c"]], max_rules=1_000)
    assert max(len(rule.antecedents) for rule in rules) == 1


@pytest.mark.parametrize("cap", [{"_BASE_EXTENSIONS": 900}, {"_READS_PER_EXTENSION": 0}])
def test_rules_are_right_and_limited_when_the_work_runs_out(monkeypatch, cap):
    # Five groups of four interchangeable items: 31 closed itemsets, but 3,124 generators.
    baskets = [[g + n for g in "abcde" if g != gone for n in "1234"] for gone in "abcde-"]
    for name, value in ({"_EXTENSIONS_PER_ITEMSET": 0} | cap).items():
        monkeypatch.setattr(antecedents, name, value)
    rules = rules_of(baskets, max_rules=1_000_000)
    assert rules.limited
    assert 0 < len(rules) < 2_000
    for rule in rules:
        assert rule.count == oracles.count(baskets, rule.antecedents + rule.consequents)
        assert rule.confidence == rule.count / oracles.count(baskets, rule.antecedents)
