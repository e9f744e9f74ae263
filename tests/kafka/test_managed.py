"""Apache Kafka with a policy that refuses topic settings, as managed services do."""

import shutil
import subprocess
from pathlib import Path

import pytest

from driftset.errors import BrokerError
from driftset.kafka.topics import TopicSpec, ensure_topics
from driftset.streaming.topics.specs import STATE
from driftset.testing.jars import kafka_classpath
from tests.kafka.test_topics import config_of
from tests.streaming.conftest import App


@pytest.fixture(scope="module")
def cluster(driftset_kafka, driftset_start_cluster, tmp_path_factory):
    if not shutil.which("javac"):
        pytest.skip("needs a Java compiler")
    classes, source = (
        tmp_path_factory.mktemp("policy"),
        Path(__file__).parent / "ManagedPolicy.java",
    )
    subprocess.run(["javac", "-cp", kafka_classpath(), "-d", classes, source], check=True)
    policy = {"create.topic.policy.class.name": "ManagedPolicy"}
    return driftset_start_cluster(properties=policy, plugins=[classes])


def test_only_the_refused_tuning_is_left_out(cluster, caplog):
    ensure_topics(cluster.connection, [TopicSpec("confluent.state", 2, True, "compact", STATE)])
    config = config_of(cluster, "confluent.state")
    assert {key for key, value in STATE.items() if config[key] != value} == {
        "min.cleanable.dirty.ratio"
    }
    assert config["cleanup.policy"] == "compact"
    assert caplog.messages == [
        "created confluent.state without min.cleanable.dirty.ratio=0.1, which the cluster refuses"
    ]


def test_compaction_is_never_left_out_and_no_acl_is_blamed(cluster):
    spec = TopicSpec("uncompacted.state", 2, True, "compact", STATE)
    with pytest.raises(BrokerError, match=r"is missing, and .*=compact: not on this plan"):
        ensure_topics(cluster.connection, [spec])


def test_a_worker_mines_where_almost_all_tuning_is_refused(cluster, tmp_path):
    with App(cluster, "serverless", tmp_path) as app:
        worker = app.start(min_count=2)
        app.send([["tea", "rye"]] * 2)
        [snapshot] = app.snapshot(2)
    assert [(row["items"], row["count"]) for row in snapshot["itemsets"]] == [(["rye", "tea"], 2)]
    assert "serverless.dead-letters without min.insync.replicas=1, max.message.bytes" in worker.log
