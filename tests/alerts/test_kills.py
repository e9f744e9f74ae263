"""From baskets to alerts on Apache Kafka, while the worker and the forwarder are killed."""

import json
import random
import subprocess

import pytest

from driftset.testing.support import wait_for
from driftset.testing.worker import DRIFTSET
from tests.streaming.conftest import App

pytestmark = pytest.mark.slow

PHASE = 3_000


def shop_with_promotions(seed=0):
    """Three promotions come and go, and a fourth stays."""
    rng = random.Random(seed)
    goods = [f"item {number}" for number in range(20)]
    for offer in [None, "ice", None, "rum", None, "tea", None, "jam"]:
        baskets = [rng.sample(goods, 3) for _ in range(PHASE)]
        yield [[*basket, offer] if offer and rng.random() < 0.3 else basket for basket in baskets]


def test_the_alerts_are_the_events_of_mine_each_once(
    driftset_kafka, driftset_app, tmp_path, webhook, alertmanager, start_forwarder
):
    phases = list(shop_with_promotions())
    file = tmp_path / "baskets.jsonl"
    file.write_text("".join(json.dumps(basket) + "\n" for phase in phases for basket in phase))
    printed = subprocess.check_output([*DRIFTSET, "mine", file, "--window=2000", "--json"])
    events = [m for m in map(json.loads, printed.splitlines()) if m["type"] == "drift"]
    expected = [
        ("resolved", e["resolves"]) if e["resolves"] else ("firing", e["id"]) for e in events
    ]
    lasting = {e["id"] for e in events if not e["resolves"]} - {e["resolves"] for e in events}
    assert len(events) >= 7
    assert 0 < len(lasting) < len(events)

    with App(driftset_kafka, driftset_app, tmp_path) as app:
        worker = app.start(window=2_000, role="miner", session_timeout="3s")
        forwarder = start_forwarder("--webhook", webhook.url, "--alertmanager", alertmanager.url)
        forwarder.wait_until(lambda: forwarder.log.count("forwarding") == 2, "it has started")
        for number, phase in enumerate(phases):
            published = len(app.records("drift"))
            if number % 3 == 1:  # so that it is down while the event is published
                # A kill before the commit may repeat a POST, as the manual says.
                wait_for(lambda: forwarder.log.count("to webhook 1: ") == len(webhook.bodies), "it")
                forwarder.kill()
            app.send(phase)
            if number:
                app.await_records("drift", published + 1)
            if number == 1:
                assert worker.metric("driftset_drift_alarms_total") == 1
            if number % 2:
                worker.kill()
                worker.start().wait_ready()
            if not forwarder.running:
                forwarder.start()
            webhook.heard(sum(event["position"] <= (number + 1) * PHASE for event in events))
        app.snapshot(len(phases) * PHASE)

    assert webhook.heard(len(expected)) == expected
    untimed = {"time": None, "change_time": None}  # the worker has Kafka's timestamps
    assert [(body["resolved_by"] or body["event"]) | untimed for body in webhook.bodies] == events
    assert sorted(alertmanager.notified(len(expected))) == sorted(expected)
    assert alertmanager.firing().keys() == lasting
