import json
import lzma
from unittest.mock import Mock

import pytest
from msgspec import msgpack

from driftset.streaming import codec
from driftset.streaming.genetic.jobs import JobQueue
from driftset.streaming.miner.partition import Partition
from driftset.streaming.miner.shard import Shard
from driftset.streaming.miner.store import Store
from driftset.streaming.topics.control import Origin
from tests.oracles import closed_by_intersection
from tests.streaming.formats import CHANGED, ORDERS, PATHS, SETUPS, STORED_PACKS, STRAYS, config_for
from tests.streaming.samples import MemoryPublisher

TIMELY = [order for order in ORDERS if order["order"] not in STRAYS]

pytestmark = pytest.mark.parametrize("setup", SETUPS)


@pytest.fixture(params=PATHS)
def stored(request, setup):
    return msgpack.decode(lzma.decompress(PATHS[request.param].read_bytes()))[setup]


def test_the_checkpoint_holds_each_kind_of_state(setup, stored):
    store = Store(stored["table"], 0)
    store.open(1)
    shard = Shard.load(codec.decode(store.checkpoint()))
    pipelines = shard.router.pipelines
    assert len(pipelines["hour/all"].gate.held) == 1
    assert pipelines["hour/all"].miner.has_targets
    assert pipelines["store/closed"].miner.revision == 50
    assert shard.router.open_baskets == 290 * (setup == "lines")
    assert sum(map(len, shard._merger._held)) >= 300


def test_stored_state_opens_and_carries_on(setup, stored, monkeypatch):
    letters, publisher = Mock(return_value=[]), MemoryPublisher()
    monkeypatch.setattr("driftset.streaming.miner.partition.letters_for", letters)
    partition = Partition(0, config_for(setup), Origin(), dict(stored["table"]), publisher)
    assert (partition.shard.epoch, partition.shard.offset) == (1, STORED_PACKS)
    partition.take(stored["packs"])  # its marks must drop the repeats

    def skus(order):
        changed = setup == "lines" and order["order"] == CHANGED
        return [*order["skus"][:-1], "y"] if changed else order["skus"]

    router = partition.shard.router
    for stream, position, window in [
        ("hour/all", 1_198, [order for order in TIMELY if order["order"] >= 480]),
        ("count/all", 1_200, ORDERS[-500:]),
        ("store/open", 1_148, ORDERS[-180:]),
        ("store/closed", 50, []),
    ]:
        snapshot, baskets = router.snapshot(stream), list(map(skus, window))
        assert (snapshot.epoch, snapshot.position) == (1, position)
        assert list(map(sorted, router.pipelines[stream].miner.baskets())) == [
            *map(sorted, baskets)
        ]
        assert snapshot.itemsets.counts == closed_by_intersection(baskets, 20)
    assert router.snapshot("hour/all").causes[0].items == ("f",)
    jobs = [json.loads(key)[:2] for topic, key, _ in publisher.records if topic == "jobs"]
    assert ["count/all", "settled"] in jobs  # of the drift before the checkpoint
    lost = [group for call in letters.call_args_list for group in call.args[0]]
    assert {(g.reason, *g.baskets.times.tolist()) for g in lost} <= {
        ("stray", ORDERS[n]["at"]) for n in STRAYS
    }


def test_stored_jobs_open(stored, monkeypatch):
    monkeypatch.setattr("driftset.streaming.genetic.jobs.LINGER", 0)
    queue, streams = JobQueue(1, 0), set()
    for offset, (key, chunk) in enumerate(stored["jobs"]):
        queue.add(offset, 0, key, chunk)
    while order := queue.start():
        job, _ = order.load()
        streams.add(job.stream)
        if job.stream != "store/open":
            orders = (TIMELY if job.stream == "hour/all" else ORDERS)[job.start : job.end]
            assert list(map(sorted, job.baskets)) == [sorted(o["skus"]) for o in orders]
        if job.stream == "hour/all":
            assert job.baskets.targets.tolist() == [o["status"] == 500 for o in orders]
        queue.finish()
    assert streams >= {"hour/all", "count/all"}
