"""The paper's rule, against a recount of every window."""

from collections import Counter
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.planted import Stream, monitored
from driftset.batch import Batch
from driftset.drift.monitor import Monitor
from driftset.results.messages import Drift
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from tests.drift.streams import repeated, shop


def naive_alarms(windows, share):
    """From each position's full window, the items that joined or left with their supports."""
    alarms, last = {}, None
    for position, window in windows.items():
        counts = Counter(item for basket in window for item in basket)
        supports = Counter({item: count / len(window) for item, count in counts.items()})
        frequent = {item for item, count in counts.items() if count > len(window) * share}
        if last and frequent != last[0] and len(frequent) >= 2:
            moved = frequent ^ last[0]
            alarms[position] = {((item,), last[1][item], supports[item]) for item in moved}
        last = frequent, supports
    return alarms


def alarms_of(events):
    return {
        event.position: {(c.items, c.support_before, c.support_after) for c in event.changes}
        for event in events
    }


BASKETS = st.lists(st.sets(st.sampled_from("abcde")).map(sorted), min_size=20, max_size=60)
SHARES = st.sampled_from(["0.1", "0.3", "0.5", "0.7", "1", "0.333333333333333333"])


@given(BASKETS, st.integers(1, 12), SHARES, SHARES)
def test_count_windows(baskets, window, support, confidence):
    options = {"window": window, "min_support": support, "min_confidence": confidence}
    events, _ = monitored(Batch.of(baskets), detector="items", **options)
    windows = {end: baskets[end - window : end] for end in range(window, len(baskets) + 1)}
    assert alarms_of(events) == naive_alarms(windows, Fraction(support) * Fraction(confidence))


@given(BASKETS, st.lists(st.integers(1, 25), min_size=60, max_size=60), SHARES)
def test_time_windows(baskets, sizes, support):
    ends = np.arange(1, len(baskets) + 1)
    evicted = np.maximum.accumulate(np.maximum(ends - sizes[: len(baskets)], 0))
    mining = MiningSettings(window="1h", min_support=support)
    monitor = Monitor(mining, DriftSettings(detector="items"), stream="all", epoch=1)
    events = [each for each in monitor.add(Batch.of(baskets), evicted) if isinstance(each, Drift)]
    windows = {end: baskets[start:end] for start, end in zip(evicted, ends, strict=True) if start}
    assert alarms_of(events) == naive_alarms(windows, Fraction(support) / 2)


def test_a_least_count_stands_in_for_window_times_support():
    baskets = repeated(("ab", 100), ("abc", 50))
    (event,), _ = monitored(baskets, detector="items", window=100, min_count=40)
    assert event.position == 121


def test_the_papers_window_gets_a_job_for_every_alarm():
    baskets = Stream(shop(), 1_000, seed=0).baskets()
    events, jobs = monitored(baskets, detector="items", window=100, min_support=0.25)
    assert len(events) > 50
    assert [(job.drift_id, job.start, job.end) for job in jobs if job.trigger == "drift"] == [
        (event.id, event.position - 100, event.position) for event in events
    ]


def test_a_storm_of_alarms_on_a_large_window_shares_a_few_jobs():
    events, jobs = monitored(Stream(shop(), 30_000, seed=0).baskets(), detector="items")
    assert len(events) > 500
    assert 7 <= len(jobs) <= 10
    assert {len(job.baskets) for job in jobs} == {10_000}
