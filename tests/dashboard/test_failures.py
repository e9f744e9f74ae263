"""The page beside a real worker on Apache Kafka, while one process or the other fails."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.command import dashboard_process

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
