"""The short form of the fault suite. `python -m tests.faults` is the long one."""

from functools import partial

import pytest

from tests.faults import faults, plans
from tests.faults.changes import ChangeTrial
from tests.faults.trial import BROKER_PROPERTIES


@pytest.fixture(scope="module")
def cluster(driftset_start_cluster):
    return driftset_start_cluster(properties=BROKER_PROPERTIES)


def test_nothing_is_lost_or_counted_twice_under_faults(cluster, tmp_path):
    plan = [
        partial(faults.crash_at, write="pack", stored=True),
        partial(faults.crash_at, write="drift event", stored=False),
        partial(faults.crash_at, write="second chunk of a checkpoint", stored=True),
        partial(faults.crash_at, write="second part of a snapshot", stored=False),
        partial(faults.pause_at, write="deletion of state", stored=False),
        partial(faults.wake_when_quiet, write="row"),
        partial(faults.reject_writes, topic="packs"),
        faults.kill,
        faults.join_or_leave,
        faults.restart_broker,
        faults.kill_all_after_compaction,
        faults.abort_transactions,
        faults.add_partition,
        faults.recreate_topic,
    ]
    assert plans.run(cluster, tmp_path, plans.shuffled(plan, seed=1), seed=1) > 100


def test_the_books_balance_with_time_windows_and_wrong_clocks(cluster, tmp_path):
    plan = [partial(faults.crash_at, write="logged pack", stored=False), faults.pause]
    assert plans.run(cluster, tmp_path, plan, seed=2, timed=True) > 20


def test_change_events_in_views_come_through_faults(cluster, tmp_path):
    plan = [
        partial(faults.crash_at, write="pack", stored=True),
        partial(faults.crash_at, write="last chunk of a checkpoint", stored=True),
    ]
    assert plans.run(cluster, tmp_path, plan, seed=3, kind=ChangeTrial) > 10


@pytest.mark.parametrize(
    ("bug", "fault"),
    [
        ("no deduplication", partial(faults.crash_at, write="pack", stored=True)),
        ("no awaited writes", partial(faults.reject_writes, topic="packs", patience=2)),
    ],
)
def test_the_suite_fails_without_a_safeguard(cluster, tmp_path, bug, fault):
    with pytest.raises(AssertionError, match="wrong snapshot"):
        plans.run(cluster, tmp_path, [fault], seed=1, bug=bug)


@pytest.mark.slow
def test_the_suite_fails_without_the_repair_of_rows(cluster, tmp_path):
    # Several, as a young window has lost few itemsets, and a rebalance rewrites the others.
    plan = [partial(faults.wake_when_quiet, write="row")] * 4
    with pytest.raises(TimeoutError, match="no stale row"):
        plans.run(cluster, tmp_path, plan, seed=1, bug="no repair of rows")


def test_the_loss_of_a_leader_loses_nothing(driftset_start_cluster, tmp_path):
    cluster = driftset_start_cluster(nodes=3, properties=BROKER_PROPERTIES)
    assert plans.run(cluster, tmp_path, [faults.lose_leader], seed=1)
