"""A partition over a plain dict for a table, where any interleaving of workers can be staged."""

import json
from contextlib import suppress
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset.pipeline import Pipeline
from driftset.streaming import codec
from driftset.streaming.miner import store
from driftset.streaming.miner.partition import Partition
from driftset.streaming.miner.recovery import shard_settings
from driftset.streaming.miner.shard import Expired, Shard
from driftset.streaming.pack import Pack
from driftset.streaming.topics.control import Origin
from tests.oracles import closed_by_intersection
from tests.streaming.samples import MemoryPublisher, baskets_of, config_of, pack_of

CONFIG = config_of(window=30, min_count=2, detector="off")


def open_partition(table, config=CONFIG, origin=None):
    return Partition(0, config, origin or Origin(), table, MemoryPublisher())


def counts(partition, stream="all"):
    return partition.shard.router.pipelines[stream].snapshot().itemsets.counts


def packs_of(baskets, size):
    rows = [("all", basket) for basket in baskets]
    return [pack_of(rows[at : at + size], at).encode() for at in range(0, len(rows), size)]


class CrashError(Exception):
    pass


class View(dict):
    """A worker's copy of the table. Its changes reach the changelog, until it crashes.

    Like the real one, it keeps only the key of what it writes.
    """

    def __init__(self, changelog, writes):
        super().__init__(changelog)
        self.changelog, self.writes = changelog, writes

    def __setitem__(self, key, value):
        self._spend()
        self.changelog[key] = value
        super().__setitem__(key, None)

    def __delitem__(self, key):
        self._spend()
        self.changelog.pop(key, None)
        super().__delitem__(key)

    def _spend(self):
        self.writes -= 1
        if self.writes < 0:
            raise CrashError


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_crashing_and_unfenced_workers_leave_a_state_that_is_right(random):
    baskets = baskets_of(200)
    packs, changelog, workers, confirmed = packs_of(baskets, 5), {}, [], 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(codec, "MAX_RECORD_BYTES", 400)
        patch.setattr(store, "MIN_LOG_BYTES", 15_000)
        open_partition(changelog)
        for _ in range(40):
            if not workers or random.random() < 0.25:
                workers.append(open_partition(View(changelog, random.randint(0, 40))))
            worker = workers.pop(random.randrange(len(workers)))
            with suppress(CrashError):
                worker.take(packs[worker.shard.offset :][: random.randint(1, 3)])
                workers.append(worker)
                confirmed = max(confirmed, worker.shard.offset)
            shard = (heir := open_partition(dict(changelog))).shard
            assert shard.epoch == 1
            assert shard.offset >= confirmed
            if shard.offset:
                assert counts(heir) == closed_by_intersection(baskets[: 5 * shard.offset][-30:], 2)


def test_a_logged_pack_whose_value_is_not_at_hand_is_read_again():
    changelog = {}
    open_partition(changelog).take(packs_of(baskets_of(50), 10)[:2])
    view = View(changelog, writes=3)
    open_partition(view).take(packs_of(baskets_of(50), 10)[2:])
    assert open_partition(view).shard.offset == 2
    assert open_partition(changelog).shard.offset == 5


def test_a_long_log_is_replayed_a_part_at_a_time(monkeypatch):
    monkeypatch.setattr("driftset.streaming.miner.shard.JOINED_BASKETS", 0)
    baskets, shard, positions = baskets_of(3_000), Shard(shard_settings(CONFIG), 1, 0), []

    def packs():
        for pack in packs_of(baskets, 600):
            yield Pack.decode(pack)
            positions.append(shard.router.taken)

    list(shard.add(packs()))
    assert positions == [0, 0, 1_200, 1_200, 2_400]
    found = shard.router.pipelines["all"].snapshot()
    assert found.position == 3_000
    assert found.itemsets.counts == closed_by_intersection(baskets[-30:], 2)


