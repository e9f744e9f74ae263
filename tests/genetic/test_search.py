import math
import os
import random
import subprocess
import sys
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftset import Pipeline, evolve
from driftset.baskets.synthetic import quest_stream, replayed_stream
from driftset.batch import Batch
from driftset.bitsets import batch_index
from driftset.errors import InputError, SettingsError
from driftset.genetic import job as jobs
from driftset.genetic import search
from driftset.genetic.job import Job
from driftset.genetic.search import least_count, run_job
from driftset.results import wire
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.synthetic import SyntheticSettings
from tests import oracles
from tests.rules import naive

windows = st.lists(st.sets(st.sampled_from("abcdef")), max_size=20)


def counts(result):
    found = {itemset.items: itemset.count for itemset in result.itemsets}
    assert len(found) == len(result.itemsets)
    return found


def wanted(baskets, min_count):
    closed = oracles.closed_by_intersection(baskets, min_count)
    return {items: count for items, count in closed.items() if len(items) > 1}


def evidence(*samples):
    def log_likelihood(hits, size):
        return sum(n * math.log(n / size) for n in (hits, size - hits) if n)

    pooled = log_likelihood(*map(sum, zip(*samples, strict=True)))
    return sum(log_likelihood(*sample) for sample in samples) - pooled


def dense(items, size, chance, seed=0):
    draw = random.Random(seed).random
    return [[f"i{item:02}" for item in range(items) if draw() < chance] for _ in range(size)]


def job_of(baskets, before=None, trigger="filled"):
    baskets, before = Batch.of(map(list, baskets)), before and Batch.of(map(list, before))
    return Job("all", 1, trigger, None, 0, baskets, before)


