"""What holds under every detector."""

import json
import tracemalloc
from dataclasses import replace
from operator import add

import numpy as np
import pytest

from benchmarks.planted import Stream, with_cohort
from driftset.batch import Batch
from driftset.drift.monitor import Monitor
from driftset.genetic.job import Job
from driftset.pipeline import Pipeline
from driftset.results.messages import Drift
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from tests.drift.streams import drawn, during, repeated, shop, web_log

pytestmark = pytest.mark.parametrize("detector", ["scan", "items"])


def settings(**options):
    return MiningSettings.among(options), DriftSettings.among(options)


def monitor_of(position=0, **options):
    return Monitor(*settings(**options), stream="north", epoch=1, position=position)


def stored(monitor):
    """The state after a trip through JSON, which admits nothing but plain values and arrays."""

    def encode(array):
        return {"dtype": str(array.dtype), "cells": array.tolist()}

    def decode(value):
        if not isinstance(value, dict):
            return value
        if "dtype" in value:
            return np.array(value["cells"], value["dtype"])
        return {key: decode(each) for key, each in value.items()}

    return decode(json.loads(json.dumps(monitor.dump(), default=encode)))


def reloaded(monitor, **options):
    heir = monitor_of(**options)
    heir.restore(stored(monitor))
    return heir


def plain(result):
    if isinstance(result, Drift):
        return result
    baskets = {"baskets": result.baskets, "before": result.before or []}
    targets = result.baskets.targets
    columns = {"targets": None if targets is None else targets.tolist()}
    return (
        vars(result) | columns | {key: list(map(frozenset, each)) for key, each in baskets.items()}
    )


def scrambled(batch, random):
    """The same baskets with their names and items in another order, and some unused names."""
    baskets = Batch.of([random.permutation(basket).tolist() for basket in batch])
    names = [*baskets.names, "unused", "also unused"]
    order = random.permutation(len(names))
    codes = order.argsort().astype(np.int32)[baskets.codes]
    return replace(
        batch, names=[names[code] for code in order], codes=codes, offsets=baskets.offsets
    )


def evictions(window, length):
    if isinstance(window, int):
        return np.maximum(np.arange(1, length + 1) - window, 0)
    # A time window of 250 to 1,000 baskets that loses them in bursts.
    sizes = np.random.default_rng(1).integers(250, 1_000, length // 50).repeat(50)
    return np.maximum.accumulate(np.maximum(np.arange(1, length + 1) - sizes, 0))


def changing():
    stream = Stream(shop(), 9_000, seed=1)
    stream.replace(1_500)
    stream.replace(2_500, ramp=2_500)
    stream.reshuffle(7_000)
    return stream.baskets()


def bursty():
    """With repeats, times, and a change that ends and comes again, until it is a cycle."""
    spells = [(start, start + 1_000, 0.5) for start in range(1_500, 12_000, 2_500)]
    baskets = drawn(12_000, 0, z=during(12_000, 0.02, *spells), y=0.3)
    baskets = baskets.take(np.arange(12_000) // 2 * 2)
    return replace(baskets, times=np.arange(12_000) * 1_000)


def failing():
    return with_cohort(web_log().slice(0, 14_000), 1, factor=25, start=4_000, failing=12)


def tied():
    """Concepts of 150 items with equal counts, more than any ranking holds."""
    concepts = [[[f"{name} {item}" for item in range(150)], []] for name in "abc"]
    return Batch.of([basket for concept in concepts for basket in concept * 200])


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (changing, {"window": 100, "min_support": 0.3}),
        (changing, {"window": 1_500, "min_support": 0.2, "max_job_baskets": 400}),
        (changing, {"window": "1h", "min_support": 0.3, "horizon": 2_000}),
        (bursty, {"window": 2_000, "min_support": 0.5}),
        (failing, {"window": 2_500, "min_support": 0.66}),
        (tied, {"window": 100}),
    ],
)
def test_results_depend_on_the_baskets_alone(detector, make, options):
    options = options | {"detector": detector}
    baskets = make()
    evicted = evictions(options["window"], len(baskets))
    expected = monitor_of(**options).add(baskets, evicted)
    assert {job.trigger for job in expected if isinstance(job, Job)} >= {"filled", "drift"}
    positions = [each.end if isinstance(each, Job) else each.position for each in expected]
    assert positions == sorted(positions)

    random = np.random.default_rng(2)
    around_results = np.add.outer(random.choice(positions, 8), [-1, 0, 1]).ravel()
    cuts = np.sort([0, 0, 1, *random.integers(len(baskets), size=60), *around_results])
    monitor, results = monitor_of(**options), []
    for start, end in zip(cuts, [*cuts[1:], len(baskets)], strict=True):
        if random.random() < 0.5:
            monitor = reloaded(monitor, **options)
        results += monitor.add(scrambled(baskets.slice(start, end), random), evicted[start:end])
    assert list(map(plain, results)) == list(map(plain, expected))


def test_baskets_one_at_a_time_give_the_same_results(detector):
    baskets = replace(repeated(("ab", 300), ("cd", 200), ("ab", 200)), times=np.arange(700))
    evicted, monitor = evictions(100, 700), monitor_of(detector=detector, window=100)
    results = [
        r for n in range(700) for r in monitor.add(baskets.slice(n, n + 1), evicted[n : n + 1])
    ]
    expected = monitor_of(detector=detector, window=100).add(baskets, evicted)
    assert list(map(plain, results)) == list(map(plain, expected))


