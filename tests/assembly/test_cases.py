"""The limits of assembly, its bad input, and its advice."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from driftset.baskets.assembly import assembler, store
from driftset.baskets.assembly.basket import Basket, OpenBaskets
from driftset.baskets.records.hints import Hints
from driftset.errors import SettingsError
from driftset.settings.input import InputSettings
from driftset.streaming import codec
from driftset.streaming.miner.recovery import shard_settings
from driftset.streaming.miner.shard import Shard
from tests.assembly.app import START, App, change, line
from tests.streaming.samples import config_of, pack_of

LINES = {"basket": ["order"], "items": "sku"}
CHANGES = LINES | {"envelope": "debezium"}


def test_an_amendment_raises_the_revision_and_a_repeat_does_not():
    app = App(id=["order"])
    versions = []
    for items in ("ab", "ab", "ac"):
        app.send({"order": 1, "items": list(items)})
        versions.append((app.snapshot().position, app.snapshot().revision))
    assert versions == [(1, 0), (1, 0), (1, 1)]


def test_streams_may_use_the_same_ids_and_a_tombstone_finds_its_own():
    app = App(id=["order.no"], stream="store")
    app.send(*({"order": {"no": n}, "store": s, "items": [s]} for n, s in ["1a", "1b", "2b"]))
    assert app.windows() == {"a": ["a"], "b": ["b", "b"]}
    app.send(("2", None))
    assert app.windows() == {"a": ["a"], "b": ["b"]}


def test_a_change_to_a_basket_that_has_left_is_passed_over_while_it_is_remembered(monkeypatch):
    monkeypatch.setattr(store, "REMEMBERED", 1)
    app = App(True, window=1, **LINES)
    for order, sku in ["1a", "2b", "3c", "2x"]:
        app.send(line(order, sku))
        app.wait(10)
    assert (app.windows(), app.passed_over) == ({"all": ["c"]}, 1)
    app.send(line("1", "y"))
    app.wait(10)
    assert app.windows() == {"all": ["y"]}


def test_state_follows_the_window_and_not_the_input(monkeypatch):
    monkeypatch.setattr(store, "REMEMBERED", 50)
    app, sizes = App(window=50, **CHANGES), []
    for start in range(1_000, 9_000, 200):
        app.send(*(change("c", n, line(n // 2, "ab"[n % 2])) for n in range(start, start + 200)))
        app.wait(10)
        sizes.append(sum(len(codec.encode(shard.dump())) for shard in app.shards))
    assert sizes[-1] < 1.1 * sizes[3]


@pytest.mark.parametrize("entered", [False, True])
def test_a_basket_past_the_limit_is_a_dead_letter_and_harms_no_other(entered):
    app = App(True, **LINES)
    app.send(line("good", "a"), line("huge", list(range(6_000))))
    app.wait(10 * entered)
    app.send(line("huge", list(range(6_000, 10_001))))
    app.send(line("huge", "z"), line("good", "b"))
    app.wait(10)
    assert app.windows() == {"all": ["ab"]}
    assert [(why, len(items)) for why, items in app.left_out] == [
        ("too large", 10_001),
        ("too large", 1),
    ]


def test_a_session_that_never_pauses_is_a_dead_letter():
    app = App(basket_wait="2h", **LINES)
    app.send(line("good", "a"))
    for _ in range(26):
        app.send(line("bot", "b"))
        app.wait(3_600)
    assert (app.windows(), app.left_out) == ({"all": ["a"]}, [("endless", ["b"])])


def test_a_basket_that_pauses_in_every_pack_of_a_backlog_is_not_endless():
    app = App(basket_wait="2h", **LINES)
    for _ in range(20):
        app.send(line(1, "a"))
        app.now += 86_400_000
    app.wait(10)
    assert (app.windows(), app.left_out) == ({"all": ["a"]}, [])


@pytest.mark.parametrize("at_once", [1, 3, 7])
def test_the_changes_passed_over_do_not_depend_on_how_many_come_at_once(at_once):
    app = App(id=["order"], window=2)
    versions = ["1a", "2a", "1b", "3a", "1c", "3b", "4a", "5a", "6a"]
    records = [{"order": order, "items": [item]} for order, item in versions]
    for start in range(0, len(records), at_once):
        app.send(*records[start : start + at_once])
    assert app.passed_over == 1


def test_records_that_are_left_out_open_no_stream():
    app = App(True, id=["order"], stream="store", where=["paid=true"], max_streams=1, window="1d")
    app.send(*({"order": 1, "store": n, "paid": n == 19, "items": ["a"]} for n in range(20)))
    app.wait(5)
    app.wait(5)
    assert (app.windows(), app.left_out) == ({"19": ["a"]}, [])
    assert [stream for shard in app.shards for stream in shard.router.pipelines] == ["19"]


def test_a_new_view_keeps_its_targets_beside_older_packs():
    old, new = pack_of([("old/all", "a")]), pack_of([("new/all", "b")], 1)
    new = replace(new, baskets=replace(new.baskets, targets=np.array([True])))
    config = config_of(views={"old": {}, "new": {"target": "ok=false"}})
    shard = Shard(shard_settings(config), 1, 0)
    list(shard.add([old, new]))
    miners = [shard.router.pipelines[f"{view}/all"].miner for view in ("old", "new")]
    assert [miner.has_targets for miner in miners] == [False, True]


def test_open_baskets_keep_their_order_in_bounded_memory():
    draw, queue, oracle = random.Random(0), OpenBaskets(), {}
    for clock in range(1, 3_000):
        if (basket := oracle.pop(key := draw.randrange(30), None)) is None:
            queue.add(oracle.setdefault(key, Basket("all", "", 0, 0, 0, clock, clock)))
        elif draw.random() < 0.8:
            queue.see(oracle.setdefault(key, basket), clock)
        else:
            queue.discard(basket)
            basket.serial = clock
        if clock % 500 == 0:
            assert len(queue._baskets) < 150
            assert (len(queue), list(queue)) == (len(oracle), list(oracle.values()))


def test_too_many_open_baskets_enter_early_and_lose_nothing(monkeypatch):
    monkeypatch.setattr(assembler, "MAX_OPEN", 2)
    app = App(**LINES)
    app.send(line(1, "a"), line(2, "b"), line(3, "c"))
    app.send(line(1, "x"))
    assert app.windows() == {"all": ["ax"]}


def test_a_late_basket_is_a_dead_letter_with_all_its_lines():
    app = App(True, window="1h", time="at", **LINES)
    app.send(*(line(n, "a", at=START) for n in range(40)))
    app.wait(10)
    app.send(*(line("old", sku, at=START - 86_400_000) for sku in "xy"))
    app.wait(10)
    assert app.left_out == [("late", ["x", "y"])]


def test_a_basket_that_changes_while_its_time_is_in_doubt_enters_as_it_now_is():
    app = App(True, id=["order"], window="1h", time="at")
    app.send(*({"order": n, "items": ["a"], "at": START - 10_800_000} for n in range(40)))
    app.send({"order": "new", "items": ["b"], "at": START - 3_600_000})
    app.send({"order": "new", "items": ["c"], "at": START - 3_600_000})
    assert app.windows() == {"all": ["a"] * 40}
    app.wait(5)
    app.wait(10)
    assert app.windows() == {"all": ["c"]}


def test_a_view_sees_only_its_own_target():
    views = {"plain": {}, "failing": {"target": "status=500"}}
    app = App(fields=["status", "url"], views=views)
    app.send({"status": 500, "url": "/"}, {"status": 200, "url": "/"})
    pipelines = {s: p for shard in app.shards for s, p in shard.router.pipelines.items()}
    plain, failing = (pipelines[f"{view}/all"].miner.baskets() for view in views)
    assert (plain.targets, failing.targets.tolist()) == (None, [True, False])
    assert ("status=500" in plain.names, list(failing)) == (True, [("url=/",)] * 2)


def test_a_record_that_one_view_cannot_read_counts_in_the_others():
    app = App(views={"all": {}, "country": {"stream": "country"}})
    app.send({"items": ["a"]})
    assert app.windows() == {"all/all": ["a"]}
    assert app.rejected[0].startswith("view country: no single value at 'country'")


def test_the_views_of_one_record_survive_the_cutting_of_packs(monkeypatch):
    monkeypatch.setattr(codec, "MAX_RECORD_BYTES", 100)
    app = App(views={name: {} for name in "vwxyz"})
    app.send(*[{"items": ["a"]}] * 7)
    assert app.windows() == {f"{name}/all": ["a"] * 7 for name in "vwxyz"}


@pytest.mark.parametrize(
    ("options", "record", "reason"),
    [
        ({}, change("c", 1, line(1, "a")), "give --envelope debezium"),
        (CHANGES, line(1, "a"), "give --id @key"),
        (CHANGES, change("t", 1), "truncated"),
        (CHANGES, change("d", 1)[1], "name the primary key with --id"),
        (CHANGES, change("u", 1, line(1, "__debezium_unavailable_value")), "replica identity"),
        (CHANGES, change("u", 1, line(1, [*b"__debezium_unavailable_value"])), "replica identity"),
        (
            {"envelope": "debezium", "items": "lines[*].sku"},
            change("u", 1, {"lines": "__debezium_unavailable_value"}),
            "replica identity",
        ),
        (CHANGES | {"where": ["paid=true"]}, change("u", 1), "capture.mode"),
        ({"id": ["order"]}, ((7).to_bytes(8), None), "tombstone, whose key"),
        ({"id": ["order"], "each": "events"}, ("7", None), "a tombstone names no event"),
        (LINES, {"sku": "a"}, "'order' for --basket"),
        ({"id": ["order"]}, {"items": ["a"]}, "'order' for --id"),
        ({"id": ["@key"]}, (None, None), "key is missing"),
    ],
)
def test_a_bad_record_is_told_what_it_lacks(options, record, reason):
    app = App(**options)
    app.send(record)
    assert reason in app.rejected[0]


def test_a_table_without_a_primary_key_gives_its_inserts():
    app = App(True, **CHANGES)
    app.send(*(change("c", 1, line(1, sku))[1] for sku in "ab"))
    app.wait(10)
    assert app.windows() == {"all": ["ab"]}


@pytest.mark.parametrize(
    ("records", "longest", "advice"),
    [
        ([change("c", 1, line(1, "a"), wrapped=True)[1]], 1, "--envelope debezium"),
        ([{"order_id": 7}, {"order_id": 7}], 1, "Give --basket order_id"),
        ([{"orderId": 7}, {"orderId": 8}, {"orderId": 7}], 3, "Give --id orderId"),
        ([{"order_id": 7, "store": 1}, {"order_id": 8, "store": 1}], 3, ""),
    ],
)
def test_a_topic_without_finished_baskets_gets_a_hint(records, longest, advice, caplog):
    Hints(InputSettings()).see([json.dumps(record).encode() for record in records], longest)
    assert len(caplog.messages) == bool(advice)
    assert advice in caplog.text


def test_change_events_get_their_hint_under_basket_too(caplog):
    event = json.dumps(change("c", 1, line(1, "a"))[1]).encode()
    Hints(InputSettings(basket=["after.order"], id=["after.id"])).see([None, event], 1)
    assert "--envelope debezium" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"session_gap": "5m"}, "needs --basket"),
        ({"views": {"a/b": {}}}, "a view's name"),
        ({"views": {"a": {"items": "x"}}}, "views.a: a view cannot set 'items'"),
        ({"views": {"a": {"window": "soon"}}}, "views.a: --window"),
        ({"stream_expiry": "5s", **LINES}, "longer than --basket-wait"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(SettingsError, match=message):
        App(**options)


def test_a_view_takes_the_options_that_it_does_not_set():
    today, month = config_of(
        window="1d", min_count=3, views={"a": {}, "b": {"window": "30d"}}
    ).views
    assert (today.mining.window.days, month.mining.window.days, month.mining.min_count) == (
        1,
        30,
        3,
    )


@pytest.mark.parametrize(("ids", "warnings"), [(["no"], 1), (["order", "no"], 0)])
def test_line_numbers_that_each_basket_repeats_get_a_warning(ids, warnings, caplog):
    app = App(id=ids, **LINES)
    app.send(*({"order": order, "no": no, "sku": "a"} for order in range(9) for no in (1, 2)))
    assert ["give --id order,no" in message for message in caplog.messages] == [True] * warnings


@pytest.mark.parametrize(
    ("key", "skus", "warnings"),
    [("{order}", "abc", 1), ("{order}", "aaa", 0), ("{order}/{no}", "abc", 0)],
)
def test_a_key_that_all_lines_of_a_basket_share_gets_a_warning(key, skus, warnings, caplog):
    app, lines = App(id=["@key"], **LINES), list(enumerate(skus))
    app.send(*((key.format(order=o, no=n), line(o, sku)) for o in range(50) for n, sku in lines))
    assert ["tells them apart" in message for message in caplog.messages] == [True] * warnings
