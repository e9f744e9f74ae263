"""Debezium's change events: the row in each, and the key that identifies it."""

from typing import Any, NamedTuple

import msgspec

from driftset.baskets.columns import ABSENT, Column, Rejected
from driftset.baskets.records.fields import Route, opened, select_field

UNAVAILABLE = "__debezium_unavailable_value"
"""Stands in an update for a large value that PostgreSQL did not log."""

_INSERTS, _UPDATE, _DELETE = ("c", "r"), "u", "d"


class Changes(NamedTuple):
    rows: Column
    """The row as it is now, or for a delete as much as is known of it."""
    deleted: list[bool]
    inserted: list[bool]


def enveloped(routes: list[Route]) -> list[Route]:
    """What must be parsed of an event, to read these routes of its row."""
    inner = [("op",), *((side, *route) for side in ("before", "after") for route in routes)]
    return [*inner, *(("payload", *route) for route in inner)]


def unwrap(records: Column, rejected: Rejected) -> Changes:
    payloads = zip(records, select_field("payload", records), strict=True)
    events = [record if payload is ABSENT else payload for record, payload in payloads]
    ops, before, after = (select_field(name, events) for name in ("op", "before", "after"))
    for row, op in enumerate(ops):
        if events[row] is None:  # old versions of Connect wrap a tombstone, too
            ops[row] = _DELETE
        elif op not in (*_INSERTS, _UPDATE, _DELETE):
            rejected.setdefault(row, _unusable(op))
    deleted = [op == _DELETE for op in ops]
    rows = [opened(before[row] if gone else after[row]) for row, gone in enumerate(deleted)]
    return Changes(rows, deleted, [op in _INSERTS for op in ops])


def _unusable(op: Any) -> str:
    if op == "t":
        return "the table was truncated, but its rows stay in the window: run `driftset reset`"
    if op is ABSENT:
        return "not a Debezium event; if the rows are unwrapped, give --id @key, not --envelope"
    return f"a Debezium event of the kind {op!r:.20} has no row"


def is_change_event(record: Any) -> bool:
    event = record.get("payload", record) if isinstance(record, dict) else None
    return isinstance(event, dict) and {"op", "before", "after"} <= event.keys()


def key_value(key: Any) -> Any:
    """A key without Connect's `schema` and `payload`. One that is not JSON stays text."""
    try:
        value = msgspec.json.decode(key) if isinstance(key, str) else key
    except (ValueError, RecursionError):
        return key
    wrapped = isinstance(value, dict) and value.keys() == {"schema", "payload"}
    return value["payload"] if wrapped else value


def row_id(key: Any) -> Any:
    """The values of a primary key as one, however the key was serialised."""
    value = key_value(key)
    return "\0".join(map(str, value.values())) if isinstance(value, dict) else value
