"""Any options under small limits: a restart after every pack changes nothing."""

import random

import numpy as np
import pytest

from driftset.baskets.assembly import assembler, store
from driftset.streaming.miner.partition import Partition
from driftset.streaming.topics.control import Origin
from tests.assembly.app import App
from tests.streaming.samples import MemoryPublisher

KINDS = {
    "versions": {"id": ["@key"]},
    "lines": {"basket": ["order"], "id": ["n"]},
    "sessions": {"basket": ["order"], "session_gap": "1m", "basket_wait": "2s"},
}
OPTIONAL = {
    "stream": "store",
    "time": "at",
    "where": ["paid=true"],
    "every": 3,
    "max_streams": 1,
    "stream_expiry": "1m",
    "views": {"plain": {}, "stores": {"stream": "store", "window": 3, "target": "sku=a"}},
}
SECONDS_AHEAD = [0, 0, 0, 0, -30, -70, -130, -900, 4_000]


def record(draw, now, may_withdraw):
    n, at = draw.randrange(25), now + 1_000 * draw.choice(SECONDS_AHEAD)
    value = {"n": n, "order": draw.randrange(8), "sku": draw.choice("abcd"), "at": at}
    value |= {"store": draw.choice("pqr"), "paid": draw.random() < 0.85}
    return str(n), None if may_withdraw and draw.random() < 0.15 else value


def outcome(app):
    pipelines = [p for shard in app.shards for p in shard.router.pipelines.values()]
    versions = {p.stream: (p.epoch, p.position, p.miner.revision) for p in pipelines}
    snapshots = [(s.stream, s.version, s.itemsets.counts) for s in app.snapshots]
    return app.windows(), versions, snapshots, app.left_out, app.passed_over


def assert_windows_hold_what_was_assembled(router):
    for amender in router._amenders.values():
        for stream, baskets in amender.assembler.store.entered.items():
            pipeline, serials = router.pipelines[stream], np.array([b.serial for b in baskets], int)
            held = pipeline.holds(serials)
            assert held.sum() == pipeline.miner.places
            for basket, is_held, items in zip(
                baskets, held, pipeline.miner.read(serials), strict=True
            ):
                assert not is_held or set(items) == set(basket.items)


@pytest.mark.parametrize("seed", [17, 20])
@pytest.mark.parametrize("kind", KINDS)
def test_a_restart_changes_nothing(kind, seed, monkeypatch):
    monkeypatch.setattr(assembler, "MAX_OPEN", 6)
    monkeypatch.setattr(assembler, "MAX_ROWS", 5)
    monkeypatch.setattr(store, "REMEMBERED", 4)
    draw = random.Random(f"{kind}{seed}")
    options = KINDS[kind] | {name: v for name, v in OPTIONAL.items() if draw.random() < 0.4}
    apps = [App(restarting, items="sku", window="2m", **options) for restarting in (False, True)]
    for _ in range(14):
        size, seconds = draw.choice([1, 3, 12]), draw.choice([0, 1, 11, 70, 70])
        records = [record(draw, apps[0].now, "id" in options) for _ in range(size)]
        for app in apps:
            app.send(*records)
            app.wait(seconds)
        assert outcome(apps[0]) == outcome(apps[1])
        for shard in apps[0].shards:
            assert_windows_hold_what_was_assembled(shard.router)


@pytest.mark.parametrize("every_after", [3, None])
def test_a_replay_of_the_log_gives_the_same_revision(every_after, monkeypatch):
    """The amended basket leaves in the same pack, and only a snapshot keeps it until its turn."""
    app, packs, table = App(id=["n"], window=2, every=3), [], {}
    monkeypatch.setattr(app._packer._publisher, "send", lambda _, v, partition: packs.append(v))
    app.send({"n": 1, "items": ["a"]})
    app.send(*({"n": n, "items": ["b"]} for n in (1, 2, 3)))
    live = Partition(0, app.config, Origin(), table, MemoryPublisher())
    live.take(packs)
    config = App(id=["n"], window=2, every=every_after).config
    later = [Partition(0, config, Origin(), table, MemoryPublisher()) for _ in range(2)]
    assert [p.shard.router.snapshot("all").version for p in (live, *later)] == [(1, 3, 1)] * 3
