"""`driftset alert` on Apache Kafka, with events that the tests publish."""

import time
from base64 import b64encode
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from driftset.results import wire
from driftset.testing.support import wait_for
from tests.client.topics import OutputTopics
from tests.results.samples import drift


@pytest.fixture
def topics(driftset_kafka, driftset_app):
    return OutputTopics(driftset_kafka, driftset_app)


def end_of(event):
    return replace(drift(event.position + 1_000), resolves=event.id)


def await_sent(forwarder, count):
    forwarder.wait_until(lambda: forwarder.log.count("sent to") >= count, "it stores its progress")


def test_each_alert_comes_once_through_failures_repeats_and_a_kill(
    driftset_kafka, driftset_app, webhook, start_forwarder
):
    first, second, third = drift(100), drift(200), drift(300)
    webhook.failures = [503]
    url = webhook.url.replace("//", "//ann:hunter2%40@") + "/hunter2?key=hunter2"
    forwarder = start_forwarder("--webhook", url, "--log-level=debug")
    forwarder.wait_until(lambda: "waiting for a worker" in forwarder.log, "it waits")
    topics = OutputTopics(driftset_kafka, driftset_app)
    topics.publish(first, first, second)
    await_sent(forwarder, 2)
    forwarder.kill()
    topics.write(first, [(None, b"no event")])
    topics.publish(second, end_of(first), first, end_of(first), third)
    forwarder.start()
    assert webhook.heard(4) == [
        ("firing", first.id),
        ("firing", second.id),
        ("resolved", first.id),
        ("firing", third.id),
    ]
    assert webhook.bodies[2]["resolved_by"]["id"] == end_of(first).id
    login = "Basic " + b64encode(b"ann:hunter2@").decode()
    assert set(webhook.requests) == {("/hunter2?key=hunter2", login)}
    assert forwarder.stop() == 0
    assert "status 503" in forwarder.log
    assert "hunter2" not in forwarder.log


def test_a_lasting_change_is_closed_once_and_old_events_only_count_after_a_first_start(
    topics, webhook, start_forwarder
):
    def publish_an_hour_ago(event):
        hour_ago = int(1_000 * (time.time() - 3_600))
        topics.broker.produce(topics.names.drift, [wire.encode(event)], timestamp=hour_ago)

    history, lasting, missed = drift(100), drift(200), drift(300)
    publish_an_hour_ago(history)
    forwarder = start_forwarder("--webhook", webhook.url, "--close-after=1s")
    forwarder.wait_until(lambda: "forwarding" in forwarder.log, "it has caught up")
    topics.publish(lasting)
    await_sent(forwarder, 2)
    forwarder.kill()
    topics.publish(end_of(lasting))
    publish_an_hour_ago(missed)
    forwarder.start()
    assert webhook.heard(4) == [
        (status, event.id) for event in (lasting, missed) for status in ("firing", "resolved")
    ]
    assert "It had not ended by" in webhook.bodies[1]["description"]


def test_alertmanager_fires_until_the_end_through_restarts_of_both(
    topics, alertmanager, webhook, start_forwarder
):
    event, brief = drift(100), drift(200)
    webhook.failures = [500] * 100  # which must not hold up Alertmanager
    forwarder = start_forwarder("--alertmanager", alertmanager.url, "--webhook", webhook.url)
    topics.publish(event)
    assert alertmanager.notified(1) == [("firing", event.id)]
    await_sent(forwarder, 1)
    forwarder.kill()
    alert = alertmanager.firing()[event.id]
    assert '"ice" + "lime" rose from 0.2% to 14%' in alert["annotations"]["summary"]
    left = datetime.fromisoformat(alert["endsAt"]) - datetime.now(UTC)
    assert timedelta(hours=24) < left < timedelta(hours=24, minutes=5)

    assert alertmanager.stop() == 0
    assert alertmanager.start().firing() == {}
    topics.publish(brief, end_of(brief))
    forwarder.start()
    wait_for(lambda: list(alertmanager.firing()) == [event.id], "the alert to be repeated", 60)
    topics.publish(end_of(event))
    assert sorted(alertmanager.notified(4)) == [
        (status, each.id) for status in ("firing", "resolved") for each in (event, brief)
    ]
    assert alertmanager.firing() == {}
