import pytest
from confluent_kafka.admin import ConfigResource, ResourceType

from driftset.errors import BrokerError
from driftset.kafka.embedded import EmbeddedBroker
from driftset.kafka.names import partition_of
from driftset.kafka.topics import TopicSpec, ensure_topics
from driftset.settings.connection import ConnectionSettings
from driftset.testing.support import wait_for


def config_of(broker, topic):
    resource = ConfigResource(ResourceType.TOPIC, topic)
    entries = broker.admin.describe_configs([resource])[resource].result()
    return {name: entry.value for name, entry in entries.items()}


def replicas_of(broker, topic):
    return len(broker.admin.list_topics(timeout=30).topics[topic].partitions[0].replicas)


def test_a_missing_topic_is_created_and_then_accepted(driftset_kafka, driftset_app):
    spec = TopicSpec(driftset_app, 3, True, "compact", {"segment.ms": "60000"})
    for _ in range(2):
        assert ensure_topics(driftset_kafka.connection, [spec]) == {driftset_app: 3}
    config = config_of(driftset_kafka, driftset_app)
    assert (config["cleanup.policy"], config["segment.ms"]) == ("compact", "60000")


@pytest.mark.parametrize(
    ("policy", "needs", "complaint"),
    [
        ("delete", {"partitions": 4, "exact": True}, r"has 2 partition\(s\), but needs 4"),
        ("delete", {"cleanup": "compact"}, "has cleanup.policy=delete, but needs compact"),
        ("compact", {"cleanup": "delete"}, "has cleanup.policy=compact, but needs delete"),
        ("compact,delete", {"cleanup": "compact"}, "has cleanup.policy=compact,delete, but"),
    ],
)
def test_a_wrong_topic_is_named_before_any_is_created(
    driftset_kafka, driftset_app, policy, needs, complaint
):
    driftset_kafka.create_topic(driftset_app, 2, cleanup_policy=policy)
    specs = [TopicSpec(f"{driftset_app}.other"), TopicSpec(driftset_app, **needs)]
    with pytest.raises(BrokerError, match=f"topic {driftset_app} {complaint}"):
        ensure_topics(driftset_kafka.connection, specs)
    assert f"{driftset_app}.other" not in driftset_kafka.admin.list_topics(timeout=30).topics


def test_an_input_topic_is_taken_as_it_is(driftset_kafka, driftset_app):
    driftset_kafka.create_topic(driftset_app, 12, cleanup_policy="compact")
    assert ensure_topics(driftset_kafka.connection, [TopicSpec(driftset_app)]) == {driftset_app: 12}


def test_more_replicas_than_brokers_are_refused(driftset_kafka, driftset_app):
    with pytest.raises(BrokerError, match="replication factor"):
        ensure_topics(driftset_kafka.connection, [TopicSpec(driftset_app)], 99)


@pytest.mark.slow
def test_three_brokers_keep_three_copies_even_while_one_is_down(driftset_start_cluster):
    cluster = driftset_start_cluster(nodes=3)
    ensure_topics(cluster.connection, [TopicSpec("before")])
    assert replicas_of(cluster, "before") == 3
    assert config_of(cluster, "before")["min.insync.replicas"] == "2"

    cluster.produce("before", [b"kept"])
    lost = cluster.leader("before")
    lost.stop()
    assert cluster.leader("before") is not lost
    # A new leader shows its last records only once a follower has fetched from it.
    records = wait_for(lambda: cluster.records("before"), "the new leader serves")
    assert [record.value() for record in records] == [b"kept"]
    ensure_topics(cluster.connection, [TopicSpec("during")])
    assert replicas_of(cluster, "during") == 3


def test_the_embedded_broker_reports_what_it_made():
    with EmbeddedBroker() as broker:
        spec = TopicSpec("state", 1, exact=True, cleanup="compact")
        assert ensure_topics(ConnectionSettings(broker=broker.address), [spec]) == {"state": 4}


def test_a_streams_partition_never_changes():
    # 0xCBF43926 is the published check value of CRC-32.
    assert partition_of("123456789", 1_000) == 0xCBF43926 % 1_000
