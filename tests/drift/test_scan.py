"""Rates and delays of the scan on seeded streams, and small cases with known answers."""

from fractions import Fraction
from functools import partial
from itertools import product
from math import comb, exp
from statistics import median

import numpy as np
import pytest

from benchmarks.planted import Stream, monitored
from driftset import Drift, Pipeline
from driftset.arrays import offsets_of
from driftset.batch import Batch
from driftset.drift.monitor import Monitor
from driftset.drift.search.fisher import log_factorials, surprise
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from tests.drift.streams import repeated, shop

SEEDS = range(20)


def runs(plant, length=25_000):
    """For each seed, the events and the changes that were planted from about 16,000 on."""
    for seed in SEEDS:
        stream = Stream(shop(), length, seed)
        plant(stream, 16_000 + 37 * seed)
        yield monitored(stream.baskets())[0], stream.planted


def test_the_p_value_is_never_below_fishers_and_close_when_small():
    size, table = 40, log_factorials(40)
    for recent, total in product(range(1, size), range(size + 1)):
        counts = range(max(0, recent + total - size), min(recent, total) + 1)
        ways = {hits: comb(total, hits) * comb(size - total, recent - hits) for hits in counts}
        for hits in counts:
            rose = hits * size >= total * recent
            tail = sum(n for other, n in ways.items() if (other >= hits if rose else other <= hits))
            exact = Fraction(tail, comb(size, recent))
            bound = exp(-surprise(hits, recent, total, size, table))
            assert exact * (1 - 1e-9) <= bound <= (1.1 * exact if exact < 0.01 else 1)


def false_alarms(length, **options):
    random = np.random.default_rng(0)
    return len(monitored(shop().take(random.integers(5_000, size=length)), **options)[0])


@pytest.mark.parametrize("window", [100, 10_000])
def test_at_most_one_false_alarm_in_a_million_baskets(window):
    assert false_alarms(1_000_000, window=window) <= 1


def test_a_larger_budget_is_used_and_kept():
    assert 5 <= false_alarms(200_000, false_alarms=1_000) <= 200


@pytest.mark.parametrize(
    ("plant", "delay", "extra_events"),
    [
        (Stream.replace, 250, 1),
        (Stream.bundle, 500, 1),
        (Stream.separate, 2_000, 1),
        (partial(Stream.replace, ramp=8_000), 2_000, 4),
        (partial(Stream.reshuffle, ramp=8_000), 2_000, 12),
    ],
    ids=["replaced", "bundle", "associations only", "gradual", "gradual concept"],
)
def test_a_change_gets_one_timely_event_that_names_it(plant, delay, extra_events):
    delays, extra = [], 0
    for (first, *others), (change,) in runs(plant):
        assert change.items.intersection(first.changes[0].items)
        delays.append(first.position - change.position)
        extra += len(others)
    assert 0 < median(delays) <= delay
    assert extra <= extra_events


@pytest.mark.parametrize(("ramp", "gap"), [(1, 1_000), (8_000, 6_000)], ids=["after", "during"])
def test_an_unrelated_change_within_the_window_gets_its_own_event(ramp, gap):
    def plant(stream, position):
        stream.replace(position, ramp)
        stream.replace(position + gap)

    separate = 0
    for events, (_, second) in runs(plant, 23_500):
        separate += any(second.items.intersection(e.changes[0].items) for e in events[1:])
    assert separate >= len(SEEDS) - 1


def test_an_event_gives_the_change_point_and_exact_supports():
    stream = Stream(shop(), 6_000, seed=0)
    stream.reshuffle(5_000)
    (event,), (job,) = monitored(baskets := stream.baskets())
    assert abs(event.change_position - 5_000) < 20
    assert len(event.changes) > 3
    before = list(baskets)[: job.start]
    assert list(map(set, job.before)) == list(map(set, before[-2_000:]))
    for change in event.changes:
        supports = [
            sum(set(change.items) <= set(basket) for basket in part) / len(part)
            for part in (before, job.baskets)
        ]
        assert [change.support_before, change.support_after] == supports
        assert 0 < change.p_value < 0.01
    shifts = [abs(change.support_after - change.support_before) for change in event.changes[1:]]
    assert shifts == sorted(shifts, reverse=True)


