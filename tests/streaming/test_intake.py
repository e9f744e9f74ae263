"""From input topics to windows, on Apache Kafka."""

import json
import random
import time
from datetime import UTC, datetime

import pytest
from confluent_kafka import KafkaError, KafkaException

from driftset.kafka.publisher import Publisher
from driftset.streaming import codec
from driftset.streaming.intake import fetcher
from driftset.streaming.intake import reader as input
from driftset.streaming.topics.offsets import PartitionLookup
from driftset.testing.support import wait_for
from tests.baskets.orders import avro_writer
from tests.baskets.registry_server import RegistryServer
from tests.faults.oracle import counts_in
from tests.faults.traps import replace
from tests.oracles import closed_by_intersection
from tests.streaming.samples import baskets_of


def small_buffers():
    replace(input, "BATCH_BYTES", 300_000)
    replace(fetcher, "BUFFER_BYTES", 3_000_000)
    replace(fetcher, "FETCH_RECORDS", 500)


def small_packs():
    replace(codec, "MAX_RECORD_BYTES", 2_000)


def spread(app, baskets, partitions):
    """Store each basket in its partition, a millisecond after the one before."""
    app.broker.create_topic(app.topic, max(partitions) + 1)
    start = time.time_ns() // 1_000_000 - len(baskets)
    with Publisher(app.broker.connection) as publisher:
        for index, (basket, partition) in enumerate(zip(baskets, partitions, strict=True)):
            value = json.dumps(list(basket)).encode()
            publisher.send(app.topic, value, partition=partition, timestamp=start + index)


def test_an_uneven_backlog_keyed_by_store_is_taken_in_time_order_and_raises_no_drift(app):
    stores = random.Random(0).choices(range(12), [1.5**n for n in range(12)], k=40_000)
    tastes = [iter(baskets_of(stores.count(n), "abcdefgh"[n % 6 :][:3], n)) for n in range(12)]
    baskets = [next(tastes[store]) for store in stores]
    spread(app, baskets, stores)
    app.start(window=2_000, every=5_000, patch=small_buffers)
    app.snapshot(40_000)
    for position in range(5_000, 40_001, 5_000):
        assert counts_in(app.snapshot(position)) == closed_by_intersection(
            baskets[:position][-2_000:], 20
        )
    assert app.messages("drift") == []


def test_partitions_and_topics_are_mined_together(app):
    spread(app, ["ab"] * 4, [0, 1, 0, 1])
    app.broker.produce(f"{app.name}.more", [["a", "b"]])
    app.start(min_count=3, topic=[app.topic, f"{app.name}.more"])
    assert counts_in(app.snapshot(5)) == {("a", "b"): 5}


def test_the_events_of_one_record_count_once_though_they_fill_several_packs(app):
    events = [{"items": [f"item {n}", "a"]} for n in range(500)]
    app.broker.produce(app.topic, [{"logs": [*events, {}, {}]}, {"logs": events}])
    app.start(each="logs", min_count=3, patch=small_packs)
    assert counts_in(app.snapshot(1_000)) == {("a",): 1_000}
    [letter] = app.await_records("dead-letters", 1)
    assert b"event 501 of 502" in dict(letter.headers())["driftset.errors.message"]


def test_where_leaves_records_out_and_cannot_change_on_stored_state(app):
    log = [{"url": f"/pay/{n}", "status": 200 + 300 * (n % 2)} for n in range(6)]
    app.broker.produce(app.topic, [{"url": "/health"}, *log, {"url": "/healthz"}])
    options = {"fields": "url,status", "mask": "url", "target": "status>=500", "min_count": 1}
    worker = app.start(where="url!=/health*", **options)
    assert counts_in(app.snapshot(6)) == {("url=/pay/*",): 6}
    worker.wait_until(lambda: worker.metric("driftset_filtered_records_total") == 2, "it counts")
    assert worker.metric("driftset_dead_letters_total") == 0
    assert "--where was" in app.refusal(where="url!=/ping", **options)


def test_bad_records_become_dead_letters_and_the_stream_goes_on(app):
    bad = [
        b"\xff not JSON",
        b"",
        b'{"goods": []}',
        b"[" * 5_000,
        json.dumps([*range(10_001)]).encode(),
    ]
    app.broker.produce(app.topic, [["a"], *bad, None, ["a"]], key=b"k", headers={"trace": b"7"})
    worker = app.start(min_count=1)
    assert counts_in(app.snapshot(2)) == {("a",): 2}
    letters = app.await_records("dead-letters", len(bad))
    assert [(letter.key(), letter.value()) for letter in letters] == [(b"k", v) for v in bad]
    for offset, letter in enumerate(letters, 1):
        headers = dict(letter.headers())
        assert headers.pop("driftset.errors.message")
        assert headers == {
            "trace": b"7",
            "driftset.errors.topic": app.topic.encode(),
            "driftset.errors.partition": b"0",
            "driftset.errors.offset": b"%d" % offset,
        }
    assert worker.metric("driftset_dead_letters_total") == len(bad)
    assert f"{len(bad)} more record(s) went to" in worker.log


def test_a_record_too_large_for_the_dead_letters_is_cut_and_says_so(app):
    app.broker.create_topic(f"{app.name}.dead-letters", max_message_bytes=500_000)
    noise = random.Random(0).randbytes(950_000)
    app.broker.produce(app.topic, [noise, b"x" * 950_000, ["a"]])
    app.start()
    app.snapshot(1)
    cut, whole = app.await_records("dead-letters", 2)
    assert noise.startswith(cut.value())
    assert dict(cut.headers())["driftset.errors.truncated"] == b"true"
    assert whole.value() == b"x" * 950_000  # it fits once it is compressed


