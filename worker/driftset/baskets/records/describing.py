"""What a record does hold, for a message about what it lacks."""

import json
from typing import Any

from driftset.baskets.columns import listed
from driftset.baskets.records.envelope import LACKS_A_VALUE, UNAVAILABLE, is_change_event
from driftset.baskets.records.fields import opened


def _as_json(value: Any) -> str:
    return json.dumps(value, default=str)[:40]


def describe(record: Any) -> str:
    if not isinstance(record, dict):
        kind = "an array" if isinstance(record, list) else f"the single value {_as_json(record)}"
        return f"the record is {kind}"
    if is_change_event(record):
        return "the record is a change event: give --envelope debezium, and name the row's fields"
    if UNAVAILABLE in record.values():
        return LACKS_A_VALUE
    names = []
    for name, value in zip(record, map(opened, record.values()), strict=True):
        if isinstance(value, list) and value and isinstance(value[0], dict):
            names += [f"{name}[*].{inner}" for inner in value[0]]
        elif isinstance(value, dict) and value:
            names += [f"{name}.{inner}" for inner in value]
        else:
            names.append(name)
    found = f"the fields found are {listed(names, most=20)}"
    if not isinstance(items := record.get("items", []), list | dict):
        return f"{found}, and 'items' is {_as_json(items)}{' (see --split)' * (type(items) is str)}"
    return found
