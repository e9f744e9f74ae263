"""Debezium's change events: the row in each, and what its values stand for."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from driftset.baskets.columns import ABSENT, Column, Rejected, reject_holders
from driftset.baskets.records.fields import Route, opened, select_field
from driftset.batch import Batch

UNAVAILABLE = "__debezium_unavailable_value"
"""Stands in an update for a large value that PostgreSQL did not log."""
LACKS_A_VALUE = "the update lacks a large value: set the table's replica identity to FULL"
TOMBSTONE = b'{"payload":null}'
"""As old versions of Connect wrap one."""

_INSERTS, _UPDATE, _DELETE = ("c", "r"), "u", "d"
_UNAVAILABLE_NUMBERS = tuple(map(str, UNAVAILABLE.encode()))
_NO_ROW = "the event lacks the row: for MongoDB, set capture.mode to change_streams_update_full"


class Changes(NamedTuple):
    rows: Column
    """The row as it is now, or for a delete as much as is known of it."""
    deleted: list[bool]
    keyless_ok: list[bool]
    """Inserts and tombstones. A table without a primary key has no keys, and only inserts."""
    rowless: list[int]
    """The deletes of which only the key tells."""


def enveloped(routes: list[Route]) -> list[Route]:
    """What must be parsed of an event, to read these routes of its row."""
    inner = [("op",), *((side, *route) for side in ("before", "after") for route in routes)]
    return [*inner, *(("payload", *route) for route in inner)]


def unwrap(records: Column, rejected: Rejected) -> Changes:
    payloads = zip(records, select_field("payload", records), strict=True)
    events = [record if payload is ABSENT else payload for record, payload in payloads]
    ops, before, after = (select_field(name, events) for name in ("op", "before", "after"))
    deleted = [op == _DELETE or event is None for op, event in zip(ops, events, strict=True)]
    rows = [opened(before[row] if gone else after[row]) for row, gone in enumerate(deleted)]
    rowless = []
    for row, op in enumerate(ops):
        is_missing = rows[row] is None or rows[row] is ABSENT
        if deleted[row]:
            rowless += [row] * is_missing
        elif op not in (*_INSERTS, _UPDATE):
            rejected.setdefault(row, _unusable(op))
        elif is_missing:  # or it would fail --where, and withdraw its basket
            rejected.setdefault(row, _NO_ROW)
    keyless_ok = [op in _INSERTS or event is None for op, event in zip(ops, events, strict=True)]
    return Changes(rows, deleted, keyless_ok, rowless)


def _unusable(op: Any) -> str:
    if op == "t":
        return "the table was truncated, but its rows stay in the window: run `driftset reset`"
    if op is ABSENT:
        return "not a Debezium event; if the rows are unwrapped, give --id @key, not --envelope"
    return f"a Debezium event of the kind {op!r:.20} has no row"


def is_change_event(record: Any) -> bool:
    event = record.get("payload", record) if isinstance(record, dict) else None
    return isinstance(event, dict) and {"op", "after"} <= event.keys()


def reject_unavailable(baskets: Batch, rejected: Rejected) -> None:
    """In an array of integers, the placeholder comes as its bytes."""
    faults = {n: LACKS_A_VALUE for n, name in enumerate(baskets.names) if UNAVAILABLE in name}
    reject_holders(baskets, faults, rejected)
    rows = np.flatnonzero(baskets.lengths == len(_UNAVAILABLE_NUMBERS))
    for row, items in zip(rows.tolist(), baskets.take(rows), strict=True):
        if items == _UNAVAILABLE_NUMBERS:
            rejected.setdefault(row, LACKS_A_VALUE)


def with_dates(times: Batch) -> Batch:
    """A column of the type DATE comes as the days since 1970, which would pass for seconds."""
    names = [
        str(np.datetime64(int(name), "D")) if len(name) <= 5 and name.isdecimal() else name
        for name in times.names
    ]
    return replace(times, names=names)
