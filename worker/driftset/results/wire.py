"""Messages to and from the keys and values of Kafka records."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from driftset.errors import InputError
from driftset.results.itemsets import Itemsets
from driftset.results.messages import Drift, Message, Mining, Snapshot
from driftset.results.records import (
    SCHEMA,
    ClosedItemset,
    DriftRecord,
    MiningRecord,
    Record,
    SnapshotRecord,
)
from driftset.results.rules import Rules

_ENCODER = msgspec.json.Encoder()
_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
_ROW_KEY_DECODER = msgspec.json.Decoder(tuple[str, str])
_MOST_PARTS = 999_999
_ROWS = ("causes", "itemsets", "rules")


class SnapshotKey(NamedTuple):
    """A JSON array, which leaves out a revision of 0."""

    stream: str
    epoch: int
    position: int
    part: int
    revision: int = 0

    @classmethod
    def of(cls, snapshot: Snapshot, part: int) -> Self:
        return cls(snapshot.stream, snapshot.epoch, snapshot.position, part, snapshot.revision)

    @classmethod
    def parse(cls, key: bytes) -> Self:
        try:
            return msgspec.json.decode(key, type=cls)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"not the key of a snapshot: {error}") from None

    @property
    def version(self) -> tuple[int, int, int]:
        return self.epoch, self.position, self.revision

    def __bytes__(self) -> bytes:
        return _ENCODER.encode(self if self.revision else self[:4])


def record_key(message: Message, part: int = 0) -> bytes:
    """A JSON array that differs for every part of every message, so compaction tears none."""
    match message:
        case Snapshot():
            return bytes(SnapshotKey.of(message, part))
        case Drift():
            return _ENCODER.encode([message.stream, message.epoch, message.id])
        case Mining():
            search = [message.trigger, message.start, message.end]
            return _ENCODER.encode([message.stream, message.epoch, *search, part])


def row_key(stream: str, name: str) -> bytes:
    """The key in a flat topic, of an item or of an itemset's hash."""
    return _ENCODER.encode((stream, name))


def parse_row_key(key: bytes) -> tuple[str, str]:
    try:
        return _ROW_KEY_DECODER.decode(key)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"not the key of a row: {error}") from None


def encode(message: Message) -> bytes:
    """The message in one part."""
    return _ENCODER.encode(_record(message))


def encode_parts(message: Message, max_bytes: int) -> list[bytes]:
    """The message in parts of at most `max_bytes`.

    A drift event and a row are never split: one that is too large stands alone.
    """
    record = _record(message)
    if isinstance(record, DriftRecord):
        return [_ENCODER.encode(record)]
    rows = {kind: _ENCODER.encode_lines(getattr(record, kind)) for kind in _ROWS}
    no_rows: dict[str, Any] = {kind: [] for kind in _ROWS}
    empty = replace(record, part=_MOST_PARTS, parts=_MOST_PARTS, **no_rows)
    room = max_bytes - len(_ENCODER.encode(empty))
    if sum(map(len, rows.values())) <= room:
        bodies = [{kind: _array(lines) for kind, lines in rows.items()}]
    else:
        bodies = [{kind: _array(run)} for kind in _ROWS for run in _cut(rows[kind], room)]
    return [
        _ENCODER.encode(replace(empty, part=part, parts=len(bodies), **body))
        for part, body in enumerate(bodies)
    ]


def decode(*parts: bytes) -> Message:
    """The message that these parts, all of them and in any order, make up."""
    try:
        records = [_DECODER.decode(part) for part in parts]
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"not a driftset message: {error}") from None
    if len(records) == 1 and isinstance(records[0], DriftRecord):
        return Drift(**_fields(records[0], Drift))
    return _join(records)


def _record(message: Message) -> Record:
    if isinstance(message, Drift):
        return DriftRecord(schema=SCHEMA, **vars(message))
    shared: dict[str, Any] = {"schema": SCHEMA, "part": 0, "parts": 1}
    shared |= vars(message) | {"rules": list(message.rules), "rules_limited": message.rules.limited}
    if isinstance(message, Mining):
        return MiningRecord(**shared)
    counts, baskets = message.itemsets.counts, message.baskets
    supports = [count / baskets for count in counts.values()]
    shared["itemsets"] = list(map(ClosedItemset, counts, counts.values(), supports))
    return SnapshotRecord(
        baskets=baskets, min_count=message.min_count, limited=message.limited, **shared
    )


def _cut(lines: bytes, room: int) -> Iterator[bytes]:
    """Runs of whole lines, each as long as fits. JSON has no newline within a line."""
    start = 0
    while start < len(lines):
        last_fitting = lines.rfind(b"\n", start, start + max(room, 0))
        end = 1 + max(last_fitting, lines.index(b"\n", start))
        yield lines[start:end]
        start = end


def _array(lines: bytes) -> msgspec.Raw:
    return msgspec.Raw(b"[%b]" % lines[:-1].replace(b"\n", b","))


def _join(records: Sequence[Any]) -> Snapshot | Mining:
    first = records[0]
    found = {(type(r), r.part, r.parts) for r in records if not isinstance(r, DriftRecord)}
    if found != {(type(first), part, len(records)) for part in range(len(records))}:
        raise InputError("expected all the parts of one message")
    records = sorted(records, key=lambda record: record.part)
    causes, rows, listed = ([row for r in records for row in getattr(r, kind)] for kind in _ROWS)
    rules = Rules(listed)
    rules.limited = first.rules_limited
    if isinstance(first, MiningRecord):
        return Mining(**_fields(first, Mining, causes=causes, itemsets=rows, rules=rules))
    counts = {row.items: row.count for row in rows}
    itemsets = Itemsets(counts, first.baskets, first.min_count, first.limited)
    return Snapshot(**_fields(first, Snapshot, causes=causes, itemsets=itemsets, rules=rules))


def _fields(record: Record, kind: type[Message], **given: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(kind)} | given
