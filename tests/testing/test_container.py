"""The real testcontainers library, against a stand-in for Docker."""

import os
import subprocess
import sys

import pytest

from tests.testing.docker_api import DockerApi

PROGRAM = """
from driftset.testing.choice import best_broker

with best_broker() as broker:
    broker.produce("baskets", [["tea"]])
    print(broker.description, [record.value() for record in broker.records("baskets")])
"""


def use_a_broker(docker):
    """With no PATH there is no Java, so the next broker is the embedded one."""
    env = {"PYTHONPATH": os.getenv("PYTHONPATH", ""), "PATH": "", "HOME": str(docker.folder)}
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.check_output(command, env=env | docker.environment, text=True, timeout=300)


def test_kafka_starts_from_the_containers_settings_on_loopback(driftset_kafka, tmp_path):
    with DockerApi(tmp_path) as docker:
        assert use_a_broker(docker) == """Kafka in confluentinc/cp-kafka:7.8.1 [b'["tea"]']\n"""
    published = docker.containers["kafka"].published
    assert published == {"9093/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]}
    assert "kafka" in docker.removed


@pytest.mark.parametrize(
    ("failure", "reason"), [("pull", "404"), ("start", "no space left"), ("exit", "exited")]
)
def test_a_container_that_fails_is_removed_and_gives_way(tmp_path, failure, reason):
    with DockerApi(tmp_path, failure) as docker:
        output = use_a_broker(docker)
    assert output.startswith("the embedded broker (Docker cannot run confluentinc/cp-kafka")
    assert reason in output
    assert set(docker.removed) == docker.containers.keys()
