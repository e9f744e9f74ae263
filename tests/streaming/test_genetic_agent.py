"""Drift events and the GA agent, on Apache Kafka."""

import json
import time

from click.testing import CliRunner

from driftset.cli import driftset
from driftset.streaming.genetic import agent as genetic
from driftset.streaming.genetic import answers
from driftset.testing.support import wait_for
from tests.streaming.samples import baskets_of

PLANTED = baskets_of(1_500) + baskets_of(1_500, "fgh")


def mined(baskets, window, folder):
    file = folder / "baskets.jsonl"
    file.write_text("".join(json.dumps(list(basket)) + "\n" for basket in baskets))
    ran = CliRunner().invoke(driftset, ["mine", str(file), f"--window={window}", "--json"])
    return [json.loads(line) for line in ran.stdout.splitlines()]


def test_a_planted_drift_gives_the_same_messages_as_mine(app, tmp_path):
    expected = mined(PLANTED, 1_000, tmp_path)
    app.send(PLANTED)
    app.start(role="miner", window=1_000)
    app.snapshot(3_000)
    assert app.messages("mining") == []
    app.start(role="genetic")  # the jobs carry the miner's settings
    app.await_records("mining", 3)
    assert len(app.messages("drift")) == 1
    for kind in ("drift", "mining"):
        published = app.messages(kind)
        times = [key for key in published[0] if key.endswith("time")]  # Kafka's; a file has none
        assert len(times) == 2
        assert all(message[key] for message in published for key in times)
        untimed = [message | dict.fromkeys(times) for message in published]
        assert untimed == [message for message in expected if message["type"] == kind]


def test_every_drift_in_a_backlog_gets_the_causes_of_mine_though_few_jobs_are_sent(app, tmp_path):
    baskets = [b for usual in ("abc", "fgh", "abc", "def", "agh") for b in baskets_of(1_200, usual)]
    expected = {
        m["drift_id"]: m["causes"] for m in mined(baskets, 9_000, tmp_path) if "trigger" in m
    }
    assert len(expected) == 4

    app.send(baskets)
    app.start(window=9_000)
    app.await_records("mining", len(expected))
    assert {m["drift_id"]: m["causes"] for m in app.messages("mining")} == expected
    assert len(app.records("jobs")) < len(expected)


def endless_search():
    def run_job(job, mining, settings, cancelled, superseded):
        print("searching", flush=True)
        while not cancelled():
            time.sleep(0.01)

    answers.run_job = run_job


def small_queue():
    genetic.MAX_WAITING_BYTES = 1


def small_queue_and_endless_search():
    small_queue()
    endless_search()


def test_jobs_that_do_not_fit_in_memory_wait_in_kafka_and_the_others_show_as_lag(app):
    orders = [{"s": stream, "items": list(b)} for b in baskets_of(20) for stream in "abcdef"]
    app.broker.produce(app.topic, orders)
    app.start(role="miner", stream="s", window=20)
    app.await_records("jobs", 6)
    for patch, held in [(endless_search, 6), (small_queue_and_endless_search, 1)]:
        worker = app.start(role="genetic", patch=patch)
        wait_for(lambda w=worker, h=held: w.metric("driftset_lag_records") == h, "the lag")
        assert worker.stop() == 0
    app.start(role="genetic", patch=small_queue)
    app.await_records("mining", 6)


def test_a_long_search_holds_up_nothing_and_each_job_of_its_backlog_is_answered(app):
    options = {"window": 100, "detector": "items", "min_support": 0.5, "min_confidence": 0.9}
    worker = app.start(patch=endless_search, **options)
    app.send(baskets_of(100))
    wait_for(lambda: "searching" in worker.log, "the search")
    for index, usual in enumerate(["def", "abc", "fgh"] * 2):
        app.send(baskets_of(200, usual, index))
        app.snapshot(300 + 200 * index)
    assert len(app.records("jobs")) > 6
    assert worker.stop() == 0

    app.start(**options)
    app.await_records("mining", len(app.records("jobs")))
    results = app.messages("mining")
    assert results[0]["trigger"] == "filled"  # the one that was given up
    explained = {result["drift_id"] for result in results}
    assert explained == {None, *(event["id"] for event in app.messages("drift"))}
    settled = [result["superseded"] for result in results if result["trigger"] == "settled"]
    assert (settled[0], settled[-1]) == (True, False)
