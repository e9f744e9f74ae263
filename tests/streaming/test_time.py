"""Time windows in a worker, on Apache Kafka."""

import json
import time

from driftset.testing.support import wait_for
from tests.faults.oracle import counts_in

FAST = 19_800


def send(app, times, **options):
    app.broker.produce(app.topic, [{"items": ["a"], "t": t} for t in times], **options)


def reasons(app, count):
    letters = app.await_records("dead-letters", count)
    return {
        json.loads(letter.value())["t"]: dict(letter.headers())["driftset.errors.message"].decode()
        for letter in letters
    }


def test_a_fast_clock_and_a_late_basket_are_dead_letters_in_a_backlog_and_live(app):
    now = int(time.time())
    send(app, [*range(now - 200, now - 100), now + FAST, *range(now - 100, now), now - 3_600])
    worker = app.start(window="15m", time="t")
    assert counts_in(app.snapshot(200)) == {("a",): 200}
    send(app, [now + FAST + 1])
    found = reasons(app, 3)
    assert "late" in found.pop(now - 3_600)
    assert [t for t, reason in found.items() if "ahead" in reason] == [now + FAST, now + FAST + 1]
    send(app, [now])
    assert counts_in(app.snapshot(201)) == {("a",): 201}
    counted = ("records", "baskets", "dead_letters")
    assert [worker.metric(f"driftset_{name}_total") for name in counted] == [204, 201, 3]


def test_a_window_empties_when_all_input_is_quiet_and_takes_a_late_upload(app):
    day_ago = time.time() - 86_400
    send(app, [day_ago] * 10)
    with app.start(window="2s", time="t").reader() as reader:
        aged = wait_for(lambda: (s := reader.latest()) and not s.baskets and s, "an empty window")
        assert aged.version == (1, 10, 10)
        send(app, [day_ago + 0.1] * 5)
        assert counts_in(app.snapshot(15)) == {("a",): 5}
        wait_for(lambda: reader.latest().version == (1, 15, 15), "it to empty again")
    wait_for(lambda: not app.snapshots().stale_keys(), "the old revisions to be deleted")
    assert app.records("dead-letters") == []
