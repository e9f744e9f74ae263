"""Time windows in a worker, on Apache Kafka."""

import json
import time
from dataclasses import replace
from unittest.mock import Mock

import numpy as np

from driftset.batch import Batch
from driftset.pipeline import LeftOut
from driftset.streaming.miner.refusals import letters_for
from driftset.streaming.topics import scan
from driftset.streaming.topics.offsets import PartitionLookup
from driftset.testing.support import wait_for
from tests.faults.oracle import counts_in
from tests.streaming.samples import config_of

FAST = 19_800


def send(app, times, **options):
    app.broker.produce(app.topic, [{"items": ["a"], "t": t} for t in times], **options)


def reasons(app, count):
    letters = app.await_records("dead-letters", count)
    return {
        json.loads(letter.value())["t"]: dict(letter.headers())["driftset.errors.message"].decode()
        for letter in letters
    }


def test_a_fast_clock_and_a_late_basket_are_dead_letters_in_a_backlog_and_live(app):
    now = int(time.time())
    send(app, [*range(now - 200, now - 100), now + FAST, *range(now - 100, now), now - 3_600])
    worker = app.start(window="15m", time="t")
    assert counts_in(app.snapshot(200)) == {("a",): 200}
    send(app, [now + FAST + 1])
    found = reasons(app, 3)
    assert "late" in found.pop(now - 3_600)
    assert [t for t, reason in found.items() if "ahead" in reason] == [now + FAST, now + FAST + 1]
    send(app, [now])
    assert counts_in(app.snapshot(201)) == {("a",): 201}
    counted = ("records", "baskets", "dead_letters")
    assert [worker.metric(f"driftset_{name}_total") for name in counted] == [204, 201, 3]


def test_a_window_empties_when_all_input_is_quiet_and_takes_a_late_upload(app):
    day_ago = time.time() - 86_400
    send(app, [day_ago] * 10)
    with app.start(window="2s", time="t").reader() as reader:
        aged = wait_for(lambda: (s := reader.latest()) and not s.baskets and s, "an empty window")
        assert aged.version == (1, 10, 10)
        send(app, [day_ago + 0.1] * 5)
        assert counts_in(app.snapshot(15)) == {("a",): 5}
        wait_for(lambda: reader.latest().version == (1, 15, 15), "it to empty again")
    wait_for(lambda: not app.snapshots().stale_keys(), "the old revisions to be deleted")
    assert app.records("dead-letters") == []


def test_late_baskets_of_many_partitions_are_read_again_together(app, monkeypatch):
    app.broker.create_topic(app.topic, 6)
    for partition in range(6):
        send(app, [partition * 10 + n for n in range(5)], partition=partition)
    config = config_of(broker=app.broker.address)
    sources = [*map(str, PartitionLookup(config.connection).sources([app.topic])), "gone/0/id"]
    origins = np.array([(source, offset) for source in range(7) for offset in (1, 3, 9)])
    late = replace(Batch.of([["x"]] * len(origins), [0] * len(origins)), origins=origins)
    monkeypatch.setattr(scan, "open_consumer", opened := Mock(wraps=scan.open_consumer))

    letters = list(letters_for([LeftOut("all", late, "late")], sources, config))
    assert sorted(json.loads(letter.value).get("t", -1) for letter in letters) == [
        *[-1] * 9,  # only the basket is left of a record that is not there
        *(partition * 10 + n for partition in range(6) for n in (1, 3)),
    ]
    assert opened.call_count == 1
