from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import pytest
from confluent_kafka import KafkaException

from driftset.kafka.topics import TopicSpec, ensure_topics
from driftset.streaming.topics import offsets
from driftset.streaming.topics.control import Control, Origin
from driftset.testing.support import wait_for


@pytest.mark.slow
def test_a_reset_just_before_a_change_of_leader_is_not_missed(driftset_start_cluster, monkeypatch):
    # The follower hears late that the record is confirmed. As leader it then hides the record,
    # for as long as it has no follower of its own.
    cluster = driftset_start_cluster(nodes=3, properties={"replica.fetch.wait.max.ms": 4_000})
    topic = TopicSpec("driftset.control", config={"min.insync.replicas": "2"})
    ensure_topics(cluster.connection, [topic], 2)
    lookup, source = offsets.PartitionLookup(cluster.connection), offsets.Source(topic.name, 0, "")

    def ends():
        with suppress(KafkaException):
            return lookup.ends([source])

    assert wait_for(ends, "the first leader") == [0]
    lost = cluster.leader(topic.name)
    Control(cluster.connection).start_over(Origin(2, [7]))
    lost.kill()
    assert cluster.leader(topic.name) is not lost
    assert b"origin" not in [record.key() for record in cluster.records(topic.name)]
    monkeypatch.setattr(offsets, "PATIENCE", 1)
    assert ends() is None

    with ThreadPoolExecutor() as threads:
        reading = threads.submit(Control, cluster.connection)
        wait([reading], timeout=1)
        lost.start()
        assert reading.result().origin == Origin(2, [7])
    assert wait_for(ends, "the lookup to find the new leader") == [2]  # with the format
