import math
import random
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from driftset import Pipeline
from driftset.batch import Batch
from driftset.causes import distinct, find_causes, ratios
from driftset.results import wire

FIELDS = {"version": "abc", "region": "wxyz", "method": "gp", "url": range(60)}
COHORT = ("region=x", "version=b")


def marked(baskets, targets):
    return replace(Batch.of(baskets), targets=np.array(targets, bool))


def log(size, seed, rates=(), usual=0.02, fields=FIELDS):
    """Requests that fail at the rate of the first itemset in `rates` that they hold."""
    rng = random.Random(seed)
    rows = [{f"{f}={rng.choice(values)}" for f, values in fields.items()} for _ in range(size)]
    chances = [next((p for s, p in dict(rates).items() if row >= set(s)), usual) for row in rows]
    return marked(rows, [rng.random() < chance for chance in chances])


def named(*arguments):
    return [cause.items for cause in find_causes(*arguments)]


def counted(batch, items, without=()):
    targets = [False] * len(batch) if batch.targets is None else batch.targets.tolist()
    rows = zip(map(set, batch), targets, strict=True)
    held = [t for row, t in rows if row >= set(items) and not any(row >= set(s) for s in without)]
    return sum(held), len(held)


def fisher(hits, size, other_hits, other_size):
    total = hits + other_hits
    ways = (math.comb(size, k) * math.comb(other_size, total - k) for k in range(hits, total + 1))
    return sum(ways) / math.comb(size + other_size, total)


kinds = st.tuples(st.sets(st.sampled_from("abcde")), st.booleans(), st.integers(1, 60))
sides = st.lists(kinds, min_size=1, max_size=8).map(
    lambda kinds: marked(*zip(*[k[:2] for k in kinds for _ in range(k[2])], strict=True))
)


@settings(max_examples=60)
@given(sides, sides, st.sampled_from(["targets", "supports", "rates"]))
def test_the_figures_are_exact_and_each_cause_explains_more_baskets(now, past, question):
    if question == "supports":
        now, past = replace(now, targets=None), replace(past, targets=None)
    past = None if question == "targets" else past
    causes = find_causes(now, past)
    above = []
    for cause in causes:
        targets, count = counted(now, cause.items)
        assert (cause.count, cause.support) == (count, count / len(now))
        assert cause.target_count == (None if question == "supports" else targets)
        assert cause.items
        assert cause.p_value <= 0.01
        if past:
            targets_before, count_before = counted(past, cause.items)
            assert (cause.count_before, cause.support_before) == (
                count_before,
                count_before / len(past),
            )
            assert cause.target_count_before == (targets_before if question == "rates" else None)
        assert sum(counted(side, cause.items, above)[1] for side in (now, past) if side)
        above.append(cause.items)
        if question != "supports":
            hits, size = counted(now, (), above)
            assert cause.rate_elsewhere == (hits / size if size else None)

    def recoded(batch):
        turned = Batch.of([["unused", *"edcba"], *(basket[::-1] for basket in batch)])
        return replace(turned.slice(1, len(turned)), targets=batch.targets)

    assert find_causes(recoded(now), past and recoded(past)) == causes


@settings(max_examples=60)
@given(sides)
def test_fishers_test_bears_out_the_first_cause_and_each_of_its_items(window):
    for cause in find_causes(window)[:1]:
        for others in combinations(cause.items, len(cause.items) - 1):
            lacking = counted(window, others, [cause.items])
            assert fisher(cause.target_count, cause.count, *lacking) < 0.05


@settings(max_examples=60)
@given(sides, sides)
def test_a_change_in_support_has_a_cause_whenever_some_item_shows_one(now, past):
    """Pruning may lose nothing. Single items are minimal, so the oracle tries each of them."""
    now, past = replace(now, targets=None), replace(past, targets=None)
    cells = len(now.codes) + len(past.codes)
    for item in {*now.names, *past.names}:
        held, earlier = counted(now, [item])[1], counted(past, [item])[1]
        table = np.array([[held, len(now) - held], [earlier, len(past) - earlier]])
        expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
        evidence = (table[table > 0] * np.log(table[table > 0] / expected[table > 0])).sum()
        if 2 * (math.e - 1) * math.exp(-evidence) * cells / (held + earlier) < 0.0099:
            assert find_causes(now, past)


def test_the_ratios_are_those_of_the_fitted_models():
    log_ratio = njit(lambda *counts: ratios.log_ratio(*counts))
    interaction = njit(lambda counts, others: ratios.interaction(counts, others))
    # By hand: 10 ln(10/20) + 90 ln(90/80) + 30 ln(30/20) + 70 ln(70/80).
    assert log_ratio(10, 100, 30, 100) == pytest.approx(-6.4858, abs=1e-4)
    counts, others = (40, 100, 20, 400), (30, 900, 50, 2_000)
    seen, exposure = np.array([[40, 20], [30, 50]]), np.array([[100.0, 400], [900, 2_000]])
    for axis in [0, 1] * 200:  # iterative proportional fitting
        exposure *= seen.sum(axis, keepdims=True) / exposure.sum(axis, keepdims=True)
    expected = (seen * np.log(seen / exposure)).sum()
    assert interaction(counts, others) == pytest.approx(expected)
    assert interaction(others, counts) == pytest.approx(-expected)