def test_repeats_are_dropped_but_a_recreated_topic_is_not():
    rows = [("all", basket) for basket in baskets_of(20)]
    packs = [pack_of(rows[:8]), pack_of(rows[4:12], 4), pack_of(rows[:6])]
    packs.append(pack_of(rows[12:], source="in/0/another-id"))
    partition = open_partition({})
    partition.take([pack.encode() for pack in packs])
    assert partition.shard.router.pipelines["all"].position == 20
    assert counts(partition) == closed_by_intersection(baskets_of(20), 2)


def test_repeats_are_dropped_within_a_record_of_several_baskets():
    def events(*numbers):
        pack = pack_of([("all", "a")] * len(numbers))
        return replace(pack, offsets=pack.offsets * 0, events=np.array(numbers)).encode()

    partition = open_partition({})
    partition.take([events(0, 1), events(1, 2), events(0, 1, 2, 3)])
    assert counts(partition) == {("a",): 4}


def test_the_table_stays_flat_while_item_names_keep_changing(monkeypatch):
    monkeypatch.setattr(store, "MIN_LOG_BYTES", 0)
    table, sizes = {}, []
    partition = open_partition(table, config_of(window=500))
    for pack in packs_of([[f"{n:06}", f"kind-{n // 50:04}"] for n in range(30_000)], 250):
        partition.take([pack])
        sizes.append(sum(map(len, table.values())))
    assert max(sizes[80:]) < 1.15 * max(sizes[40:80])


def test_a_change_of_settings_takes_the_log_along_into_a_new_epoch():
    table, baskets = {}, baskets_of(50)
    open_partition(table).take(packs_of(baskets, 10))
    changed = config_of(window=20, min_count=4, detector="off")
    for _ in range(2):
        partition = open_partition(table, changed)
        assert partition.shard.router.pipelines["all"].epoch == 2
        assert counts(partition) == closed_by_intersection(baskets[-20:], 4)


def test_the_old_thresholds_are_not_needed_to_change_them(monkeypatch):
    table, start = {}, Pipeline.__init__
    open_partition(table).take(packs_of(baskets_of(50), 10))

    def only_new(self, mining, *arguments, **options):
        assert mining.min_count == 4
        start(self, mining, *arguments, **options)

    monkeypatch.setattr(Pipeline, "__init__", only_new)
    partition = open_partition(table, config_of(window=30, min_count=4, detector="off"))
    assert counts(partition) == closed_by_intersection(baskets_of(50)[-30:], 4)


def test_an_epoch_that_was_published_before_a_crash_is_not_given_to_new_settings(monkeypatch):
    table, options = {}, {"stream_expiry": "10s", "every": 1}
    partition = open_partition(table, config_of(**options))
    partition.take([pack_of([("idle", "a")]).encode()])
    monkeypatch.setattr(partition, "_checkpoint", Mock(side_effect=CrashError))
    with pytest.raises(CrashError):
        partition.take([pack_of([("new", "a")], 1, time=99_000).encode()])
    assert json.loads(partition._publisher.values("itemsets")[-1])["epoch"] == 2
    assert open_partition(table, config_of(min_count=1, **options)).shard.epoch == 3


@pytest.mark.parametrize("step", ["run", "snapshot", "dump", "load"])
def test_a_stream_that_fails_starts_again_and_disturbs_no_other(step, monkeypatch):
    method = getattr(Pipeline, step)

    def failing(*arguments, **options):
        if (options.get("stream") or arguments[0].stream) != "bad":
            return method(*arguments, **options)
        if step == "run":
            return (1 / 0 for _ in "x")
        raise MemoryError

    def letters(left_out, *_):
        lost.extend((group.stream, len(group.baskets)) for group in left_out)
        return []

    table, lost, rows = {}, [], [("bad", "a"), ("good", "a")] * 5
    monkeypatch.setattr("driftset.streaming.miner.partition.letters_for", letters)
    monkeypatch.setattr(store, "MIN_LOG_BYTES", 0)
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, step, failing)
        partition = open_partition(table)
        partition.take([pack_of(rows).encode()])
        for stream in list(partition.shard.router.changed):
            partition.publish(stream)
        partition = open_partition(table)
    partition.take([pack_of(rows, 10).encode()])
    pipelines = open_partition(table).shard.router.pipelines
    assert {s: (p.epoch, p.position) for s, p in pipelines.items()} == {
        "good": (1, 10),
        "bad": (2, 5),
    }
    assert lost == [("bad", 5)] * (step == "run")


