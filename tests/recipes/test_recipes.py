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

    # Kafka has the partitions one after another, so many orders come after their week.
    newest, late = {}, set()
    for partition in range(12):
        for offset, order in enumerate(orders[partition::12]):
            store, at = order["store_id"], order["at"]
            newest[store] = max(newest.get(store, at), at)
            if at <= newest[store] - timedelta(days=7):
                late.add((partition, offset))
    letters = [dict(r.headers()) for r in driftset_kafka.records(f"{driftset_app}.dead-letters")]
    places = [[int(h[f"driftset.errors.{n}"]) for n in ("partition", "offset")] for h in letters]
    assert sorted(map(tuple, places)) == sorted(late)
    assert all(b"is late" in headers["driftset.errors.message"] for headers in letters)


@pytest.fixture
def logs(tmp_path):
    """1% errors, a client's burst at 9,000, and from 12,000 on a release that fails in a region."""
    rng, events = random.Random(0), []
    for n in range(16_000):
        event = {
            "service": rng.choice(["checkout", "search", "login"]),
            "region": rng.choice(["eu", "us", "asia"]),
            "version": rng.choice(["4.1", "4.2", "4.3"]),
            "client": f"c{n // 20 + rng.randrange(5)}",
            "url": f"/{rng.choice(['cart', 'item', 'user'])}/{rng.randrange(9_999)}",
            "trace": f"{n:x}",
        }
        broken = n >= 12_000 and (event["region"], event["version"]) == ("eu", "4.3")
        event["level"] = "error" if rng.random() < (0.25 if broken else 0.01) else "info"
        burst = {"client": "c7000", "url": "/admin", "level": "error"}
        events.append(event | burst if 9_000 <= n < 9_080 and n % 2 else event)
    path = tmp_path / "logs.jsonl"
    path.write_text("\n".join(map(json.dumps, events)))
    return path


def without_times(message):
    """Only the worker has times: those of Kafka."""
    return {key: value for key, value in message.items() if not key.endswith("time")}


def test_a_bad_release_and_a_burst_are_named_as_by_mine_through_kills(
    driftset_kafka, driftset_start_worker, logs
):
    flags = documented("worker", "incidents")
    offline = list(map(without_times, driftset("mine", logs, *flags)))
    filled, drift, explanation, snapshot = offline
    release, client = ["region=eu", "version=4.3"], ["client=c7000"]
    assert abs(drift["change_position"] - 12_000) < 150
    assert (drift["changes"][0]["items"], explanation["drift_id"]) == (release, drift["id"])
    causes = [[cause["items"] for cause in m["causes"]] for m in (filled, explanation, snapshot)]
    assert causes[:2] == [[client], [release]]
    assert sorted(causes[2]) == [client, release]

    worker = driftset_start_worker(*flags)
    lines = logs.read_bytes().splitlines()
    for part in (lines[:10_050], lines[10_050:13_000]):
        driftset_kafka.produce(worker.topic, part, partition=0)
        wait_for(lambda: worker.metric("driftset_baskets_total"), "some baskets are mined")
        worker.kill()
        worker.start().wait_ready()
    driftset_kafka.produce(worker.topic, lines[13_000:], partition=0)

    def all_published():
        published = list(map(without_times, watch(worker, "incidents")))
        return all(message in published for message in offline)

    wait_for(all_published, "the worker has published what `mine` printed", timeout=90)
