import subprocess
import sys
import threading
from itertools import islice

import pytest
from confluent_kafka.admin import NewPartitions

from driftset import Reader
from driftset.client import tail
from driftset.errors import BrokerError, DriftsetError
from driftset.kafka.publisher import Publisher
from driftset.results import wire
from driftset.testing.support import free_port, wait_for
from tests.client.topics import OutputTopics, records
from tests.results.samples import drift, mining, snapshot


def take(reader, count):
    return [reader.poll(30) for _ in range(count)]


def test_a_late_joiner_gets_the_present_and_then_everything(topics):
    topics.publish(snapshot(1), snapshot(2, rows=40), drift(), mining(rows=40), drift())
    topics.delete(snapshot(1))
    topics.write(snapshot(), records(snapshot(3, rows=40))[:-1])
    with topics.reader() as reader:
        past = take(reader, 3)
        assert snapshot(2, rows=40) in past
        assert past.index(drift()) < past.index(mining(rows=40))

        news = [snapshot(3, rows=40), snapshot(4), snapshot(1, epoch=2)]
        topics.publish(mining(rows=40), snapshot(2, rows=40), *news, snapshot(9))
        assert list(islice(reader, 3)) == news
        assert list(reader.drain()) == []


def test_start_chooses_how_much_of_the_past_comes(topics):
    topics.publish(snapshot(1), snapshot(2), drift(), mining(), snapshot(5, stream="x"))
    for start, expected in {
        "earliest": [drift(), mining(), snapshot(1), snapshot(2)],
        "latest": [drift(), mining(), snapshot(2)],
        "now": [snapshot(2)],
    }.items():
        with topics.reader(start=start, streams=["all"]) as reader:
            assert list(reader.drain()) == expected


def test_latest_is_current_at_every_call_and_skips_no_event(topics):
    with topics.reader() as reader:
        assert reader.latest() is None
        for position in range(1, 4):
            topics.publish(snapshot(position, rows=40), snapshot(position, stream="x"))
            assert reader.latest("all") == reader.latest() == snapshot(position, rows=40)
        topics.publish(drift())
        assert reader.streams() == ["all", "x"]
        assert list(reader.drain()) == [drift(), snapshot(3, stream="x")]
    with pytest.raises(DriftsetError, match="closed"):
        reader.latest()


def test_latest_waits_for_a_first_snapshot_but_not_for_ever(topics):
    with topics.reader() as reader:
        assert reader.latest(wait=0.2) is None
        later = threading.Timer(0.5, topics.publish, [snapshot(stream="x"), snapshot(1)])
        later.start()
        assert reader.latest(wait=60) == snapshot(1)
        later.join()


def test_the_expiry_of_a_delivered_stream_is_told(topics):
    expired = []
    topics.publish(snapshot(1), snapshot(1, stream="unseen"))
    topics.delete(snapshot(1, stream="unseen"))
    with topics.reader(on_expiry=expired.append) as reader:
        assert reader.latest() == snapshot(1)
        topics.publish(snapshot(2))
        topics.delete(snapshot(1))
        assert (reader.latest(), expired) == (snapshot(2), [])
        topics.delete(snapshot(2))
        assert (reader.latest(), expired) == (None, ["all"])


def test_latest_survives_compaction_of_the_snapshot_that_it_set_out_to_read(
    driftset_kafka, driftset_app, monkeypatch
):
    eager = {"cleanup_policy": "compact", "segment_ms": 1, "min_cleanable_dirty_ratio": 0}
    topics = OutputTopics(driftset_kafka, driftset_app, **eager)
    old, new = snapshot(1, rows=40), snapshot(2, rows=40)
    topics.publish(old)

    def old_is_compacted():
        topics.delete(snapshot(0))  # rolls the segment
        values = {record.value() for record in driftset_kafka.records(topics.names.itemsets)}
        return values.isdisjoint(value for _, value in records(old))

    def ends_and_then_the_race(self):
        monkeypatch.undo()
        ends = self._ends()
        topics.publish(new)
        topics.delete(old)
        wait_for(old_is_compacted, "compaction")
        return ends

    with topics.reader() as reader:
        monkeypatch.setattr(tail.Tail, "_ends", ends_and_then_the_race)
        assert reader.latest() == new


def test_a_topic_made_anew_is_followed(driftset_kafka, driftset_app):
    topics = OutputTopics(driftset_kafka, driftset_app)
    topics.publish(snapshot(1, rows=40))
    with topics.reader() as reader:
        assert reader.latest() == snapshot(1, rows=40)
        name = topics.names.itemsets
        driftset_kafka.admin.delete_topics([name])[name].result()
        wait_for(lambda: name not in driftset_kafka.admin.list_topics().topics, "its deletion")
        OutputTopics(driftset_kafka, driftset_app).publish(snapshot(1, epoch=2))
        assert reader.latest() == snapshot(1, epoch=2)


def test_added_partitions_are_followed(driftset_kafka, driftset_app, monkeypatch):
    monkeypatch.setattr("driftset.client.tail._REFRESH_SECONDS", 0.2)
    topics = OutputTopics(driftset_kafka, driftset_app)
    with topics.reader() as reader:
        name = topics.names.drift
        driftset_kafka.admin.create_partitions([NewPartitions(name, 3)])[name].result()
        wait_for(lambda: 2 in driftset_kafka.admin.list_topics(name).topics[name].partitions, "it")
        with Publisher(driftset_kafka.connection) as publisher:
            publisher.send(name, wire.encode(drift()), partition=2)
        assert reader.poll(30) == drift()


def test_an_unknown_app_is_named_and_not_created(topics):
    with pytest.raises(BrokerError, match=r"no topic typo\.itemsets: the apps there are"):
        Reader(topics.broker.address, app="typo")
    assert "typo.itemsets" not in topics.broker.admin.list_topics().topics


def test_an_unreachable_broker_is_a_clear_error():
    with pytest.raises(BrokerError, match="cannot reach Kafka"):
        Reader(f"127.0.0.1:{free_port()}")


def test_a_consumer_loads_neither_numba_nor_faust_and_json_needs_no_rich(topics):
    topics.publish(snapshot())
    script = f"""
import sys
from driftset.cli import driftset
driftset(["watch", "--once", "--json", *{topics.flags}], standalone_mode=False)
print({{"numba", "faust", "rich", "pandas"}} & set(sys.modules))"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert '"position":100' in lines[0]
    assert lines[1:] == ["set()"]
