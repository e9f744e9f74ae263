"""The scan on streams whose baskets are not independent, and the ends of changes."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.planted import Stream, masked_incident, monitored, with_repeats
from driftset.baskets.synthetic import quest_stream
from driftset.batch import Batch
from driftset.settings.synthetic import SyntheticSettings
from tests.drift.streams import drawn, during, repeated, shop, web_log

HOUR = 3_600_000


def events_of(baskets, **options):
    return monitored(baskets, **options)[0]


@pytest.mark.parametrize("window", [500, 10_000])
@pytest.mark.parametrize(("times", "share"), [(3, 1), (20, 0.001)], ids=["repeats", "bursts"])
def test_repeated_records_are_no_drift(times, share, window):
    baskets = with_repeats(shop(), 100_000, 0, times=times, share=share)
    assert len(events_of(baskets, window=window)) <= 2


def test_visits_are_no_drift():
    assert events_of(web_log()) == []


@pytest.mark.parametrize("seed", range(3))
def test_bursts_do_not_hide_an_incident(seed):
    (event,) = events_of(masked_incident(seed))
    assert event.changes[0].items == ("status=500", "version=b")
    assert 10_000 < event.position < 11_500


def test_the_rarer_of_two_values_is_the_cause():
    failed = np.random.default_rng(0).random(6_000) < during(6_000, 0.02, (5_000, 6_000, 0.2))
    (event,) = events_of(Batch.of([["status=500" if row else "status=200"] for row in failed]))
    assert [change.items for change in event.changes] == [("status=500",), ("status=200",)]


def test_a_change_is_found_among_repeats():
    stream = Stream(shop(), 8_000, seed=0)
    stream.replace(6_000)
    (event,) = events_of(stream.baskets().take(np.arange(8_000).repeat(3)))
    assert stream.planted[0].items.issuperset(event.changes[0].items)
    assert 18_000 < event.position < 19_500


@pytest.mark.parametrize("lead", [-1_000, -200, 0, 200])
def test_a_loud_change_does_not_hide_a_subtle_one(lead):
    named = 0
    for seed in range(10):
        loud = during(16_000, 0.1, (10_000, 16_000, 0.9))
        subtle = during(16_000, 0.01, (10_000 + lead, 16_000, 0.035))
        events = events_of(drawn(16_000, seed, loud=loud, subtle=subtle))
        assert len(events) <= 2
        named += any(("subtle",) in [change.items for change in e.changes] for e in events)
    assert named == 10


def test_an_event_lists_every_mover():
    old, new = ([f"{name} {n}" for n in range(40)] for name in ("old", "new"))
    (event,) = events_of(Batch.of([old] * 1_000 + [new] * 200))
    assert {(item,) for item in old + new} <= {change.items for change in event.changes}


def test_a_cause_has_no_item_that_adds_nothing():
    for seed in range(10):
        share = during(6_000, 0.05, (5_000, 6_000, 0.3))
        (event,) = events_of(drawn(6_000, seed, z=share, common=0.9, half=0.5))
        assert event.changes[0].items == ("z",)


@pytest.mark.parametrize("length", [300, 3_000, 30_000], ids=["brief", "long", "past the horizon"])
@pytest.mark.parametrize(("usual", "unusual"), [(0.02, 0.3), (0.3, 0.02)], ids=["rise", "fall"])
def test_the_end_of_a_change_resolves_its_event(length, usual, unusual):
    end = 5_000 + length
    share = during(end + 3_000, usual, (5_000, end, unusual))
    began, ended = events_of(drawn(len(share), 0, z=share, y=0.3))
    assert (began.resolves, ended.resolves) == (None, began.id)
    assert abs(ended.change_position - end) < 50
    assert ended.changes[0].items == ("z",)


def test_a_change_is_not_taken_for_its_own_end():
    """The block in which it begins also holds baskets from before, here unusually many with z."""
    for seed in range(3):
        share = during(12_000, 0.04, (6_400, 6_440, 0.13), (6_440, 12_000, 0))
        events = events_of(drawn(12_000, seed, z=share, y=0.3))
        assert [event.resolves for event in events] == [None]


def test_overlapping_changes_are_resolved_one_by_one():
    y, z = during(12_000, 0.02, (3_000, 9_000, 0.3)), during(12_000, 0.02, (5_000, 7_000, 0.3))
    first, second, *ends = events_of(drawn(12_000, 0, y=y, z=z))
    assert [event.resolves for event in ends] == [second.id, first.id]


def test_a_change_that_begins_as_another_ends_gets_its_own_event():
    y, z = during(9_000, 0.02, (3_000, 6_000, 0.9)), during(9_000, 0.02, (6_000, 9_000, 0.15))
    first, *later = events_of(drawn(9_000, 0, y=y, z=z))
    assert {(e.changes[0].items, e.resolves) for e in later} == {(("y",), first.id), (("z",), None)}


def test_moving_on_to_a_third_concept_resolves_nothing():
    events = events_of(repeated(("abc", 2_000), ("def", 2_000), ("ghi", 2_000)))
    assert [(event.change_position, event.resolves) for event in events] == [
        (2_000, None),
        (4_000, None),
    ]


def week_of_days(days, *spells):
    """Days of uneven traffic, too long for the horizon. One item is busy from 8 to 18 o'clock."""
    random = np.random.default_rng(0)
    times = np.concatenate(
        [
            np.sort(random.integers(24 * HOUR, size=random.integers(6_000, 14_000)))
            + 24 * HOUR * day
            for day in range(days)
        ]
    )
    hours = times / HOUR
    work = np.where((hours % 24 >= 8) & (hours % 24 < 18), 0.3, 0.05)
    weekend = np.where(hours // 24 % 7 >= 5, 0.3, 0.05)
    for start, end, share in spells:
        work[(start <= hours) & (hours < end)] = share
    return replace(drawn(len(times), 0, work=work, weekend=weekend), times=times)


def test_a_daily_cycle_is_learned_in_two_days_and_a_weekly_one_in_a_week():
    events = events_of(week_of_days(22), window=2_000)
    days = {(event.changes[0].items, event.time.day) for event in events}
    assert days == {(("work",), 1), (("work",), 2), (("weekend",), 6), (("weekend",), 8)}


@pytest.mark.parametrize("spell", [(98, 101, 0.3), (104, 108, 0.9)], ids=["hour", "size"])
def test_what_the_cycle_does_not_explain_is_an_event(spell):
    events = events_of(week_of_days(5, spell), window=2_000)
    assert any(
        abs(e.change_time.timestamp() / 3_600 - spell[0]) < 0.2 for e in events if not e.resolves
    )


@pytest.mark.parametrize("period", [1_000, 6_000, 30_000])
def test_a_cycle_is_learned_without_times(period):
    share = 0.2 + 0.15 * np.sin(np.arange(8 * period) * 2 * np.pi / period)
    events = events_of(drawn(len(share), 0, z=share, y=0.3))
    assert events
    assert sum(event.position > 4 * period for event in events) <= 1


def test_a_change_at_the_turn_of_a_cycle_is_an_event():
    rows = np.arange(14_000)
    new = {name: during(14_000, 0.02, (13_000, 14_000, 0.6)) for name in "abcde"}
    events = events_of(drawn(14_000, 0, z=np.where(rows // 1_000 % 2, 0.9, 0.02), **new))
    assert ("a",) in [change.items for change in events[-1].changes]


def test_even_steps_the_same_way_are_no_cycle():
    share = 0.05 + 0.2 * (np.arange(25_000) // 5_000)
    assert len(events_of(drawn(len(share), 0, z=share))) == 4


def test_the_return_to_an_earlier_concept_only_resolves():
    settings = SyntheticSettings(baskets=16_000, switch_every=10_000)
    for seed in range(3):
        baskets = Batch.of(list(quest_stream(settings, seed)))
        began, ended = events_of(baskets.take(np.r_[0:6_000, 10_000:16_000, 6_000:10_000]))
        assert ended.resolves == began.id


def test_each_switch_of_the_generated_shop_is_one_event():
    settings = SyntheticSettings(baskets=20_000, switch_every=6_000)
    for seed in range(3):
        events = events_of(Batch.of(list(quest_stream(settings, seed))))
        assert [round(event.change_position, -3) for event in events] == [6_000, 12_000, 18_000]
