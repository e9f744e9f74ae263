"""Packs of several readers, in any interleaving."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset.streaming import codec
from driftset.streaming.intake import peers
from driftset.streaming.intake.peers import Peers
from driftset.streaming.miner import merger
from driftset.streaming.miner.marks import HighWaterMarks
from driftset.streaming.miner.merger import Merger
from driftset.streaming.pack import Pack
from tests.streaming.samples import pack_of


def pack_from(source, offset, turns, awaited):
    rows = [("all", [f"{source}{offset + n}"]) for n in range(len(turns))]
    return replace(pack_of(rows, offset, source), turns=np.array(turns), awaited=awaited)


def merged(packs):
    """What comes out after each pack, from a merger that is stored and loaded in between."""
    marks, state, steps = HighWaterMarks(), None, []
    for pack in packs:
        stage = Merger.load(state)
        due = list(stage.add(marks.without_repeats(Pack.decode(pack.encode()))))
        steps.append([name for p in due for [name] in ([[p.clock]] if p.clock else p.baskets)])
        state = codec.decode(codec.encode(stage.dump()))
    return steps


@settings(max_examples=50)
@given(st.randoms(use_true_random=True))
def test_a_backlog_comes_out_in_time_order_however_the_readers_race_and_repeat(random):
    homes = random.choices("abc", [1, 5, 20], k=60)
    turns = {s: [turn for turn, home in enumerate(homes) if home == s] for s in set(homes)}
    read, packs = dict.fromkeys(sorted(turns), 0), []
    while unread := [s for s in read if read[s] < len(turns[s])]:
        source = random.choice(unread)
        start = random.randint(0, read[source]) if random.random() < 0.2 else read[source]
        end = min(start + random.randint(1, 9), len(turns[source]))
        read[source] = max(read[source], end)
        stale = random.sample(list(read), random.randint(0, len(read)))
        awaited = {other: None for other in unread + stale if other != source}
        if end < len(turns[source]):
            awaited[source] = turns[source][end]
        packs.append(pack_from(source, start, turns[source][start:end], awaited))
    packs.append(Pack.empty(awaited={}))
    expected = [f"{home}{turns[home].index(turn)}" for turn, home in enumerate(homes)]
    assert [name for step in merged(packs) for name in step] == expected


@settings(max_examples=50)
@given(st.randoms(use_true_random=True))
def test_whatever_the_readers_say_each_basket_comes_once_and_in_its_partitions_order(random):
    sent, packs = dict.fromkeys("abc", 0), []
    for source in random.choices("abc", k=20):
        turns = random.choices(range(9), k=random.randint(1, 4))
        awaited = {s: random.choice([None, *range(9)]) for s in "abc" if random.random() < 0.8}
        packs.append(pack_from(source, sent[source], turns, awaited))
        sent[source] += len(turns)
    names = [name for step in merged([*packs, Pack.empty(awaited={})]) for name in step]
    for source, count in sent.items():
        assert [n for n in names if n[0] == source] == [f"{source}{n}" for n in range(count)]


def test_live_a_reader_whose_clock_is_behind_delays_nothing_once_it_has_caught_up():
    packs = [pack_from("a", 0, [900], {"b": None}), pack_from("b", 0, [5], {"a": None})]
    assert merged([*packs, pack_from("a", 1, [901], {})]) == [[], ["b0", "a0"], ["a1"]]


def test_a_clock_record_waits_for_the_baskets_before_it():
    packs = [pack_from("a", 0, [1], {"b": None}), Pack.empty(clock=7), Pack.empty(awaited={})]
    assert merged(packs) == [[], [], ["a0", 7]]


def test_past_its_limit_the_merger_holds_nothing(monkeypatch):
    monkeypatch.setattr(merger, "MAX_HELD_BYTES", 100)
    packs = [pack_from("a", offset, [1], {"b": None}) for offset in range(2)]
    assert merged(packs) == [[], ["a0", "a1"]]


def test_a_reader_far_ahead_waits_until_the_other_moves_on_or_falls_silent():
    view, ends, cursor = Peers(patience=10), {"b": 100}, {"b": 0}
    view.hear({"b": 5}, now=0)
    view.note_batch(50, view.awaited(ends, cursor, now=0), peers.LEAD_BYTES + 1)
    assert view.must_wait(51, view.awaited(ends, cursor, now=9), cursor)
    assert not view.must_wait(5, ends, cursor)  # it is the furthest behind itself
    assert view.awaited(ends, cursor, now=10) == {}
    view.hear({"b": 50}, now=11)
    assert not view.must_wait(51, view.awaited(ends, cursor, now=11), cursor)