def test_a_wrong_field_is_loud_and_gives_no_snapshots(app):
    app.broker.produce(app.topic, [{"order": 1, "goods": ["a"]}] * 3)
    worker = app.start()
    letters = app.await_records("dead-letters", 3)
    assert b"goods" in dict(letters[0].headers())["driftset.errors.message"]
    assert worker.stop() == 0
    [line] = [line for line in worker.log.splitlines() if "NO BASKETS" in line]
    assert "error" in line
    assert "goods" in line
    assert app.records("itemsets") == []


def test_records_of_a_stream_too_many_are_dead_letters(app):
    for stream in (b"first", b"second", b"third", b"first"):
        app.send(["ab"], key=stream, headers={"of": stream})
    app.start(stream="@key", max_streams=2, partitions=1)
    app.snapshot(2, "first")
    [letter] = app.await_records("dead-letters", 1)
    assert (letter.key(), letter.value()) == (b"third", b'["a", "b"]')
    assert dict(letter.headers())["of"] == b"third"
    assert b"--max-streams" in dict(letter.headers())["driftset.errors.message"]


def test_an_idle_stream_loses_its_snapshot(app):
    app.send(["a"], key=b"idle", timestamp=1_000)
    app.start(stream="@key", stream_expiry="1h", partitions=1)
    app.snapshot(1, "idle")
    app.send(["a"], key=b"new")
    app.snapshot(1, "new", epoch=2)
    wait_for(lambda: not app.snapshots().live["idle"], "the tombstone")


@pytest.mark.slow
def test_an_outage_longer_than_the_expiry_expires_no_busy_stream(app):
    def send(stream, minutes):
        with Publisher(app.broker.connection) as publisher:
            for minute in minutes:
                publisher.send(app.topic, b'["a"]', stream, timestamp=60_000 * minute)

    app.broker.create_topic(app.topic, message_timestamp_after_max_ms=2**62)
    send(b"busy", [1])
    worker = app.start(stream="@key", stream_expiry="1h", partitions=1, patch=small_packs)
    app.snapshot(1, "busy")
    assert worker.stop() == 0
    send(b"wrong clock", [10**9])
    for minute in range(2, 300, 20):
        send(b"busy", [minute])
        send(b"busier", [minute] * 50)
    worker.start()
    app.snapshot(16, "busy")
    app.snapshot(750, "busier")


def test_a_time_window_goes_by_kafka_timestamps_and_counts_late_baskets(app):
    for basket, minute in [("a", 1), ("b", 20), ("c", 2), ("b", 15)]:
        app.send([basket], timestamp=60_000 * minute)
    worker = app.start(window="10m", min_count=1)
    [snapshot] = app.snapshot(3)
    assert (counts_in([snapshot]), snapshot["time"]) == ({("b",): 2}, "1970-01-01T00:20:00Z")
    assert worker.metric("driftset_late_baskets_total") == 1


def test_a_new_application_can_start_at_the_end(app):
    app.send(["a"] * 3)
    worker = app.start(start="latest", min_count=1)
    app.await_records("control", 4)
    assert worker.stop() == 0
    app.send(["b"])
    app.start(start="latest", min_count=1)
    assert counts_in(app.snapshot(1)) == {("b",): 1}


def leaderless_at_first():
    ends, failures = PartitionLookup.ends, [KafkaError(KafkaError.LEADER_NOT_AVAILABLE)] * 3

    def ends_or_failure(self, sources):
        if failures:
            raise KafkaException(failures.pop())
        return ends(self, sources)

    PartitionLookup.ends = ends_or_failure


def test_the_wait_for_a_partition_without_a_leader_is_logged_once(app):
    app.send(["a"])
    worker = app.start(patch=leaderless_at_first)
    app.snapshot(1)
    assert worker.log.count("waiting for the input") == worker.log.count("the input is back") == 1


def test_foreign_records_in_the_internal_topics_stop_nothing(app):
    worker = app.start(window=50, partitions=1)
    with Publisher(app.broker.connection) as publisher:
        for suffix in ("packs", "jobs", "state", "control", "itemsets"):
            for value in (b"stray", None, b"DRFT\0\1\x80"):
                publisher.send(f"{app.name}.{suffix}", value, b"k")
    app.send(baskets_of(60))
    app.await_records("mining", 1)
    assert worker.stop() == 0
    worker.start().wait_ready()
    app.send(baskets_of(1))
    with worker.reader() as reader:
        wait_for(lambda: (s := reader.latest()) and s.position == 61, "the snapshot")


def test_an_outage_of_the_registry_pauses_intake_and_rejects_nothing(app):
    with RegistryServer() as registry:
        order = avro_writer(registry)(
            {"store_id": 0, "at": datetime.now(UTC), "lines": [{"sku": "tea"}]}
        )
        registry.failure = 503
        app.broker.produce(app.topic, [order] * 5)
        worker = app.start(schema_registry=registry.url, items="lines[*].sku")
        worker.wait_until(lambda: "intake is paused" in worker.log, "the pause")
        assert worker.stop() == 0  # it must not commit the batch that it holds
        requests = registry.requests
        worker.start().wait_until(lambda: registry.requests > requests, "another try")
        registry.failure = None
        assert counts_in(app.snapshot(5)) == {("tea",): 5}
    assert app.records("dead-letters") == []
