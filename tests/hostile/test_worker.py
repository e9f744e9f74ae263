"""Hostile but legal streams against a real worker with default options, under a cap on memory.

With `-s`, each case prints its peak memory and how long a healthy stream beside it had to wait.
"""

import json
import re
import resource
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from driftset.kafka.connection import open_client
from driftset.results import wire
from tests.hostile import streams
from tests.hostile.oracle import assert_exact

pytestmark = pytest.mark.slow

ADDRESS_SPACE, MOST_MEMORY = 4_000_000_000, 1_000_000_000
LONGEST_WAIT, LONGEST_RUN = 15, 1_200  # seconds, with room for a busy machine


class Snapshots:
    """Follows all streams' positions, and keeps the parts of a few: all would be gigabytes."""

    def __init__(self, consumer, topic, kept):
        partitions = consumer.list_topics(topic, 30).topics[topic].partitions
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])
        self.consumer, self.kept = consumer, kept
        self.positions, self.parts = defaultdict(int), defaultdict(dict)

    def poll(self):
        for record in self.consumer.consume(100, 0.1):
            if record.value() and not record.error():
                stream, _, position = json.loads(record.key())[:3]
                if stream in self.kept:
                    head, parts = json.loads(record.value()), self.parts[stream, position]
                    parts[head["part"]] = record.value()
                    if len(parts) < head["parts"]:
                        continue
                self.positions[stream] = position

    def latest(self, stream):
        return wire.decode(*self.parts[stream, self.positions[stream]].values())


@pytest.fixture
def survive(driftset_kafka, driftset_start_worker, request):
    def run(records, positions, **options):
        """Yields the first and the last stream's final snapshots, and then checks the costs."""
        worker = driftset_start_worker(stream="s", **options)
        resource.prlimit(worker.child.pid, resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
        kept = dict.fromkeys([min(positions), max(positions)])
        client = open_client(Consumer, driftset_kafka.connection, {"group.id": "hostile"})
        with closing(client) as consumer:
            snapshots = Snapshots(consumer, f"{worker.app}.itemsets", kept)
            healthy_wait(worker, snapshots)  # it has started
            worker.send(records)
            started, waits = time.monotonic(), []
            while not waits or any(snapshots.positions[s] < n for s, n in positions.items()):
                waits.append(healthy_wait(worker, snapshots))
                assert time.monotonic() < started + LONGEST_RUN
        worker.wait_until(lambda: not worker.metric("driftset_lag_records"), "the searches end")
        status = Path(f"/proc/{worker.child.pid}/status").read_text()
        peak = 1_024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])
        print(
            f"{request.node.name}: {peak / 1e6:.0f} MB, {time.monotonic() - started:.0f} s; the "
            f"healthy stream waited {np.median(waits):.1f} s, at most {max(waits):.1f} s"
        )
        yield from ((stream, snapshots.latest(stream)) for stream in kept)
        assert peak < MOST_MEMORY
        assert max(waits) < LONGEST_WAIT
        assert "Traceback" not in worker.log

    return run


def healthy_wait(worker, snapshots):
    """The seconds from one more basket of the healthy stream to its snapshot."""
    position = snapshots.positions["healthy"]
    # A later time would show that the other streams have been quiet, and age their windows.
    worker.send([{"s": "healthy", "items": ["a", "b"], "t": streams.START}])
    sent = time.monotonic()
    while snapshots.positions["healthy"] == position:
        assert worker.running
        assert time.monotonic() < sent + LONGEST_RUN
        snapshots.poll()
    return time.monotonic() - sent


@pytest.mark.parametrize(
    ("kind", "scale", "copies"),
    [
        *((kind, scale, 1) for kind in streams.KINDS for scale in (1, 10)),
        (streams.wide, 1, 10),
        (streams.dense, 1, 100),
        (streams.dense, 1, 1_000),
    ],
)
def test_hostile_streams(survive, kind, scale, copies):
    chance = np.random.default_rng(6)
    sent = {f"s{number:04}": kind(chance, scale) for number in range(copies)}
    records = ({"s": stream, "items": items} for stream in sent for items in sent[stream])
    for stream, snapshot in survive(records, {s: len(sent[s]) for s in sent}):
        assert_exact(snapshot, sent[stream][-10_000:])


def test_skewed_clocks(survive):
    chance = np.random.default_rng(7)
    baskets = streams.near_identical(chance, 2)
    times, strays = streams.skewed_clock(chance, len(baskets), 86_400)
    window, timely = streams.fate_of(baskets, times, strays, 86_400)
    pairs = zip(baskets, times.tolist(), strict=True)
    records = ({"s": "skewed", "items": items, "t": t} for items, t in pairs)
    [(_, snapshot)] = survive(records, {"skewed": timely}, window="1d", time="t")
    assert_exact(snapshot, window)