def test_chance_gives_next_to_no_causes():
    found = 0
    for seed in range(60):
        both = log(2_000, seed, usual=0.05)
        for batch in (both, replace(both, targets=None)):
            found += bool(named(batch.slice(0, 500), batch.slice(500, 2_000)))
        found += bool(named(both))
    assert found <= 1


@pytest.mark.parametrize("seed", range(5))
def test_a_failing_cohort_is_the_one_cause(seed):
    calm, incident = log(5_000, seed), log(5_000, seed + 100, {COHORT: 0.2})
    assert named(incident) == named(incident, calm) == named(calm, incident) == [COHORT]


def test_a_cohort_that_always_failed_explains_the_failures_but_no_change():
    chronic = {("region=w",): 0.4}
    before, after = log(8_000, 0, chronic), log(8_000, 1, chronic | {COHORT: 0.15})
    assert named(after) == [("region=w",), COHORT]
    assert named(after, before) == [COHORT]
    assert named(log(8_000, 2, chronic, fields=FIELDS | {"region": "wwwwwwxyz"}), before) == []


def test_an_outage_of_everything_blames_nobody():
    before = log(8_000, 0, {("region=w",): 0.1})
    assert named(log(4_000, 1, usual=0.8), before) == []
    assert named(log(4_000, 1, {("region=w",): 0.4}, usual=0.08), before) == []


def test_a_release_without_a_past_is_named_when_it_comes_and_when_it_goes():
    before = log(4_000, 0)
    after = log(2_000, 1, {("version=d",): 0.2}, fields=FIELDS | {"version": "abcd"})
    [cause] = find_causes(after, before)
    assert (cause.items, cause.count_before, cause.rate_before) == (("version=d",), 0, None)
    assert named(before, after) == [("version=d",)]


def test_a_cause_that_reaches_further_is_followed_by_its_broader_form():
    rates = {COHORT: 0.9, ("version=b",): 0.06}
    assert named(log(9_000, 0, rates), log(9_000, 1)) == [COHORT, ("version=b",)]


def test_where_not_all_items_fit_those_with_most_evidence_stay_and_counts_are_exact(monkeypatch):
    window = log(5_000, 0, {COHORT: 0.2})
    expected = find_causes(window)
    monkeypatch.setattr(distinct, "MAX_CELLS", 1_000)
    assert find_causes(window) == expected
    monkeypatch.setattr(distinct, "MAX_CELLS", 1)
    [cause] = find_causes(window)
    assert (cause.items, cause.count) == (("region=x",), counted(window, ["region=x"])[1])


def test_three_failures_in_a_large_window_have_a_cause():
    baskets = [["ok", f"trace={n}"] for n in range(50_000)] + [["ok", "disk=7"]] * 3
    assert named(marked(baskets, [False] * 50_000 + [True] * 3)) == [("disk=7",)]


@pytest.mark.parametrize("other_requests", [0, 30])
def test_a_burst_is_named_as_its_client_and_a_broken_link_as_its_page(other_requests):
    rng = random.Random(0)
    rows = [[f"user={n // 20}", f"page={rng.randrange(50)}"] for n in range(4_000)]
    for row in rows[::200]:
        row[1] = "page=broken"
    rows[900:900] = [["user=x", "page=admin"]] * 40 + [["user=x", "page=1"]] * other_requests
    failed = [row[1] in ("page=broken", "page=admin") for row in rows]
    assert named(marked(rows, failed)) == [("user=x",), ("page=broken",)]


def test_what_rose_is_named_rather_than_what_made_room_for_it():
    before = Batch.of([["status=200"]] * 980 + [["status=500"]] * 20)
    after = Batch.of([["status=200"]] * 850 + [["status=500"]] * 150)
    assert named(after, before) == named(before, after) == [("status=500",)]


def test_an_item_that_sells_out_does_not_implicate_its_companions():
    kinds = [["milk", "cereal"], ["milk"], ["cereal"], ["beer"], ["beer"]] * 400
    assert named(Batch.of([set(k) - {"milk"} for k in kinds]), Batch.of(kinds)) == [("milk",)]


def test_a_snapshots_causes_are_a_function_of_its_window_and_survive_the_wire():
    stream = Batch.join([log(3_000, 0, {("method=p",): 0.5}), log(3_000, 1, {COHORT: 0.3})])
    pipeline = Pipeline(window=3_000, detector="off")
    pipeline.add(stream)
    snapshot = pipeline.snapshot()
    assert snapshot.causes == find_causes(stream.slice(3_000, 6_000)) != []
    assert snapshot.target_count == stream.targets[3_000:6_000].sum()
    for size in (600, 10**6):
        assert wire.decode(*wire.encode_parts(snapshot, size)[::-1]) == snapshot