def test_jobs_hold_the_baskets_they_claim_even_after_the_stream_moves_on(detector):
    baskets = changing()
    results = monitor_of(detector=detector, window=300, min_support=0.3).add(
        baskets, evictions(300, len(baskets))
    )
    stream, jobs = list(baskets), [each for each in results if isinstance(each, Job)]
    assert len(jobs) > 4
    for job in jobs:
        assert list(job.baskets) == stream[job.start : job.end]
        stored = Job.load(job.dump())
        assert list(stored.baskets) == stream[job.start : job.end]
        assert list(stored.before or ()) == list(job.before or ())


def test_memory_and_state_stay_flat_while_the_vocabulary_turns_over(detector):
    def batch(step):
        return Batch.of(
            [["a", "b", f"{step} {row % 5}", f"order {step} {row}"] for row in range(100)]
        )

    pipeline = Pipeline(detector=detector, window=200)
    Pipeline(detector=detector, window=200).add(changing())  # compiles
    held = []
    tracemalloc.start()
    for step in range(300):
        pipeline.add(batch(step))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[200:]) < max(held[:200]) + 200_000 < 1_500_000
    assert len(pipeline.dump()["monitor"]["history"]["baskets"]["names"]) < 2_500


@pytest.mark.parametrize("step", [7, 300, 5_000])
def test_ids_that_the_window_releases_and_gives_out_again_change_no_result(detector, step):
    """Some names never come back. Others do, once the window has lost them but not the detector."""
    extras = [(f"order {row}", f"client {row // 3 % 110}") for row in range(9_000)]
    baskets = Batch.of(list(map(add, changing(), extras)))
    options = {"detector": detector, "window": 100, "min_support": 0.3}
    pipeline, results = Pipeline(stream="north", **options), []
    for start in range(0, len(baskets), step):
        results += pipeline.add(baskets.slice(start, min(start + step, len(baskets))))
    expected = monitor_of(**options).add(baskets, evictions(100, len(baskets)))
    assert len(expected) > 3
    assert list(map(plain, results)) == list(map(plain, expected))
    assert step > 300 or len(pipeline.miner.vocabulary.names) < len(baskets.names)


def test_a_monitor_can_start_in_a_running_stream(detector):
    baskets = repeated(("ab", 1_000), ("cd", 500))
    monitor = monitor_of(position=5_003, detector=detector, window=100)
    filled, event, *_ = monitor.add(baskets, np.arange(4_904, 6_404))
    assert (filled.trigger, filled.start, filled.end) == ("filled", 5_003, 5_103)
    assert 6_003 <= event.change_position < event.position < 6_030


@pytest.mark.parametrize("earlier", ["scan", "items", "off"])
@pytest.mark.parametrize("window", [30, 300, 3_000])
def test_state_loads_under_other_settings(detector, earlier, window):
    monitor = monitor_of(detector=earlier, window=300)
    monitor.add(repeated(("xy", 1_500), ("ab", 1_501)), evictions(300, 3_001))
    monitor = reloaded(monitor, detector=detector, window=window, min_support=0.1)
    baskets = repeated(("ab", 3_100), ("cd", 400))
    results = monitor.add(baskets, evictions(window, 6_501)[3_001:])
    events = [each for each in results if isinstance(each, Drift)]
    assert events
    assert all(event.position > 6_101 for event in events)


@pytest.mark.parametrize("basket", ["a", "ab", ""])
def test_constant_data_is_no_drift(detector, basket):
    results = monitor_of(detector=detector, window=100).add(
        repeated((basket, 2_000)), evictions(100, 2_000)
    )
    assert [job.trigger for job in results] == ["filled"]


def test_baskets_of_ten_thousand_items(detector):
    old, new = ([f"{name} {item}" for item in range(10_000)] for name in ("old", "new"))
    baskets = Batch.of([old, new]).take(np.repeat([0, 1], [112, 16]))
    results = monitor_of(detector=detector, window=20).add(baskets, evictions(20, 128))
    assert [each.change_position for each in results if isinstance(each, Drift)] == [112]


def test_events_and_jobs_carry_the_times_of_their_baskets(detector):
    baskets = replace(repeated(("ab", 1_000), ("cd", 500)), times=np.arange(1_500) * 1_000)
    monitor = monitor_of(detector=detector, window=100)
    _, event, job, *_ = monitor.add(baskets, evictions(100, 1_500))
    assert event.time.timestamp() == event.position - 1
    assert event.change_time.timestamp() == event.change_position
    assert job.baskets.times.tolist() == list(range(1_000 * job.start, 1_000 * job.end, 1_000))


def test_a_dump_of_format_1_carries_on(detector):
    past = repeated(("ab", 1_000))
    baskets = {"names": ["a", "b"], "codes": past.codes, "lengths": past.lengths, "times": None}
    scan = {"start": 208, "precedent": {"start": 0, "end": 200, "moves": [[["a"], 1]]}}
    state = {
        "history": {"start": 0, "baskets": baskets},
        "edge": 900,
        "pending": {"settled": {"since": 950, "drift_id": "old", "before": None}},
        "last_drift_job": 208,
        "detectors": {detector: scan if detector == "scan" else {}},
    }
    monitor = monitor_of(detector=detector, window=100)
    monitor.restore(state)
    later = replace(repeated(("ab", 60), ("cd", 200)), times=np.arange(260))
    settled, event, *_ = monitor.add(later, evictions(100, 1_260)[1_000:])
    assert (settled.drift_id, settled.end, settled.baskets.times) == ("old", 1_050, None)
    assert 1_060 <= event.change_position < event.position < 1_100
    assert event.time is not None
