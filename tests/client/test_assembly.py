import gc
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftset.client import assembly
from driftset.client.assembly import Events, Snapshots
from driftset.errors import DriftsetError
from driftset.results import wire
from tests.client.topics import records, tombstones
from tests.results.samples import drift, mining, snapshot


def feed(snapshots, keys_and_values):
    """The snapshots that the records complete."""
    streams = (snapshots.add(key, value) for key, value in keys_and_values)
    return [snapshots.take(stream) for stream in streams if stream]


writes = st.tuples(st.sampled_from("xy"), st.integers(1, 2), st.integers(1, 6), st.booleans())


@given(st.lists(writes, max_size=25))
def test_whole_snapshots_come_forward_only_whatever_is_torn_or_repeated(history):
    snapshots, newest = Snapshots(), {}
    for stream, epoch, position, torn in history:
        message = snapshot(position, stream=stream, epoch=epoch, rows=3 * position)
        delivered = feed(snapshots, records(message, 400)[: -1 if torn else None])
        is_news = not torn and (epoch, position) > newest.get(stream, ())
        assert delivered == [message] * is_news
        if is_news:
            newest[stream] = epoch, position
    assert snapshots.streams == sorted(newest)


def test_the_parts_of_two_writers_may_interleave():
    old, new = snapshot(1, rows=30), snapshot(2, rows=30)
    mixed = [record for pair in zip(records(new), records(old), strict=True) for record in pair]
    assert feed(Snapshots(), mixed) == [new]


def test_parts_of_one_snapshot_cut_in_two_ways_are_not_mixed():
    message = snapshot(rows=30)
    assert feed(Snapshots(), records(message, 400)[:-1] + records(message, 700)) == [message]


def test_a_stream_is_gone_once_all_its_snapshots_are_deleted():
    snapshots, ahead, replayed = Snapshots(), snapshot(1_000), snapshot(800)
    feed(snapshots, records(ahead) + records(replayed) + tombstones(ahead))
    assert snapshots.take("all") == ahead
    feed(snapshots, tombstones(replayed))
    assert snapshots.take("all") is None
    assert feed(snapshots, records(replayed)) == snapshots.streams == []
    assert feed(snapshots, records(snapshot(1, epoch=2))) == [snapshot(1, epoch=2)]


def test_deleting_a_former_writers_many_snapshots_leaves_the_newest():
    snapshots, stale = Snapshots(), [snapshot(position) for position in range(50)]
    for written in [records(snapshot(100)), *map(records, stale), *map(tombstones, stale)]:
        feed(snapshots, written)
    assert snapshots.take("all") == snapshot(100)


def test_events_come_once_and_anew_in_a_new_epoch():
    events = Events()
    first = [
        drift(),
        mining(rows=30),
        mining(99),
        drift(stream="x"),
        drift(epoch=2),
        mining(epoch=2),
    ]
    added = [events.add(value) for message in first * 2 for _, value in records(message)]
    assert list(filter(None, added)) == first


def test_memory_stays_flat_under_torn_messages_and_passing_streams(monkeypatch):
    monkeypatch.setattr(assembly, "REMEMBERED", 50)
    snapshots, events = Snapshots(), Events()

    def held_after(steps):
        for step in steps:
            passing = snapshot(stream=f"store {step}")
            feed(snapshots, records(snapshot(step, rows=20))[1:])
            feed(snapshots, records(passing) + tombstones(passing))
            events.add(wire.encode(drift(step)))
            events.add(records(mining(step, rows=20))[0][1])
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        warm = held_after(range(100, 200))
        assert held_after(range(200, 700)) - warm < 20_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "value",
    [b"", b"\xff", b"[]", b'{"type":"snapshot","schema":1,"stream":"all","position":500}'],
)
def test_a_foreign_record_is_logged_and_harms_nothing(value, caplog):
    snapshots = Snapshots()
    feed(snapshots, [*records(snapshot(1)), (None, value), (None, None), (b"junk", None)])
    assert "Skipped" in caplog.text
    assert snapshots.take("all") == snapshot(1)
    assert feed(snapshots, records(snapshot(2))) == [snapshot(2)]


def test_a_newer_schema_asks_for_an_upgrade():
    with pytest.raises(DriftsetError, match="schema 2: upgrade"):
        Snapshots().add(None, b'{"type":"snapshot","schema":2,"stream":"all"}')
