"""Restarts, changes of settings, resets and losses, on Apache Kafka."""

import re
import threading
import time
from dataclasses import replace

import pytest
from click.testing import CliRunner
from confluent_kafka import OFFSET_END, TopicPartition

from driftset.cli import driftset
from driftset.kafka.embedded import EmbeddedBroker
from driftset.kafka.names import partition_of
from driftset.pipeline import Pipeline
from driftset.streaming.miner.agent import MinerAgent
from driftset.streaming.miner.partition import Partition
from driftset.streaming.topics.offsets import NO_ID, PartitionLookup
from driftset.testing.broker import Broker
from driftset.testing.support import free_port, wait_for
from tests.faults.oracle import counts_in
from tests.oracles import closed_by_intersection
from tests.streaming.conftest import App
from tests.streaming.samples import baskets_of

BASKETS = baskets_of(600)


def reset(app):
    return CliRunner().invoke(
        driftset, ["reset", "--broker", app.broker.address, "--app", app.name]
    )


def delete_records(app, topic, partition=0):
    everything = TopicPartition(topic, partition, OFFSET_END)
    [answer] = app.broker.admin.delete_records([everything]).values()
    answer.result()


def run_once(app, **options):
    app.send(BASKETS[:300])
    worker = app.start(window=200, **options)
    app.snapshot(300)
    assert worker.stop() == 0
    return worker


def test_a_restart_carries_on_from_the_table_alone(app):
    worker = run_once(app)
    [group] = app.broker.admin.describe_consumer_groups([f"{app.name}.miner"]).values()
    assert group.result().members == []
    delete_records(app, app.topic)
    delete_records(app, f"{app.name}.packs", partition_of("all", 4))
    app.send(BASKETS[300:350])
    worker.start()
    assert counts_in(app.snapshot(350)) == closed_by_intersection(BASKETS[150:350], 5)
    wait_for(lambda: not app.snapshots().stale_keys(), "the old snapshot to be deleted")
    assert not [line for line in worker.log.splitlines() if " info " not in line]


def test_it_runs_on_the_embedded_broker(tmp_path):
    with EmbeddedBroker() as embedded, App(Broker(embedded.address, ""), "app", tmp_path) as app:
        run_once(app)
        assert counts_in(app.snapshot(300)) == closed_by_intersection(BASKETS[100:300], 5)


def partitions_of(worker):
    assignments = re.findall(r"mining partitions (.*)", worker.log)
    return assignments[-1] if assignments else ""


def test_three_workers_share_the_streams_and_give_what_one_gives(app):
    streams = {f"store-{n}": baskets_of(300, seed=n) for n in range(12)}
    workers = [app.launch(window=200, stream="@key", partitions=3) for _ in range(3)]
    wait_for(lambda: sorted(map(partitions_of, workers)) == ["0", "1", "2"], "a partition each")
    for stream, baskets in streams.items():
        app.send(baskets, key=stream.encode())
    for stream, baskets in streams.items():
        assert counts_in(app.snapshot(300, stream)) == closed_by_intersection(baskets[-200:], 5)
    shares = [worker.metric("driftset_baskets_total") for worker in workers]
    assert sum(shares) == 12 * 300
    assert all(shares)


def test_a_changed_window_and_threshold_apply_in_a_new_epoch(app):
    run_once(app)
    app.start(window=100, min_count=2)
    assert counts_in(app.snapshot(300, epoch=2)) == closed_by_intersection(BASKETS[200:300], 2)
    wait_for(lambda: not app.snapshots().stale_keys(), "the old epoch to be deleted")


def test_a_change_that_cannot_apply_is_refused_until_a_reset(app):
    worker = run_once(app)
    assert "--window was 'a count'" in app.refusal(window="1h")
    assert "has 4 partition(s), but needs 2" in app.refusal(partitions=2)
    line = app.refusal(exclude="a")
    assert "--exclude" in line
    assert "driftset reset" in line

    worker.start().wait_ready()
    assert "are running" in str(reset(app).exception)
    assert worker.stop() == 0
    assert reset(app).exit_code == 0
    assert not app.snapshots().live["all"]
    app.start(window=200, exclude="a")
    without_a = [basket.replace("a", "") for basket in BASKETS[100:300]]
    assert counts_in(app.snapshot(300, epoch=2)) == closed_by_intersection(without_a, 5)


def test_other_topics_are_refused_beside_a_running_worker_but_not_after_it(app):
    options, other = {"window": 200, "session_timeout": "2s"}, f"{app.name}.other"
    app.send(BASKETS[:300])
    worker = app.start(**options)
    app.broker.produce(other, [["a"]])
    assert f"other workers of {app.name} read {app.topic}" in app.refusal(topic=other, **options)
    app.snapshot(300)
    worker.kill()
    app.start(topic=other, **options)
    app.snapshot(301)


