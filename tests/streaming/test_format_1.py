from unittest.mock import Mock

import pytest
from msgspec import msgpack

from driftset.streaming.genetic.jobs import JobQueue
from driftset.streaming.miner.partition import Partition
from driftset.streaming.topics.control import Origin
from tests.oracles import closed_by_intersection
from tests.streaming.format_1 import BASKETS, PACKS, PATH, SETUPS, STORED_PACKS
from tests.streaming.samples import MemoryPublisher, config_of, pack_of

STORED = msgpack.decode(PATH.read_bytes())


@pytest.mark.parametrize(("setup", "min_count"), [("count window", 5), ("time window", 50)])
def test_stored_state_of_format_1_opens_and_carries_on(setup, min_count):
    table = dict(STORED[setup]["table"])
    partition = Partition(0, config_of(**SETUPS[setup]), Origin(), table, MemoryPublisher())
    assert (partition.shard.epoch, partition.shard.offset) == (1, STORED_PACKS)
    for packs, position in [([], 600), (PACKS, 1_000)]:  # its marks must drop the repeats
        partition.take(packs)
        for stream, baskets in BASKETS.items():
            snapshot = partition.shard.router.pipelines[stream].snapshot()
            assert snapshot.position == position
            assert snapshot.itemsets.counts == closed_by_intersection(
                baskets[:position][-200:], min_count
            )


@pytest.mark.parametrize("setup", SETUPS)
def test_stored_jobs_of_format_1_open(setup, monkeypatch):
    monkeypatch.setattr("driftset.streaming.genetic.jobs.LINGER", 0)
    queue = JobQueue(1, 0)
    for offset, (key, chunk) in enumerate(STORED[setup]["jobs"]):
        queue.add(offset, 0, key, chunk)
    assert len(queue) > 1
    while order := queue.start():
        job, _ = order.load()
        expected = BASKETS[job.stream][job.start : job.end]
        assert list(map(sorted, job.baskets)) == list(map(sorted, expected))
        queue.finish()


@pytest.mark.parametrize(
    ("place", "epoch", "position", "size"), [("checkpoint", 1, 151, 50), ("log", 2, 250, 250)]
)
def test_a_window_that_a_fast_clock_spoiled_recovers(place, epoch, position, size, monkeypatch):
    """Of 201 baskets a second apart, the 101st was 5.5 hours ahead, and the rest were dropped."""
    letters = Mock(return_value=[])
    monkeypatch.setattr("driftset.streaming.miner.partition.letters_for", letters)
    table = msgpack.decode(PATH.with_stem("format_1_spoiled").read_bytes())[place]
    config = config_of(window="15m", detector="off")
    partition = Partition(0, config, Origin(), table, MemoryPublisher())
    partition.take([pack_of([("all", "b")] * 50, 201).encode()])

    shard = Partition(0, config, Origin(), table, MemoryPublisher()).shard
    snapshot = shard.router.snapshot("all")
    assert (snapshot.epoch, snapshot.position, snapshot.baskets) == (epoch, position, size)
    lost = [g.baskets.origins.tolist() for call in letters.call_args_list for g in call.args[0]]
    assert lost == [[[0, 100]]] * (place == "log")