def test_a_change_that_only_a_triple_shows():
    random = np.random.default_rng(0)
    held = random.random((8_000, 3)) < 0.5
    held[4_000:, 2] = held[4_000:, 0] ^ held[4_000:, 1]
    (event,), _ = monitored(Batch.of([np.array(list("abc"))[row].tolist() for row in held]))
    assert event.changes[0].items == ("a", "b", "c")


def test_a_shift_below_the_least_stays_quiet_however_significant():
    baskets = Batch.of(
        [["a", "z"] if n > 200_000 and n % 500 == 0 else ["a"] for n in range(300_000)]
    )
    assert monitored(baskets, horizon=300_000)[0] == []
    (event,), _ = monitored(baskets, horizon=300_000, min_shift="0.1%")
    assert event.changes[0].items == ("z",)


def test_a_jump_in_the_very_item_that_is_creeping_up_gets_its_own_event():
    random = np.random.default_rng(0)
    supports = np.concatenate([np.full(3_000, 0.01), np.linspace(0.01, 0.1, 3_048), np.ones(200)])
    held = random.random(len(supports)) < supports
    events, _ = monitored(Batch.of([["a", "z"] if row else ["a"] for row in held]))
    assert len(events) == 2
    assert abs(events[1].change_position - 6_048) < 5


@pytest.mark.parametrize("window", [100, 1_000, 10_000])
class TestSmallCases:
    def test_a_switch_is_one_event_and_no_storm(self, window):
        (event,), _ = monitored(repeated(("ab", 1_000), ("cd", 1_000)), window=window)
        assert event.change_position == 1_000
        assert {change.items for change in event.changes} >= {("a",), ("b",), ("c",), ("d",)}

    def test_an_unseen_item_is_named(self, window):
        baskets = repeated(("a", 500), *[("a", 1), ("z", 1)] * 250)
        (event,), _ = monitored(baskets, window=window)
        assert ("z",) in [change.items for change in event.changes]

    def test_a_change_back_is_a_new_event(self, window):
        events, _ = monitored(repeated(("ab", 1_000), ("cd", 400), ("ab", 400)), window=window)
        assert [event.change_position for event in events] == [1_000, 1_400]

    def test_a_second_step_in_the_same_direction_is_a_new_event(self, window):
        baskets = repeated(("a", 1_000), *[("a", 2), ("az", 1)] * 300, ("az", 300))
        assert len(monitored(baskets, window=window)[0]) == 2


def test_wide_baskets_shorten_the_history_instead_of_filling_memory():
    random, names = np.random.default_rng(0), [f"item {n}" for n in range(3_000)]
    held = np.ones((256, 3_000), np.bool_)
    held[:, :20] = random.random((256, 20)) < 0.95
    source = Batch(names, held.nonzero()[1].astype(np.int32), offsets_of(held.sum(axis=1)))
    monitor = Monitor(MiningSettings(), DriftSettings(max_job_baskets=100), stream="all", epoch=1)
    for _ in range(12):
        assert not monitor.add(source.take(random.integers(256, size=256)), np.zeros(256, np.int64))
    assert len(monitor.dump()["history"]["baskets"]["codes"]) <= 2_000_000


def test_a_change_is_found_among_hundreds_of_thousands_of_ids():
    """The arrays by item have cells of different sizes, and so outgrow their room apart."""
    size, change, ids, step = 45_000, 44_000, 8, 500
    names = ["old", "new", *map(str, range(size * ids))]
    cells = np.c_[np.arange(size) >= change, np.arange(size * ids).reshape(size, ids) + 2]
    baskets = Batch(names, cells.ravel().astype(np.int32), np.arange(size + 1) * (ids + 1))
    pipeline, results = Pipeline(), []
    for start in range(0, size, step):
        results += pipeline.add(baskets.slice(start, start + step))
    [event] = [result for result in results if isinstance(result, Drift)]
    assert event.change_position == change
    assert {moved.items for moved in event.changes} == {("old",), ("new",)}
