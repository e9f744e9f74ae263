"""Results as the rows of one CSV table, in which a spreadsheet finds no formula, number or date
where the data had text."""

import codecs
import csv
import io
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import msgspec

from driftset.results.difference import Comparison
from driftset.results.itemsets import Items
from driftset.results.messages import Drift, Mining, Snapshot
from driftset.results.related import RelatedTable
from driftset.results.rules import Rules
from driftset.results.selection import Shown
from driftset.text import array_cell, text_cell

COLUMNS = (
    *("type", "stream", "epoch", "position", "items", "consequents", "count", "support"),
    *("count_before", "support_before", "p_value", "confidence", "lift", "leverage", "conviction"),
    "score",
    *("target_count", "rate", "rate_elsewhere", "target_count_before", "rate_before"),
    *("id", "resolves", "change_position", "change_time", "time"),
)

_in_order = itemgetter(*COLUMNS)

Row = dict[str, Any]


class Spreadsheet:
    def __init__(self) -> None:
        # Without the byte order mark, Excel takes the file for a legacy encoding.
        self._header = codecs.BOM_UTF8 + ",".join(COLUMNS).encode() + b"\r\n"

    def lines(self, result: Shown) -> bytes:
        """The result's rows, after the header if these are the first."""
        where: Row = dict.fromkeys(COLUMNS, "") | {"stream": text_cell(result.stream)}
        if not isinstance(result, RelatedTable):
            position = result.end if isinstance(result, Mining) else result.position
            where |= {"epoch": result.epoch, "position": position}
        text = io.StringIO()
        csv.writer(text).writerows(_in_order(where | row) for row in _rows(result))
        header, self._header = self._header, b""
        return header + text.getvalue().encode()


def _rows(result: Shown) -> Iterator[Row]:
    if isinstance(result, Snapshot | Mining):
        yield from (_row("cause", **msgspec.to_builtins(cause)) for cause in result.causes)
    match result:
        case Snapshot():
            for row in result.itemsets:
                yield _row("itemset", row.items, count=row.count, support=row.support)
            yield from _rule_rows("rule", result.rules)
        case Mining():
            for found in result.itemsets:
                supports = {"support": found.support, "support_before": found.support_before}
                yield _row(
                    "mined itemset", found.items, count=found.count, rate=found.rate, **supports
                )
            yield from _rule_rows("mined rule", result.rules)
        case Drift():
            event = _event(result)
            for moved in result.changes:
                supports = {"support": moved.support_after, "support_before": moved.support_before}
                rates = {"rate": moved.rate_after, "rate_before": moved.rate_before}
                yield _row(
                    "drift", moved.items, p_value=moved.p_value, **supports, **rates, **event
                )
        case Comparison():
            for d in result.differences:
                yield _row(d.kind, d.items, count=d.count_after, count_before=d.count_before)
        case RelatedTable():
            for related in result.rows:
                for other in related.companions:
                    scored = {"consequents": array_cell((other.item,)), "score": other.score}
                    yield _row("related", (related.item,), count=related.count, **scored)


def _event(drift: Drift) -> Row:
    """Ids are hexadecimal, and some would pass for numbers."""
    times = msgspec.to_builtins({"time": drift.time, "change_time": drift.change_time})
    ids = {"id": text_cell(drift.id), "resolves": drift.resolves and text_cell(drift.resolves)}
    return {"change_position": drift.change_position, **times, **ids}


def _rule_rows(kind: str, rules: Rules) -> Iterator[Row]:
    for rule in rules:
        figures = msgspec.to_builtins(rule) | {"consequents": array_cell(rule.consequents)}
        yield _row(kind, rule.antecedents, **figures)


def _row(kind: str, items: Items, **figures: object) -> Row:
    return {"type": kind, "items": array_cell(items), **figures}
