"""From the bytes of Kafka records or JSON lines to baskets."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from driftset.arrays import Int64s
from driftset.baskets.builder import DEFAULT_ITEMS, BasketBuilder, item_paths
from driftset.baskets.columns import ABSENT, Column, Rejected, Rows, listed, mended
from driftset.baskets.decoded import Decoded
from driftset.baskets.limits import MAX_NESTING, MAX_RECORD_BYTES, TOO_DEEP, nests_too_deeply
from driftset.baskets.records.paths import Path, record_type, select_field
from driftset.baskets.registry.client import Registry, RegistryUnavailable, is_framed
from driftset.collector import collector_paused
from driftset.errors import InputError
from driftset.settings.input import KAFKA_KEY, InputSettings

__all__ = ["RecordDecoder", "RecordParser", "RegistryUnavailable"]


class RecordDecoder:
    """Turns batches of records into baskets. What a record gives never depends on the others."""

    def __init__(self, settings: InputSettings, *, timed: bool) -> None:
        self._parser = RecordParser(settings)
        self._builder = BasketBuilder(settings, timed=timed)
        self.needs_keys = KAFKA_KEY in (*item_paths(settings), settings.stream, settings.time)

    def decode(
        self,
        values: Sequence[bytes],
        keys: Sequence[bytes | None] | None = None,
        timestamps: Int64s | None = None,
    ) -> Decoded:
        """Raises RegistryUnavailable while a schema cannot be fetched: call again later."""
        with collector_paused():
            return self._builder.build(self._parser.parse(values, keys), timestamps)


class RecordParser:
    """Parses each record on its own, keeping only the fields that the options name."""

    def __init__(self, settings: InputSettings, more_paths: Sequence[str] = ()) -> None:
        self._items_path = settings.items
        texts = [*item_paths(settings), settings.stream, settings.time, *more_paths]
        self._paths = {text: Path(text) for text in texts if text and text != KAFKA_KEY}
        routes = [route for path in self._paths.values() for route in path.routes]
        if DEFAULT_ITEMS in texts:
            routes.append(("items",))
        self._parse_json = msgspec.json.Decoder(record_type(routes)).decode
        self._registry = Registry(settings, routes) if settings.schema_registry else None

    def parse(self, values: Sequence[bytes], keys: Sequence[bytes | None] | None = None) -> Rows:
        rejected: Rejected = {}
        values = _within_limits(values, rejected)

        def parse_whole(row: int, _: object = None) -> Any:
            try:
                return self._parse_whole(values[row])
            except InputError as error:
                rejected.setdefault(row, str(error))
                return {}

        parse_wanted = self._parse_wanted if self._registry else self._parse_json
        records = mended(map(parse_wanted, values), parse_whole)

        def column(path: str) -> Column:
            if path == KAFKA_KEY:
                return self._key_names(keys or [None] * len(values), rejected)
            if path == DEFAULT_ITEMS:
                return _default_items(records)
            found = self._paths[path].select(records)
            if path == self._items_path:
                return [ABSENT if value is None else value for value in found]
            return found

        def describe(row: int) -> str:
            record = parse_whole(row)
            failures = (path.failure(record) for path in self._paths.values())
            return "; ".join([*filter(None, failures), _describe(record)])

        return Rows(column, describe, rejected)

    def _parse_wanted(self, value: bytes) -> Any:
        if self._registry and is_framed(value):
            return self._registry.deserialize(value, whole=False)
        return self._parse_json(value)

    def _parse_whole(self, value: bytes) -> Any:
        if is_framed(value):
            if self._registry is None:
                raise InputError("not JSON; if it has a registered schema, give --schema-registry")
            return self._registry.deserialize(value)
        try:
            return msgspec.json.decode(value.removeprefix(BOM_UTF8))
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        except ValueError as error:
            raise InputError(_why_not_json(value, str(error))) from None

    def _key_names(self, keys: Sequence[bytes | None], rejected: Rejected) -> Column:
        names = {key: self._key_name(key) for key in set(keys)}
        if None in names.values():
            for row, key in enumerate(keys):
                if names[key] is None:
                    reason = "is not text" if key else "is missing"
                    rejected.setdefault(row, f"the record's key {reason}, and {KAFKA_KEY} needs it")
        return list(map(names.__getitem__, keys))

    def _key_name(self, key: bytes | None) -> Any:
        if not key:
            return None
        try:
            if self._registry and is_framed(key):
                name = self._registry.deserialize(key)
                return next(iter(name.values())) if type(name) is dict and len(name) == 1 else name
            return key.decode()
        except ValueError:
            return None


def _within_limits(values: Sequence[bytes], rejected: Rejected) -> Sequence[bytes]:
    sizes = np.fromiter(map(len, values), np.int64, len(values))
    for row in np.flatnonzero(sizes > 2 * MAX_NESTING).tolist():
        value = values[row]
        if len(value) > MAX_RECORD_BYTES:
            rejected[row] = f"a record has {len(value):,} bytes; the limit is {MAX_RECORD_BYTES:,}"
        elif not is_framed(value) and nests_too_deeply(value):
            rejected[row] = TOO_DEEP
    if rejected:
        return [b"{}" if row in rejected else value for row, value in enumerate(values)]
    return values


def _default_items(records: Column) -> Column:
    found = select_field("items", records)
    if set(map(type, found)) == {list}:
        return found
    return [
        items if type(items) is list else record if type(record) is list else ABSENT
        for items, record in zip(found, records, strict=True)
    ]


def _why_not_json(value: bytes, complaint: str) -> str:
    reason = complaint.removeprefix("JSON is malformed: ").removeprefix("JSON ")
    place = re.search(r"\(byte (\d+)\)", reason)
    near = value[max(0, int(place[1]) - 10) :][:30] if place else value[-30:]
    return f"not JSON: {reason[0].lower()}{reason[1:]}, near {near.decode(errors='replace')!r}"


def _as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()[:40]


def _describe(record: Any) -> str:
    if not isinstance(record, dict):
        kind = "an array" if isinstance(record, list) else f"the single value {_as_json(record)}"
        return f"the record is {kind}"
    names = []
    for name, value in record.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            names += [f"{name}[*].{inner}" for inner in value[0]]
        elif isinstance(value, dict) and value:
            names += [f"{name}.{inner}" for inner in value]
        else:
            names.append(name)
    found = f"the fields found are {listed(names, most=20)}"
    if not isinstance(items := record.get("items", []), list | dict):
        return f"{found}, and 'items' is {_as_json(items)}"
    return found
