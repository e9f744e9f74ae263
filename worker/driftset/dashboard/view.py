"""Answers the page's one question. It gets only the rows that it shows."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain, islice
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from driftset.dashboard.board import Board, StreamHistory
from driftset.results.itemsets import Items, Itemset
from driftset.results.messages import Snapshot

MAX_LINES = 6
_DEFAULT_LINES = 5
_CHARTABLE_CHANGES = 20

Row = TypeVar("Row")
Json = dict[str, Any]


class Query(Struct):
    stream: str | None = None
    search: Annotated[str, Meta(max_length=200)] = ""
    """Words, each of which must be part of some item's name, in any case."""
    min_support: Annotated[float, Meta(ge=0, le=1)] = 0
    min_size: Annotated[int, Meta(ge=1)] = 1
    itemset_rows: Annotated[int, Meta(ge=1, le=1_000)] = 12
    rule_rows: Annotated[int, Meta(ge=1, le=1_000)] = 12
    lines: (
        Annotated[list[Annotated[Items, Meta(min_length=1)]], Meta(max_length=MAX_LINES)] | None
    ) = None
    """The itemsets to chart. By default a riser and a faller of each drift, then the top."""


def view(board: Board, query: Query) -> Json:
    with board.lock:
        names = sorted(board.streams)
        answer: Json = {"app": board.app, "problem": board.problem, "streams": names}
        if not names:
            return answer
        name = query.stream if query.stream in board.streams else names[0]
        history = board.streams[name]
        snapshot = history.snapshot
        answer |= {
            "stream": name,
            "epoch": history.epoch,
            "chart": _chart(history, query),
            "drift_count": history.drift_count,
            "drifts": [
                {"event": drift, "findings": history.findings.get(drift.id)}
                for drift in reversed(history.drifts.values())
            ],
            "baseline": history.findings.get(None),
        }
    return answer | _tables(snapshot, query) if snapshot else answer


def _tables(snapshot: Snapshot, query: Query) -> Json:
    counts, baskets = snapshot.itemsets.counts, snapshot.baskets
    itemsets = list(counts)
    frequent = bisect_right(itemsets, -query.min_support, key=lambda row: -counts[row] / baskets)
    del itemsets[frequent:]
    itemsets = _matching(itemsets, itemsets, query)
    rules = [rule for rule in snapshot.rules if rule.support >= query.min_support]
    rules = _matching(rules, [rule.antecedents + rule.consequents for rule in rules], query)
    return {
        "summary": {
            "position": snapshot.position,
            "time": snapshot.time,
            "baskets": baskets,
            "min_count": snapshot.min_count,
            "max_count": next(iter(counts.values()), snapshot.min_count),
            "limited": snapshot.limited,
            "itemsets": len(counts),
            "rules": len(snapshot.rules),
            "rules_limited": snapshot.rules_limited,
        },
        "itemsets": {
            "total": len(itemsets),
            "rows": [
                Itemset(items, counts[items], counts[items] / baskets)
                for items in itemsets[: query.itemset_rows]
            ],
        },
        "rules": {"total": len(rules), "rows": rules[: query.rule_rows]},
    }


def _matching(rows: list[Row], items: Sequence[Items], query: Query) -> list[Row]:
    """The rows, whose items are `items`, that pass the search and the least size."""
    words = set(query.search.casefold().replace(",", " ").split())
    names = set(chain.from_iterable(items)) if words else set()
    kept = [at for at, own in enumerate(items) if len(own) >= query.min_size]
    for word in words:
        with_word = {name for name in names if word in name.casefold()}
        kept = [at for at in kept if not with_word.isdisjoint(items[at])]
    return [rows[at] for at in kept]


def _chart(history: StreamHistory, query: Query) -> Json:
    points = history.points
    lines = _default_lines(history) if query.lines is None else query.lines
    return {
        "positions": [point.position for point in points],
        "times": [point.time for point in points],
        "floors": [point.floor for point in points],
        "lines": [
            {"items": items, "supports": [point.support(items) for point in points]}
            for items in lines
        ],
    }


def _default_lines(history: StreamHistory) -> list[Items]:
    lines: list[Items] = []
    for drift in islice(reversed(history.drifts.values()), _DEFAULT_LINES):
        head = drift.changes[:_CHARTABLE_CHANGES]
        visible = [c for c in head if any(p.support(c.items) for p in history.points)]
        lines += [c.items for c in visible if c.support_after > c.support_before][:1]
        lines += [c.items for c in visible if c.support_after < c.support_before][:1]
    if history.snapshot:
        lines += islice(history.snapshot.itemsets.counts, _DEFAULT_LINES)
    return list(dict.fromkeys(lines))[:_DEFAULT_LINES]
