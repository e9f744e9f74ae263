"""The page's three requests. Each answer names what it is about, as the page may have moved on."""

import time

from driftset.dashboard.answers import window
from driftset.dashboard.answers.drifts import drifts
from driftset.dashboard.answers.overview import overview, streams
from driftset.dashboard.answers.query import Json, Query
from driftset.dashboard.answers.stream import stream
from driftset.dashboard.answers.table import Table
from driftset.dashboard.board import Board


def view(board: Board, query: Query) -> Json:
    """All but the table, which can take longer."""
    with board.lock:
        known = {name: history for name, history in board.streams.items() if history.snapshot}
        answer: Json = {
            "app": board.app,
            "status": board.health.status(time.monotonic(), empty=not known),
            "loading": board.health.replaying,
            "stream": query.stream,
            "streams": len(known),
            "unkeyed": known.keys() == {"all"},
        }
        if query.stream is None:
            return answer | overview(known, query)
        if (history := known.get(query.stream)) and history.snapshot:
            return answer | stream(history, history.snapshot, query)
        return answer


def table(board: Board, query: Query) -> Json:
    answer: Json = {"stream": query.stream, "table": query.table}
    if snapshot := board.snapshot(query.stream):
        answer["min_count"] = snapshot.min_count
        answer["suggestions"] = window.suggestions(snapshot, query)
    return answer | _table(board, query).page(query)


def download(board: Board, query: Query) -> bytes:
    return _table(board, query).csv(query)


def _table(board: Board, query: Query) -> Table:
    with board.lock:
        if query.table == "streams":
            return streams(board.streams, query)
        if query.table == "drifts" and (history := board.streams.get(query.stream or "")):
            return drifts(history)
    match query.table, board.snapshot(query.stream):
        case _, None:
            return Table(("items", "count"), [])
        case "rules", snapshot:
            return window.rules(snapshot, query)
        case "companions", snapshot:
            return window.companions(snapshot, query, board.recommender)
        case "causes", snapshot:
            return window.causes(snapshot, query)
        case _, snapshot:
            return window.itemsets(snapshot, query)
