"""Writes the JSON Schemas in this folder from the code: `python -m schemas.generate`."""

import json
from pathlib import Path
from typing import Any

import msgspec

from driftset.results.records import DriftRecord, ItemsetRow, MiningRecord, SnapshotRecord
from driftset.results.related import Related

FOLDER = Path(__file__).parent
RECORDS = {
    "snapshot": SnapshotRecord,
    "drift": DriftRecord,
    "mining": MiningRecord,
    "row": ItemsetRow,
    "related": Related,
}


def schema_of(name: str) -> dict[str, Any]:
    record = RECORDS[name]
    _, definitions = msgspec.json.schema_components([record], ref_template="#/definitions/{name}")
    message = definitions.pop(record.__name__)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",  # the newest that AsyncAPI takes
        **message,
        "title": f"driftset {name}",
        "definitions": definitions,
    }


if __name__ == "__main__":
    for name in RECORDS:
        (FOLDER / f"{name}.schema.json").write_text(json.dumps(schema_of(name), indent=2) + "\n")
