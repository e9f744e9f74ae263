"""Assembly in a backlog, where one pack spans much time, and under wrong clocks."""

import random
from itertools import count
from types import SimpleNamespace

import pytest

from driftset.baskets.assembly import basket
from driftset.pipeline import LeftOut, Pipeline
from driftset.streaming.miner import refusals
from tests.assembly.app import START, App, line

LINES = {"basket": ["order"], "items": "sku", "time": "at"}
SECOND, DAY, FAST = 1_000, 86_400_000, 19_800_000


def backlog(app, records, size):
    for at in range(0, len(records), size):
        app.now += (records[at : at + size][-1]["at"] - app.now) if at else 0
        app.send(*records[at : at + size])
    for _ in range(3):
        app.wait(10)
    return app


@pytest.mark.parametrize("restarting", [False, True])
def test_the_orders_of_a_fast_till_do_not_confirm_each_other(restarting):
    records = [
        line(n, "f" if n % 50 == 7 else "a", at=START + n * SECOND + FAST * (n % 50 == 7))
        for n in range(3_000)
    ]
    app = backlog(App(restarting, window="15m", **LINES), records, 1_000)
    assert app.left_out == [("stray", ["f"])] * 60
    assert app.windows() == {"all": ["a"] * (900 - 18)}


def test_unsorted_orders_that_close_together_all_count():
    records = [line(n, "a", at=START - n * 60 * SECOND) for n in range(500)]
    random.Random(1).shuffle(records)
    app = backlog(App(window="15m", **LINES), records, 500)
    assert (app.left_out, app.snapshot().position, app.snapshot().baskets) == ([], 500, 15)


@pytest.mark.parametrize("window", [1_000, "1h"])
def test_an_order_on_the_border_of_two_long_packs_is_not_endless(window):
    records = [line(n, sku, at=START + n * DAY) for n in range(9) for sku in "ab"]
    app = backlog(App(window=window, **LINES), records, 5)
    assert (app.left_out, app.snapshot().position) == ([], 9)


@pytest.mark.parametrize("restarting", [False, True])
def test_a_basket_that_stays_open_for_longer_than_the_window_is_not_late(restarting):
    records = [
        line(order, "a", at=START + n * 60 * SECOND) for n in range(120) for order in (n, "long")
    ]
    app = backlog(App(restarting, window="15m", **LINES), records, 60)
    assert (app.left_out, app.snapshot().position) == ([], 121)


@pytest.mark.parametrize("lead", [-FAST, FAST])
def test_a_long_session_is_not_late_in_a_stream_that_keeps_local_time(lead):
    app = App(window="15m", basket_wait="2m", **LINES)
    for minute in range(40):
        app.send(*(line(order, "a", at=app.now + lead) for order in (minute, "long")))
        app.wait(60)
    backlog(app, [], 1).wait(120)
    assert (app.left_out, app.snapshot().position) == ([], 41)


@pytest.mark.parametrize("restarting", [False, True])
def test_a_short_session_after_a_long_one_is_no_stray_in_local_time(restarting):
    app = App(restarting, window="15m", basket_wait="2m", **LINES)
    for order, minutes in enumerate([1, 10, 1]):
        for minute in range(minutes + 5):
            if minute < minutes:
                app.send(line(order, "a", at=app.now + FAST))
            app.wait(60)
    assert (app.left_out, app.snapshot().position) == ([], 3)


def test_a_failed_streams_waiting_basket_is_a_dead_letter_that_names_its_view(monkeypatch):
    app = App(id=["order"], time="at", views={"short": {"window": "15m"}})
    app.send(*({"order": n, "items": ["a"], "at": START + FAST * (n == 40)} for n in range(41)))
    [shard] = [shard for shard in app.shards if shard.router.pipelines]
    monkeypatch.setattr(Pipeline, "run", lambda *_: 1 / 0)
    lost = [result for result in shard.router.pause(0, START) if isinstance(result, LeftOut)]
    gone = SimpleNamespace(existing=lambda _: set())
    monkeypatch.setattr(refusals, "PartitionLookup", lambda _: gone)
    [letter] = refusals.letters_for(lost, shard.marks.sources, app.config)
    assert letter.offset == 40
    assert letter.reason.startswith("view short: the stream 'short/all' failed")


def test_closing_a_basket_does_not_look_at_all_the_open_ones(monkeypatch):
    """Of 20,000 sessions, 100 end at each step, and a late one has to enter with them."""
    app, looks = App(window="15m", basket_wait="20m", **LINES), count()
    for second in range(0, 1_000, 5):
        app.now = START + second * SECOND
        app.send(*(line(f"{second}/{n}", "a", at=app.now) for n in range(100)))
    app.wait(205)
    is_current = basket._is_current
    monkeypatch.setattr(basket, "_is_current", lambda *a: next(looks) < 0 or is_current(*a))
    for n in range(10):
        app.send(line(f"late {n}", "a", at=START - 600 * SECOND))
        app.wait(5)
    assert app.snapshot().position == 1_110
    assert next(looks) < 20_000


@pytest.mark.parametrize("restarting", [False, True])
def test_a_basket_that_has_left_is_let_go_although_an_earlier_one_stays(restarting):
    app = App(restarting, id=["order"], time="at", window="30d", max_window_baskets=50)
    app.send({"order": "fast", "items": ["a"], "at": START + FAST})
    for at in range(0, 1_000, 100):
        app.send(*({"order": n, "items": ["a"], "at": START + n} for n in range(at, at + 100)))
    stores = [shard.router._amenders[""].assembler.store for shard in app.shards]
    assert sum(len(store.entered["all"]) for store in stores) <= 150
    app.send({"order": "fast", "items": ["f"], "at": START + FAST})
    assert app.windows() == {"all": ["f"] + ["a"] * 49}


@pytest.mark.parametrize("restarting", [False, True])
@pytest.mark.parametrize("size", [1, 102, 200])
@pytest.mark.parametrize(("skew", "reason"), [(FAST, "stray"), (-FAST, "late")])
def test_a_version_with_the_right_time_counts_after_one_with_a_wrong_time(
    skew, reason, size, restarting
):
    records = [{"order": n, "items": ["a"], "at": START + n} for n in range(140)]
    records[100] = {"order": "again", "items": ["x"], "at": START + skew}
    records[101] = {"order": "again", "items": ["y"], "at": START + 101}
    app = App(restarting, id=["order"], time="at", window="15m")
    for at in range(0, len(records), size):
        app.send(*records[at : at + size])
    assert sorted(app.windows()["all"]) == ["a"] * 138 + ["y"]
    assert [why for why, _ in app.left_out] == [reason]