def test_state_from_before_a_reset_is_void_and_deleted():
    table = {}
    open_partition(table).take(packs_of(baskets_of(50), 10))
    shard = open_partition(table, origin=Origin(5, [7])).shard
    assert (shard.epoch, shard.offset, shard.router.pipelines) == (5, 7, {})
    assert {key.epoch for key in store.parse_keys(table)} == {5}


def test_an_empty_record_among_the_packs_does_not_end_the_stored_log():
    table, packs = {}, packs_of(baskets_of(50), 10)
    open_partition(table).take([packs[0], b"", *packs[1:]])
    shard = open_partition(table).shard
    assert (shard.offset, shard.router.pipelines["all"].position) == (6, 50)


def test_a_drift_event_always_fits_a_record(monkeypatch):
    monkeypatch.setattr(codec, "MAX_RECORD_BYTES", 400)
    publisher = MemoryPublisher()
    partition = Partition(0, config_of(window=200), Origin(), {}, publisher)
    partition.take(packs_of(baskets_of(500) + baskets_of(500, "fgh"), 1_000))
    [drift] = publisher.values("drift")
    assert len(drift) <= 400
    assert json.loads(drift)["changes"]


def test_the_first_streams_get_the_places():
    shard = Shard(shard_settings(config_of(max_streams=2)), 1, 0)
    [refused] = shard.add([pack_of([("z", "a"), ("y", "a"), ("x", "a"), ("z", "a")])])
    assert (refused.stream, refused.reason) == ("x", "no room")
    assert refused.baskets.origins.tolist() == [[0, 2]]
    assert {s: p.position for s, p in shard.router.pipelines.items()} == {"z": 2, "y": 1}


def test_a_pack_that_spans_more_than_the_expiry_keeps_its_own_streams():
    shard = Shard(shard_settings(config_of(stream_expiry="10s")), 1, 0)
    packs = [pack_of([("busy", "a"), ("idle", "a")]), pack_of([("busy", "a")] * 99, 2, time=99_000)]
    assert list(shard.add(packs)) == [Expired(["idle"])]
    assert shard.router.pipelines["busy"].position == 100


@pytest.mark.parametrize("step", [1, 2, 5])
def test_an_idle_stream_expires_and_comes_back_in_a_new_epoch(step):
    shard = Shard(shard_settings(config_of(max_streams=2, stream_expiry="10s")), 1, 0)
    arrivals = [("idle", 0), ("busy", 0), ("busy", 9_000), ("busy", 13_000), ("idle", 14_000)]
    packs = [pack_of([(s, "a")], at, time=time) for at, (s, time) in enumerate(arrivals)]
    results = []
    for at in range(0, len(packs), step):
        results += shard.add(packs[at : at + step])
        shard = Shard.load(codec.decode(codec.encode(shard.dump())))
    assert results == [Expired(["idle"])]
    found = {stream: (p.epoch, p.position) for stream, p in shard.router.pipelines.items()}
    assert found == {"busy": (1, 3), "idle": (2, 1)}


def test_an_outage_that_a_clock_record_lags_behind_ages_no_window():
    shard, start = Shard(shard_settings(config_of(window="10s")), 1, 0), 1_000_000
    before = pack_of([("s", "a")] * 40, start, time=1_000 * (start + 39))
    after = pack_of([("s", "b")] * 40, start + 40, time=1_000 * (start + 79))
    clocks = [Pack.empty(clock=1_000 * (start + seconds)) for seconds in (39, 40, 79)]
    list(shard.add([before, clocks[0], after, *clocks[1:]]))
    assert len(shard.router.pipelines["s"].miner) == 10
