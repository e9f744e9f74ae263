"""Messages that the page's tests share."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from driftset.dashboard.board import Board
from driftset.results.messages import Cause, Change, Drift
from tests.results.samples import mining, snapshot

START = datetime(2026, 3, 1, 10, tzinfo=UTC)
COUNTS = {
    ("bread",): 400,
    ("hamburger meat",): 350,
    ("milk",): 300,
    ("bread", "milk"): 200,
    ("ham",): 100,
    ("bread", "ham"): 80,
    ("ice", "lime"): 20,
}
OUTAGE = ("region=west", "version=2")


def fill(board, *messages):
    for message in messages:
        board.add(message)
    return board


def board_of(*messages):
    return fill(Board("shop"), *messages)


def time_of(position):
    """A basket a minute."""
    return START + timedelta(minutes=position)


def shop(position=100, counts=COUNTS, stream="all", **fields):
    """Of 800 baskets, unless `counts` is given."""
    message = snapshot(position, counts=counts, stream=stream)
    return replace(message, time=time_of(position), **fields)


def event(position, changes, stream="all", resolves=None):
    times = time_of(position), time_of(position - 10)
    where = stream, f"drift-{position}", "scan", position, position - 10
    return Drift(*where, changes, 1, *times, resolves)


def moved(position, items=("ice", "lime"), stream="all"):
    return event(position, [Change(items, 0.002, 0.14, 1e-15)], stream)


def incident(position, stream="all"):
    return event(position, [Change(OUTAGE, 0.1, 0.1, 1e-9, 0.01, 0.6)], stream)


def recovery(position, began, stream="all"):
    return event(position, [Change(OUTAGE, 0.1, 0.1, 1e-9, 0.6, 0.01)], stream, f"drift-{began}")


def explanation(position, items, **fields):
    causes = [Cause(items, 30, 0.3, 1e-12, 2, 0.02)]
    return replace(mining(position, drift_id=f"drift-{position}"), causes=causes, **fields)
