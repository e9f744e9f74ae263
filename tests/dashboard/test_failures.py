"""The page beside a real worker on Apache Kafka, while one process or another fails."""

import re
from contextlib import ExitStack

import pytest
from confluent_kafka import Producer
from playwright.sync_api import expect

from driftset.dashboard.probe import Probe
from driftset.dashboard.server import serve
from driftset.kafka.connection import open_client
from driftset.kafka.embedded import EmbeddedBroker
from driftset.settings.connection import ConnectionSettings
from driftset.settings.output import DashboardSettings
from driftset.testing.broker import Broker
from driftset.testing.support import wait_for
from tests.client.topics import OutputTopics
from tests.dashboard.command import dashboard_process
from tests.results.samples import snapshot

pytestmark = pytest.mark.slow

ORDERS = [["gin", "tonic"], ["gin", "tonic", "lime"], ["bread"]] * 100


def test_the_status_follows_what_really_happens(
    driftset_kafka, driftset_start_worker, driftset_app, tmp_path, page
):
    worker = driftset_start_worker(related=5)
    worker.send([*ORDERS, ["gin", "juniper"]])
    status, alarm, summary = map(page.locator, ("#status", "#alarm", "#summary"))
    with dashboard_process(driftset_kafka, driftset_app, tmp_path) as (dashboard, url):
        page.goto(f'{url}?stream=all&table=companions&items=["gin"]')
        expect(page.locator("#explorer tbody .chip")).to_have_text(["tonic", "lime", "juniper"])
        expect(status).to_have_text("Input quiet")

        worker.kill()
        worker.send(ORDERS)
        expect(alarm).to_contain_text(re.compile("No worker.*Unread records: 300"))
        expect(summary).to_contain_text("of 301 taken")

        worker = driftset_start_worker(related=5)
        expect(summary).to_contain_text("of 601 taken")
        expect(status).to_have_text("Live")

        worker.send([b'{"goods": []}'] * 2_000)
        expect(alarm).to_contain_text(re.compile("Dead letters. 2,000 for the last.*items"))

        dashboard.pause()
        expect(alarm).to_contain_text("does not answer")
        dashboard.resume()
        expect(alarm).to_contain_text("Dead letters")


def test_markers_of_transactions_are_no_lag(driftset_kafka, driftset_worker):
    producer = open_client(Producer, driftset_kafka.connection, {"transactional.id": "shop"})
    producer.init_transactions()
    for end in producer.commit_transaction, producer.abort_transaction:
        producer.begin_transaction()
        producer.produce(driftset_worker.topic, b'["tea"]', partition=0)
        producer.flush()
        end()
    probe = Probe(ConnectionSettings(broker=driftset_kafka.address, app=driftset_worker.app))
    wait_for(lambda: probe.read().intake == (1, 4, 0), "two records and two markers are passed", 60)


def test_a_stopped_broker_is_reported(page):
    with ExitStack() as running:
        with EmbeddedBroker() as broker:
            OutputTopics(Broker(broker.address, "embedded"), "shop").publish(snapshot())
            connection = ConnectionSettings(broker=broker.address, app="shop")
            page.goto(
                running.enter_context(serve(connection, DashboardSettings(listen="127.0.0.1:0")))
            )
            expect(page.locator("#summary")).to_be_visible()
        expect(page.locator("#alarm")).to_contain_text("No broker")
