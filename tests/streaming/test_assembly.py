"""Open baskets, ids and views in the real worker."""

import json

from driftset.streaming import codec
from driftset.testing.support import wait_for
from tests.assembly.app import change, line
from tests.faults.oracle import counts_in
from tests.oracles import closed_by_intersection

SHARED = 'envelope = "debezium"\nbasket = "order"\nitems = "sku"\nmin-count = 1\n'
OVERALL = "[views.overall]\nwindow = 100\n"
COUNTRY = '[views.country]\nstream = "country"\n'


def await_windows(app, baskets):
    """Give the head of each stream's snapshot, once the topic holds just these windows."""
    expected = {stream: closed_by_intersection(some, 1) for stream, some in baskets.items()}

    def live():
        topic = app.snapshots()
        return {p[0]["stream"]: p for p in topic.whole if topic.live[p[0]["stream"]]}

    def counts(snapshots):
        return {stream: counts_in(parts) for stream, parts in snapshots.items()}

    try:
        found = wait_for(lambda: counts(now := live()) == expected and now, "the windows", 60)
    except TimeoutError as error:
        raise AssertionError(f"expected {expected}, found {counts(live())}") from error
    return {stream: parts[0] for stream, parts in found.items()}


def records_behind_the_cursor(app):
    cursors = [r.value() for r in app.records("control") if r.key().startswith(b"cursor/")]
    return sum(codec.decode(cursors[-1]).values())


def test_change_events_through_a_kill_and_changes_of_views(app, tmp_path):
    def send(op, number, row=None):
        key, event = change(op, number, row, wrapped=True)
        values = [event, None] if op == "d" else [event]
        app.broker.produce(app.topic, values, key=key.encode(), partition=number % 3)

    def options(*views):
        (tmp_path / "driftset.toml").write_text(SHARED + "".join(views))
        return {"config": tmp_path / "driftset.toml", "basket_wait": "1s", "session_timeout": "2s"}

    app.broker.create_topic(app.topic, 3)
    worker = app.start(**options(OVERALL))
    for number, (order, sku) in enumerate(["1a", "2b", "1b", "2c"]):
        send("c", number, line(order, sku, country="fr"))
    await_windows(app, {"overall/all": ["ab", "bc"]})
    # A new view also gets the records that are read again after the kill.
    wait_for(lambda: records_behind_the_cursor(app) == 4, "the cursor")
    send("c", 4, line("3", "a", country="fr"))
    worker.kill()

    worker = app.start(**options(OVERALL, COUNTRY))
    send("u", 4, line("3", "d", country="de"))
    send("u", 1, line("2", "a", country="fr"))
    send("d", 0)
    expected = {"overall/all": ["b", "ac", "d"], "country/de": ["d"], "country/fr": ["a"]}
    assert await_windows(app, expected)["overall/all"]["epoch"] == 1
    assert worker.stop() == 0

    refusal = app.refusal(**options(OVERALL, COUNTRY + 'where = "sku=a"\n'))
    assert "views.country: where was unset" in refusal
    assert "named differently" in app.refusal(**options())
    app.start(**options(OVERALL))
    assert await_windows(app, {"overall/all": ["b", "ac", "d"]})["overall/all"]["epoch"] == 1
    assert not app.records("dead-letters")


def test_a_basket_past_the_limit_is_a_dead_letter_with_its_items(app):
    lines = [line("good", "a"), *(line("huge", n) for n in range(10_001)), line("good", "b")]
    app.broker.produce(app.topic, lines)
    app.start(basket="order", items="sku", basket_wait="1s", min_count=1)
    await_windows(app, {"all": ["ab"]})
    [letter] = app.await_records("dead-letters", 1)
    assert len(json.loads(letter.value())["items"]) == 10_001
    assert dict(letter.headers())["driftset.errors.offset"] == b"1"


def test_a_worker_without_the_options_says_which_to_give(app):
    app.broker.produce(app.topic, [{"order_id": 1, "items": ["a", "b"]}] * 2 + [None])
    worker = app.start()
    wait_for(lambda: "--id order_id" in worker.log and "--id @key" in worker.log, "the hints")