@given(windows, windows, st.sampled_from([0, 0.5, 1]), st.sampled_from([1, 100]))
def test_a_small_window_is_searched_to_the_end(baskets, before, chance, population):
    options = {"crossover": chance, "mutation": chance, "population": population}
    result = evolve(baskets, before, min_support=0.25, rules=True, **options)

    assert result.min_count == max(2, len(baskets) // 8 + 1)
    assert counts(result) == wanted(baskets, result.min_count)
    assert naive.summary(result.rules) == naive.rules(baskets, result.min_count, "0.5")
    assert (result.stopped, result.exhaustive) == ("converged", False)
    order = []
    for itemset in result.itemsets:
        earlier = oracles.count(before, itemset.items)
        assert itemset.support == itemset.count / len(baskets)
        assert itemset.support_before == (earlier / len(before) if before else None)
        change = evidence((itemset.count, len(baskets)), (earlier, len(before)))
        order.append(change if before else itemset.count)
    assert all(first > second - 1e-3 for first, second in pairwise(order))


def test_the_papers_example():
    baskets = map(list, ["246", "2415", "6413", "2641", "2643"])
    result = evolve(baskets, min_support=0.5, min_confidence=0.6)
    assert result.min_count == 2
    assert counts(result)["1", "4", "6"] == 2
    assert ("1", "6") not in counts(result)


@pytest.mark.parametrize(
    ("size", "trigger", "options", "expected"),
    [
        (10_000, "filled", {}, 51),
        (100, "filled", {"min_support": 0.25}, 13),
        (100, "filled", {"min_support": 0.29, "min_confidence": 1}, 30),
        (60, "drift", {}, 2),
        (500, "filled", {"min_count": 10}, 6),
        (500, "drift", {"min_count": 100, "window": 1_000}, 26),
        (500, "filled", {"min_count": 10, "min_support": 0.1}, 26),
    ],
)
def test_the_threshold_is_the_papers_strict_bound(size, trigger, options, expected):
    assert least_count(job_of([[]] * size, trigger=trigger), MiningSettings(**options)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_nearly_all_are_found_where_mutation_goes_by_samples(seed):
    baskets = dense(10, 3_000, 0.7)
    table = np.array([[f"i{item:02}" in basket for item in range(10)] for basket in baskets])
    result = evolve(baskets, min_support=0.22, seed=seed)
    subsets = (subset for size in range(2, 11) for subset in combinations(range(10), size))
    every = {tuple(f"i{n:02}" for n in s): int(table[:, s].all(axis=1).sum()) for s in subsets}
    # Among so many independent baskets, every frequent itemset is closed.
    frequent = {items: count for items, count in every.items() if count >= result.min_count}
    assert counts(result).items() <= frequent.items()
    assert len(result.itemsets) >= 0.98 * len(frequent) > 600


def test_items_without_a_whole_bitmap_are_counted_alike(monkeypatch):
    baskets, before = dense(9, 200, 0.4), dense(9, 150, 0.3, seed=1)
    expected = evolve(baskets, before)
    monkeypatch.setattr(batch_index, "_DENSE_WORDS", 12)
    result = evolve(baskets, before)
    assert result.itemsets == expected.itemsets
    assert counts(result) == wanted(baskets, 2)


@pytest.mark.parametrize(
    "limit",
    [{"evaluations": 2_000}, {"generations": 2}, {"max_itemsets": 40, "evaluations": 9_000}],
)
def test_a_search_that_is_cut_short_says_so_and_is_still_exact(limit):
    baskets = dense(24, 80, 0.7)
    result = evolve(baskets, rules=True, max_rules=100, **limit)
    assert result.stopped == "budget"
    assert 0 < len(result.itemsets) <= limit.get("max_itemsets", 10_000)
    assert result.generations <= limit.get("generations", 1_000)
    for itemset in result.itemsets[::20]:
        holders = [set(basket) for basket in baskets if set(itemset.items) <= set(basket)]
        assert (set.intersection(*holders), len(holders)) == (set(itemset.items), itemset.count)
    assert result.rules
    for rule in result.rules:
        assert rule.count == oracles.count(baskets, rule.antecedents + rule.consequents)
        assert rule.confidence == rule.count / oracles.count(baskets, rule.antecedents) >= 0.5


def test_a_result_cut_to_max_itemsets_keeps_the_first():
    baskets = dense(8, 50, 0.5)
    result = evolve(baskets, max_itemsets=10)
    assert result.stopped == "budget"
    assert list(counts(result).values()) == sorted(wanted(baskets, 2).values())[::-1][:10]


def test_a_full_archive_ends_the_search(monkeypatch):
    monkeypatch.setattr(search, "_MIN_ARCHIVE", 500)
    result = evolve(dense(24, 80, 0.7), max_itemsets=200)
    assert (result.stopped, len(result.itemsets)) == ("budget", 200)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_climbs_to_a_change_among_more_itemsets_than_it_can_visit(seed):
    bundle = {f"i{item:02}" for item in range(3, 40, 6)}
    before, after = dense(40, 600, 0.6), dense(40, 600, 0.6, seed=1)
    # The items used to come all together or not at all, at the same frequencies.
    before = [set(b) | bundle if n % 5 < 3 else set(b) - bundle for n, b in enumerate(before)]
    options = {"min_support": 0.02, "evaluations": 100_000, "seed": seed}
    result = evolve(after, before, **options)
    assert (set(result.itemsets[0].items), result.stopped) == (bundle, "budget")
    assert len(bundle.intersection(result.causes[0].items)) == len(result.causes[0].items) > 3
    assert result.itemsets[0].items not in counts(evolve(after, **options))


def test_a_result_depends_on_the_seed_but_not_on_how_items_are_coded():
    baskets, before = dense(24, 80, 0.7), dense(24, 70, 0.6)
    job = job_of(baskets, before)
    recoded = job_of([basket[::-1] for basket in baskets], [basket[::-1] for basket in before])
    mining, genetic = MiningSettings(rules=True), GeneticSettings(evaluations=1_000)
    result = run_job(job, mining, genetic)

    assert run_job(replace(recoded, epoch=3), mining, genetic) == replace(result, epoch=3)
    assert run_job(job, mining, GeneticSettings(evaluations=1_000, seed=result.seed)) == result
    assert run_job(replace(job, stream="other"), mining, genetic).itemsets != result.itemsets


def test_the_same_seed_gives_the_same_result_without_the_jit():
    baskets, before = dense(14, 400, 0.7), dense(14, 100, 0.5)
    call = f"evolve({baskets}, {before}, min_support=0.4, evaluations=700, seed=3, rules=True)"
    plain = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-"],
        input=f"from driftset import evolve\nprint({call})",
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    result = eval(call)
    assert result.stopped == "budget"
    assert plain.stdout == f"{result}\n", plain.stderr


def test_a_result_is_brief_unless_more_is_asked_for():
    baskets = dense(16, 200, 0.7)
    whole = evolve(baskets, min_support=0.01, seed=0)
    job = run_job(job_of(baskets), MiningSettings(min_support=0.01), GeneticSettings(seed=0))
    for brief in (evolve(baskets, seed=0), job):
        assert 2e5 < len(wire.encode(brief)) < 1.1e6 < len(wire.encode(whole)) / 3
        assert (brief.stopped, whole.stopped) == ("budget", "converged")
        assert counts(brief).items() < counts(whole).items()
    assert evolve(baskets, seed=0).itemsets[:100] == whole.itemsets[:100]


@pytest.mark.parametrize("suspects", [(), (("new",),)])
@pytest.mark.parametrize("trigger", ["drift", "settled"])
def test_a_superseded_job_gives_the_same_causes_and_times_and_says_so(trigger, suspects):
    after = [[*basket, "new"] if n % 3 else basket for n, basket in enumerate(dense(16, 200, 0.7))]
    job = job_of(after, dense(16, 200, 0.7, seed=1), trigger)
    job = replace(
        job, suspects=suspects, baskets=replace(job.baskets, times=np.arange(200) * 1_000)
    )
    full = run_job(job, MiningSettings(), GeneticSettings())
    cut = run_job(job, MiningSettings(), GeneticSettings(), superseded=True)
    assert [cause.items for cause in full.causes] == [("new",)]
    assert (cut.causes, cut.itemsets, cut.superseded, full.superseded) == (
        full.causes,
        [],
        True,
        False,
    )
    assert (cut.start_time.timestamp(), cut.end_time.timestamp()) == (0, 199)
    assert wire.decode(wire.encode(cut)) == cut


@pytest.mark.parametrize(
    ("suspects", "order"),
    [((), ["loud", "soft"]), ((("soft",),), ["soft", "loud"]), ((("any",),), ["loud", "soft"])],
    ids=["no event", "its cause", "not significant"],
)
def test_the_first_cause_concerns_the_event(suspects, order):
    after = [["any", "loud"]] * 200 + [["any", "soft"]] * 40 + [["any"]] * 760
    job = replace(job_of(after, [["any"]] * 2_000, "drift"), suspects=suspects)
    causes = run_job(job, MiningSettings(), GeneticSettings()).causes
    assert [item for cause in causes for item in cause.items] == order


def test_when_all_rates_move_alike_the_result_gives_the_overall_rate():
    baskets = [[f"host={n % 3}"] for n in range(3_000)]
    calm, storm = ([n % every == 0 for n in range(3_000)] for every in (100, 2))
    result = evolve(baskets, baskets, targets=storm, targets_before=calm)
    assert (result.causes, result.rate_before, result.rate) == ([], 0.01, 0.5)
    assert wire.decode(wire.encode(result)) == result
    assert evolve(baskets, baskets).rate is None


def test_with_targets_the_fittest_itemset_is_where_the_rate_rose():
    baskets = dense(6, 2_000, 0.5, seed=1)
    calm = [n % 20 == 0 or "i05" in basket for n, basket in enumerate(baskets)]
    failing = [t or {"i01", "i02"} <= set(b) for t, b in zip(calm, baskets, strict=True)]
    result = evolve(baskets, baskets, targets=failing, targets_before=calm)
    assert result.causes[0].items == result.itemsets[0].items == ("i01", "i02")
    assert result.causes[0].rate == result.itemsets[0].rate == 1
    assert [cause.items for cause in evolve(baskets, targets=calm).causes] == [("i05",)]
    with pytest.raises(InputError, match="targets_before"):
        evolve(baskets, baskets, targets=calm)


def test_a_cancelled_search_ends_at_the_next_check():
    answers = iter([False, False, True])
    job = job_of(dense(24, 80, 0.7))
    genetic = GeneticSettings(evaluations=10**6)
    assert run_job(job, MiningSettings(), genetic, answers.__next__) is None


def test_the_longest_baskets():
    wide = [str(item) for item in range(10_000)]
    result = evolve([wide, wide, wide[:5_000], ["other"]])
    assert [(len(i.items), i.count) for i in result.itemsets] == [(5_000, 3), (10_000, 2)]


def test_long_itemsets_and_long_names_do_not_make_a_result_larger():
    baskets = [[item.rjust(200, "x") for item in basket] for basket in dense(600, 20, 0.99)]
    result = evolve(baskets, min_count=2)
    assert result.stopped == "budget"
    assert 30e6 < len(wire.encode(result)) < 40e6


def test_a_job_keeps_the_latest_baskets_that_fit(monkeypatch):
    monkeypatch.setattr(jobs, "MAX_ITEMS", 7)
    job = job_of([["x", "y"]] * 5 + [["a", "b"]] * 3, [["a", "b"]] * 7 + [["c", "d"]])
    result = run_job(job, MiningSettings(), GeneticSettings())
    assert (result.start, result.end, counts(result)) == (5, 8, {("a", "b"): 3})
    assert result.itemsets[0].support_before == 2 / 3


def test_values_are_cleaned_and_a_window_takes_the_last_baskets():
    result = evolve([["x", "y"]] * 3 + [[7, "a", "a"], ["7", " a", None]], window=2)
    assert (result.start, result.end, counts(result)) == (3, 5, {("7", "a"): 2})


def test_mistakes_are_named():
    with pytest.raises(SettingsError, match="no option 'generation'"):
        evolve([], generation=5)
    with pytest.raises(SettingsError, match="--crossover"):
        evolve([], crossover=2)
    with pytest.raises(InputError, match="a basket must be"):
        evolve(["bread milk"])


@pytest.mark.parametrize("detector", ["scan", "items"])
@pytest.mark.parametrize("spell", [1_000, 2_000])
def test_each_settled_concept_of_the_papers_set_up_is_found_whole(detector, spell):
    small = SyntheticSettings(baskets=20, patterns=4, catalog_size=100)
    concepts = [list(quest_stream(small, seed)) for seed in range(3)]
    stream = list(
        replayed_stream(concepts, SyntheticSettings(baskets=3 * spell, switch_every=spell))
    )
    mining = MiningSettings(window=100, min_support=0.25, min_confidence=0.5)
    results = Pipeline(mining, DriftSettings(detector=detector)).add(map(list, stream))
    jobs = [job for job in results if isinstance(job, Job) and job.trigger != "drift"]

    assert {(job.end - 1) // spell for job in jobs} == {0, 1, 2}
    for job in jobs:
        found = counts(run_job(job, mining, GeneticSettings()))
        assert found == wanted(stream[job.start : job.end], 13) != {}


def test_a_search_at_a_drift_is_a_first_look_unless_a_budget_is_given():
    everything = set("abcdefghijklmno")  # every subset is closed
    job = Job("all", 1, "drift", "id", 0, Batch.of([everything - {i} for i in everything]), None)
    first_look = run_job(job, MiningSettings(), GeneticSettings())
    given = run_job(job, MiningSettings(), GeneticSettings(evaluations=10_000_000))
    roomy = MiningSettings(max_itemsets=200_000)
    settled = run_job(replace(job, trigger="settled"), roomy, GeneticSettings())
    assert first_look.stopped == "budget"
    assert counts(first_look).items() < counts(given).items()
    assert len(given.itemsets) == len(settled.itemsets) == 2**15 - 2 * 16
