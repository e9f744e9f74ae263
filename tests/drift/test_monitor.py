"""Event ids, and when the genetic algorithm runs on what."""

import numpy as np
import pytest

from benchmarks.planted import monitored, paper_stream
from driftset.drift.monitor import Monitor
from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.results.messages import Drift
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MiningSettings
from tests.drift.streams import repeated
from tests.oracles import closed_by_intersection

SWITCH = repeated(("ab", 1_000), ("cd", 1_500))


def spans(jobs):
    return [(job.trigger, job.start, job.end) for job in jobs]


def test_jobs_run_when_the_window_fills_at_a_drift_and_when_it_has_turned_over():
    (event,), (filled, drift, settled) = monitored(SWITCH, window=500)
    assert spans([filled, drift, settled]) == [
        ("filled", 0, 500),
        ("drift", 1_000, event.position),
        ("settled", 1_000, 1_500),
    ]
    assert (filled.drift_id, filled.before) == (None, None)
    for job in (drift, settled):
        assert job.drift_id == event.id
        assert set(job.before) == {("a", "b")}


def test_a_drift_before_the_window_fills_does_not_cancel_its_job():
    _, (_, *later) = monitored(SWITCH, window=1_200)
    assert spans(later) == [("filled", 0, 1_200), ("settled", 1_000, 2_200)]


def test_a_window_that_turned_over_before_the_alarm_settles_at_once():
    (event,), jobs = monitored(SWITCH, window=5)
    assert spans(jobs)[-1] == ("settled", event.position - 5, event.position)


def test_only_the_latest_of_two_close_drifts_settles():
    (_, second), jobs = monitored(repeated(("abc", 1_000), ("def", 300), ("ghi", 600)), window=500)
    assert [(job.drift_id, job.start) for job in jobs if job.trigger == "settled"] == [
        (second.id, 1_300)
    ]


def test_a_job_holds_at_most_the_stated_number_of_the_latest_baskets():
    _, (filled, _, settled) = monitored(SWITCH, window=900, max_job_baskets=200)
    assert spans([filled, settled]) == [("filled", 700, 900), ("settled", 1_700, 1_900)]
    assert len(settled.before) == 200


def test_the_stored_history_does_not_follow_a_huge_window():
    mining, drift = MiningSettings(window=1_000_000), DriftSettings(max_job_baskets=20_000)
    monitor = Monitor(mining, drift, stream="all", epoch=1)
    monitor.add(repeated(("ab", 100_000)), np.zeros(100_000, np.int64))
    assert len(monitor.dump()["history"]["baskets"]["lengths"]) == 20_000


def test_a_time_window_fills_and_turns_over_by_its_evictions():
    evicted = np.zeros(len(SWITCH), np.int64)
    evicted[299:], evicted[1_399:], evicted[1_699:] = 40, 999, 1_020
    monitor = Monitor(MiningSettings(window="1h"), DriftSettings(), stream="all", epoch=1)
    filled, _, settled = (each for each in monitor.add(SWITCH, evicted) if isinstance(each, Job))
    assert spans([filled, settled]) == [("filled", 40, 300), ("settled", 1_020, 1_700)]


def test_ids_differ_by_stream_epoch_and_position():
    ids = []
    for stream, epoch, position in [("a", 1, 0), ("b", 1, 0), ("a", 2, 0), ("a", 1, 64)] * 2:
        place = {"stream": stream, "epoch": epoch, "position": position}
        monitor = Monitor(MiningSettings(), DriftSettings(), **place)
        results = monitor.add(SWITCH, np.zeros(len(SWITCH), np.int64))
        assert {(each.stream, each.epoch) for each in results} == {(stream, epoch)}
        ids += [each.id for each in results if isinstance(each, Drift)]
    assert ids[:4] == ids[4:]
    assert len(set(ids)) == 4


def test_detector_off_gives_no_events_and_no_jobs():
    assert monitored(SWITCH, window=100, detector="off") == ([], [])


@pytest.mark.parametrize("detector", ["scan", "items"])
@pytest.mark.parametrize("every", [1_000, 2_000])
def test_the_papers_set_up_finds_every_switch_and_each_settled_concept(detector, every):
    options = {"window": 100, "min_support": 0.25, "min_confidence": 0.5}
    baskets, files = paper_stream(every, concepts=6, seed=every)
    events, jobs = monitored(baskets, detector=detector, **options)
    assert {event.position // every for event in events} == {1, 2, 3, 4, 5}
    assert all(event.position % every <= 100 for event in events)
    settled = {job.end // every: job for job in jobs if job.trigger != "drift"}
    for index, file in enumerate(files):
        mined = run_job(settled[index], MiningSettings(**options), GeneticSettings())
        wanted = {items for items in closed_by_intersection(file * 5, 13) if len(items) > 1}
        assert {itemset.items for itemset in mined.itemsets} >= wanted != set()
