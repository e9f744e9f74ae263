from unittest.mock import Mock

from confluent_kafka import KafkaError, KafkaException

from driftset.dashboard import following
from driftset.dashboard.board import Board
from driftset.dashboard.health import Health, Progress, Reading


def reading(time, read=0, lag=0, *, members=1, packs_lag=0, letters=0):
    miner = Progress(members, 0, packs_lag)
    return Reading(time, Progress(members, read, lag), miner, letters, "no items")


def status_after(readings, *, later=0, empty=False):
    health = Health()
    for each in readings:
        health.add(each)
    return health.status(each.time + later, empty=empty)


def test_a_quiet_input_is_no_fault():
    assert status_after(reading(t, 100 * t, lag=50) for t in range(60)).title == "Live"
    quiet = status_after(reading(t, 100 * min(t, 5)) for t in range(60))
    assert (quiet.level, quiet.title) == ("quiet", "Input quiet")


def test_a_worker_that_is_gone_stuck_or_slow_is_told_apart():
    gone = status_after([reading(0, lag=1_200, members=0)])
    assert (gone.title, "1,200" in gone.detail) == ("No worker", True)
    assert status_after(reading(t, 10, lag=t) for t in range(10)).level == "quiet"
    assert "intake" in status_after(reading(t, 10, lag=t) for t in range(20)).detail
    assert "miner" in status_after(reading(t, t, packs_lag=t) for t in range(20)).detail
    assert status_after(reading(t, 100 * t, lag=500 * t) for t in range(20)).title == "Behind"


def test_a_flood_of_dead_letters_shows_until_good_records_come():
    flood = [reading(t, 100 * min(t, 5), letters=100 * min(t, 5)) for t in range(60)]
    assert status_after(flood).detail == "500 for the last 500 records. The last: no items"
    recovery = [reading(60 + t, 500 + 100 * t, letters=500 + t) for t in range(12)]
    assert status_after(flood + recovery).title == "Live"
    assert status_after(flood[-1:], empty=True).title == "Dead letters"
    assert status_after(flood[-1:]).title == "Input quiet"


def test_a_refused_request_is_no_dead_worker(monkeypatch):
    refusal = KafkaException(KafkaError(KafkaError.GROUP_AUTHORIZATION_FAILED))
    monkeypatch.setattr(following, "Probe", lambda _: Mock(read=Mock(side_effect=refusal)))
    board, once = Board("shop"), Mock(is_set=Mock(side_effect=[False, True]))
    following.follow_workers(None, board, once)
    status = board.health.status(0)
    assert (status.title, "authorization" in status.detail) == ("Workers unknown", True)


def test_an_old_reading_is_not_trusted():
    assert status_after([reading(0), reading(1, 100)], later=30).title == "No broker"
