"""The commands of docs/recipes.md, as written, on Kafka."""

import json
import random
import re
import shlex
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from driftset.testing.support import wait_for
from driftset.testing.worker import DRIFTSET
from tests.baskets.orders import avro_writer
from tests.baskets.registry_server import RegistryServer
from tests.oracles import closed_by_brute_force

RECIPES = Path(__file__).parents[2] / "docs" / "recipes.md"


def documented(command, app):
    """A documented command's flags, without those that say where it runs."""
    text = RECIPES.read_text().replace("\\\n", "")
    [flags] = re.findall(rf"^\$ driftset {command} .* --app {app} (.*)", text, re.MULTILINE)
    return shlex.split(flags)


def driftset(*arguments):
    command = [*DRIFTSET, *map(str, arguments), "--json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return list(map(json.loads, output.splitlines()))


def watch(worker, app):
    where = ["--broker", worker.broker.address, "--app", worker.app]
    return driftset("watch", *where, *documented("watch", app))


def counts(message):
    return {frozenset(itemset["items"]): itemset["count"] for itemset in message["itemsets"]}


def test_bought_together_from_json_and_avro_through_a_registry_outage(
    driftset_kafka, driftset_start_worker, driftset_app
):
    rng, start = random.Random(0), datetime(2025, 3, 1, tzinfo=UTC)
    skus = ["gin", "tonic", "lime", "ice", "rye", "tea"]
    orders = [
        {
            "store_id": rng.choice([7, 12, 31]),
            "at": start + timedelta(minutes=10 * n + rng.randrange(600)),
            "lines": [{"sku": sku} for sku in rng.sample(skus, rng.randint(1, 4))],
        }
        for n in range(2_400)
    ]
    topic = f"{driftset_app}.orders"
    driftset_kafka.create_topic(topic, 12)
    with RegistryServer() as registry:
        as_avro = avro_writer(registry)
        for partition in range(12):
            write = as_avro if partition % 2 else lambda o: o | {"at": o["at"].isoformat()}
            driftset_kafka.produce(topic, map(write, orders[partition::12]), partition=partition)
        registry.failure = 503
        flags = documented("worker", "together")
        worker = driftset_start_worker(*flags, topic=topic, schema_registry=registry.url)
        wait_for(lambda: "intake is paused" in worker.log, "the outage is noticed")
        registry.failure = None
        seen = ("driftset_baskets_total", "driftset_late_baskets_total")
        wait_for(lambda: sum(map(worker.metric, seen)) == len(orders), "all orders are mined")

    own = [order for order in orders if order["store_id"] == 12]
    cutoff = max(order["at"] for order in own) - timedelta(days=7)
    week = [{line["sku"] for line in order["lines"]} for order in own if order["at"] > cutoff]
    closed = closed_by_brute_force(week, 5)
    expected = {frozenset(items): n for items, n in closed.items() if len(items) > 1}
    assert worker.stop() == 0
    [snapshot] = watch(worker, "together")
    assert (snapshot["stream"], snapshot["baskets"]) == ("12", len(week))
    assert counts(snapshot) == expected
    assert snapshot["rules"]
    assert driftset_kafka.records(f"{driftset_app}.dead-letters") == []


BAD_RELEASE = {"service": "checkout", "region": "eu", "version": "4.3", "status": 502}


@pytest.fixture
def logs(tmp_path):
    """5,000 errors among other events. From the 4,000th on, a bad release causes 40% of them."""
    rng, events = random.Random(0), []
    for n in range(10_000):
        event = {
            "level": "error" if n % 2 else "info",
            "service": rng.choice(["checkout", "search", "login"]),
            "region": rng.choice(["eu", "us"]),
            "version": rng.choice(["4.1", "4.2"]),
            "status": rng.choice([500, 503]),
            "trace": f"{n:x}",
        }
        events.append(event | BAD_RELEASE if n % 2 and n >= 8_000 and rng.random() < 0.4 else event)
    path = tmp_path / "logs.jsonl"
    path.write_text("\n".join(map(json.dumps, events)))
    return path


def test_a_bad_release_shows_in_the_errors_as_it_does_in_mine(
    driftset_kafka, driftset_start_worker, logs
):
    flags = documented("worker", "incidents")
    worker = driftset_start_worker(*flags, wait=False)
    feed = [*DRIFTSET, "feed", logs, "--broker", driftset_kafka.address, "--topic", worker.topic]
    subprocess.run(feed, check=True)
    offline = [m for m in driftset("mine", logs, *flags) if m["stream"] == "error"]
    [drift] = [message for message in offline if message["type"] == "drift"]
    *_, explanation, snapshot = offline

    culprit = frozenset(f"{field}={value}" for field, value in BAD_RELEASE.items())
    assert abs(drift["change_position"] - 4_000) < 50
    assert set(drift["changes"][0]["items"]) <= culprit
    assert explanation["drift_id"] == drift["id"]
    assert culprit in counts(explanation)
    assert 350 < counts(snapshot)[culprit] < 450

    def all_published():
        # Only the worker has times: those of Kafka.
        published = [
            {key: None if key.endswith("time") else value for key, value in message.items()}
            for message in watch(worker, "incidents")
        ]
        return all(message in published for message in (drift, explanation, snapshot))

    worker.wait_ready()
    wait_for(all_published, "the worker has published what `mine` printed", timeout=60)