def without_topic_ids():
    sources = PartitionLookup.sources
    PartitionLookup.sources = lambda *a: [replace(s, topic_id=NO_ID) for s in sources(*a)]


def test_a_broker_upgrade_that_brings_topic_ids_counts_nothing_twice(app):
    run_once(app, patch=without_topic_ids)
    for position, patch in [(310, None), (320, without_topic_ids), (330, None)]:
        app.send(BASKETS[position - 10 : position])
        worker = app.start(window=200, patch=patch)
        app.snapshot(position)
        assert (worker.metric("driftset_records_total"), worker.stop()) == (10, 0)
    app.broker.admin.delete_topics([app.topic])[app.topic].result()
    wait_for(lambda: app.topic not in app.broker.admin.list_topics().topics, "the deletion")
    app.send(BASKETS[330:340])
    app.start(window=200)
    assert counts_in(app.snapshot(340)) == closed_by_intersection(BASKETS[140:340], 5)


def test_there_is_nothing_to_reset_in_an_unknown_application(app):
    assert "no application" in str(reset(app).exception)


def test_state_of_a_newer_format_is_refused_untouched(app):
    run_once(app)
    app.broker.produce(f"{app.name}.control", [b"DRFT\0\4"], key=b"origin")
    before = [len(app.records(suffix)) for suffix in ("state", "control", "itemsets")]
    assert "format 4" in app.refusal()
    assert "format 4" in str(reset(app).exception)
    assert [len(app.records(suffix)) for suffix in ("state", "control", "itemsets")] == before


def test_a_topic_with_the_wrong_cleanup_policy_is_named(app):
    app.broker.create_topic(f"{app.name}.state", 4)
    assert f"{app.name}.state has cleanup.policy=delete" in app.refusal()


def test_a_mistyped_topic_gets_a_warning_that_names_the_right_one(app):
    app.send(["a"])
    typo = app.topic[:-1]
    assert f"there is no topic {typo} (did you mean {app.topic}?)" in app.start(topic=typo).log


def test_a_worker_does_not_feed_on_its_own_output(app):
    assert "itself writes to" in app.refusal(topic=f"{app.name}.dead-letters")


def test_an_unreachable_broker_is_one_line(tmp_path):
    with App(Broker(f"127.0.0.1:{free_port()}", ""), "app", tmp_path) as app:
        assert "cannot reach Kafka" in app.refusal()


def idle_miner():
    MinerAgent._take = lambda self, records: None


@pytest.mark.parametrize("lost", ["transactions", "packs"])
def test_records_lost_to_retention_stop_the_worker_unless_the_loss_is_accepted(app, lost):
    run_once(app, partitions=1)
    app.send(BASKETS[300:400])
    if lost == "packs":
        packs = len(app.records("packs"))
        worker = app.start(window=200, patch=idle_miner)
        app.await_records("packs", packs + 1)
        assert worker.stop() == 0
    delete_records(app, f"{app.name}.{lost}")

    line = app.refusal(window=200)
    assert f"of {app.name}.{lost} partition 0 were deleted before they were read" in line
    app.send(BASKETS[400:450])
    worker = app.start(window=200, skip_lost=True)
    window = BASKETS[150:300] + BASKETS[400:450]
    epoch = 2 if lost == "packs" else 1
    assert counts_in(app.snapshot(350, epoch=epoch)) == closed_by_intersection(window, 5)
    assert "carrying on without them" in worker.log


def stuck_miner():
    Partition.take = lambda self, packs: threading.Event().wait()


def test_the_watchdog_spares_an_idle_worker_and_ends_a_stuck_one(app):
    worker = app.start(stall_timeout="4s", patch=stuck_miner)
    with pytest.raises(TimeoutError):
        wait_for(lambda: not worker.running, "an exit", 5)
    app.send(["a"])
    assert worker.wait() == 1
    assert "the miner made no progress" in worker.log


def slow_snapshots():
    snapshot = Pipeline.snapshot
    Pipeline.snapshot = lambda self, **options: time.sleep(0.1) or snapshot(self, **options)


def test_the_watchdog_spares_a_miner_that_is_slow_over_one_pack(app):
    app.send(BASKETS[:60])
    worker = app.start(stall_timeout="4s", every=1, patch=slow_snapshots)
    worker.wait_until(lambda: worker.metric("driftset_baskets_total") == 60, "the pack is mined")
