"""Several workers that share the input, on Apache Kafka."""

import json
import random
import re
import threading
import time

import pytest
from confluent_kafka import Producer

from driftset.streaming.intake import peers, reader
from driftset.streaming.intake.agent import IntakeAgent
from driftset.testing.support import wait_for
from tests.faults.oracle import counts_in
from tests.faults.traps import replace
from tests.oracles import closed_by_intersection
from tests.streaming.samples import baskets_of


def small_lead():
    replace(reader, "BATCH_BYTES", 150_000)
    replace(peers, "LEAD_BYTES", 600_000)
    replace(reader, "GRACE", 0)


def stuck_reader():
    replace(IntakeAgent, "_forward", lambda *_: threading.Event().wait())


def start_sharing(app, partitions, patches, **options):
    app.broker.create_topic(app.topic, partitions)
    workers = [app.launch(patch=patch, role="miner", **options) for patch in patches]

    def share(worker):
        return ["", *re.findall(r"reading (.*)", worker.log)][-1].count("/")

    wait_for(lambda: {share(w) for w in workers} == {partitions // len(workers)}, "even shares", 90)
    return [worker.wait_ready() for worker in workers]


def send_at_once(app, baskets, partitions):
    """One transaction, so that running workers meet a backlog."""
    producer = Producer({"bootstrap.servers": app.broker.address, "transactional.id": app.name})
    producer.init_transactions(60)
    producer.begin_transaction()
    for index, (basket, partition) in enumerate(zip(baskets, partitions, strict=True)):
        value = json.dumps(list(basket))
        producer.produce(app.topic, value, partition=partition, timestamp=10**12 + index)
    producer.commit_transaction(60)


def test_an_uneven_backlog_of_two_readers_is_mined_in_time_order(app):
    stores = random.Random(0).choices(range(4), [1, 8, 2, 16], k=20_000)
    tastes = [iter(baskets_of(stores.count(n), "abcdefgh"[n:][:3], n)) for n in range(4)]
    baskets = [next(tastes[store]) for store in stores]
    workers = start_sharing(app, 4, [small_lead] * 2, window=2_000, every=1_000)
    for worker in workers:  # a commit reaches the partitions one after another
        worker.pause()
    send_at_once(app, baskets, stores)
    time.sleep(0.3)
    for worker in workers:
        worker.resume()
    app.snapshot(20_000)
    for parts in app.snapshots().whole:
        window = baskets[: parts[0]["position"]][-2_000:]
        assert counts_in(parts) == closed_by_intersection(window, parts[0]["min_count"])
    assert app.messages("drift") == []
    read = sorted(worker.metric("driftset_records_total") for worker in workers)
    assert read == [stores.count(0) + stores.count(2), stores.count(1) + stores.count(3)]


@pytest.mark.slow
def test_a_stuck_reader_pauses_the_other_only_for_a_while_and_loses_nothing(app):
    good, stuck = start_sharing(app, 2, [small_lead, stuck_reader], min_count=1)
    own = int(re.findall(r"reading .*/(\d)", good.log)[-1])
    app.broker.produce(app.topic, [["old"]], partition=1 - own, timestamp=1)
    send_at_once(app, ["a"] * 10_000, [own] * 10_000)
    wait_for(lambda: good.metric("driftset_records_total"), "the first batch")
    time.sleep(1)
    assert good.metric("driftset_records_total") < 3_000
    assert app.records("itemsets") == []
    assert counts_in(app.snapshot(10_000)) == {("a",): 10_000}
    stuck.kill()
    assert counts_in(app.snapshot(10_001)) == {("a",): 9_999, ("old",): 1}
