"""From the bytes of Kafka records or JSON lines to rows, with a column for each path."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain
from typing import Any, cast

import msgspec
import numpy as np

from driftset.arrays import Int64s
from driftset.baskets.assembly.keys import NO_KEY
from driftset.baskets.columns import ABSENT, Column, Rejected, Rows, recovering
from driftset.baskets.limits import MAX_NESTING, MAX_RECORD_BYTES, TOO_DEEP, nests_too_deeply
from driftset.baskets.records.describing import describe
from driftset.baskets.records.envelope import TOMBSTONE, enveloped, unwrap
from driftset.baskets.records.fields import Route, opened, record_type, select_field
from driftset.baskets.records.keys import KeyReader
from driftset.baskets.records.paths import Path
from driftset.baskets.records.regular import RegularRecords
from driftset.baskets.registry.client import Registry, is_framed
from driftset.errors import InputError
from driftset.settings.input import DEFAULT_ITEMS, KAFKA_KEY, InputSettings

_MOST_DESCRIBED = 10
_NO_ID = "the record is a tombstone, whose key must be the id or hold it"
_NO_EVENTS = "a tombstone names no event of --each: withdraw one with a version that fails --where"
_KEYLESS = InputError("an update or a delete has no key: name the primary key with --id")


class RecordParser:
    """Parses each record on its own, keeping only the fields that the paths name."""

    def __init__(self, settings: InputSettings, more_paths: Sequence[str] = ()) -> None:
        self._settings = settings
        texts = [
            text for text in dict.fromkeys([*settings.paths, *more_paths]) if text != KAFKA_KEY
        ]
        self._texts, self._paths = texts, {text: Path(text) for text in texts if text}
        self._each = Path(settings.each) if settings.each else None
        self._json_parser = lru_cache(16)(
            lambda paths: msgspec.json.Decoder(record_type(self._routes(paths))).decode
        )
        self._registry = (
            Registry(settings, self._routes(texts)) if settings.schema_registry else None
        )
        self._keys = KeyReader(self._registry)
        self._items = None if settings.fields and not settings.items else settings.item_paths[0]
        plain = [] if self._each or settings.is_debezium else texts
        self._regular = RegularRecords(
            p for p in plain if not (settings.split and p == self._items)
        )

    def _routes(self, paths: Sequence[str]) -> list[Route]:
        """What these paths read of a record."""
        routes = [route for path in paths if path for route in self._paths[path].routes()]
        if DEFAULT_ITEMS in paths:
            routes.append(("items",))
        if self._each:
            routes = self._each.routes([()] if DEFAULT_ITEMS in paths else routes)
        return enveloped(routes) if self._settings.is_debezium else routes

    def parse(
        self, values: Sequence[bytes | None], keys: Sequence[bytes | None] | None = None
    ) -> Rows:
        """A row for each record or, with --each, for each of its events."""
        settings, keys = self._settings, keys or [None] * len(values)
        if not settings.has_ids or None not in values:
            return self._parse(cast(Sequence[bytes], values), keys)
        if settings.is_debezium:
            return self._parse([TOMBSTONE if value is None else value for value in values], keys)
        stand_ins = [
            msgspec.json.encode(self._keys.row(key, settings.id)) if value is None else value
            for value, key in zip(values, keys, strict=True)
        ]
        rows = self._parse(stand_ins, keys)
        deleted = np.array([value is None for value in values])
        if rows.records is not None:
            deleted = deleted[rows.records]
            rows.rejected.update(dict.fromkeys(np.flatnonzero(deleted).tolist(), _NO_EVENTS))
        return replace(
            rows, deleted=deleted, describe=lambda n: _NO_ID if deleted[n] else rows.describe(n)
        )

    def _parse(self, values: Sequence[bytes], keys: Sequence[bytes | None]) -> Rows:
        rejected: Rejected = {}
        values, sizes = _within_limits(values, rejected)

        def parse_whole(record: int, _: object = None) -> Any:
            try:
                return self._parse_whole(values[record])
            except InputError as error:
                rejected.setdefault(record, str(error))
                return {}

        texts = values
        if self._registry:  # a bad record stays as it is, and `parse_whole` then says why
            texts = recovering(map(self._registry.as_json, values), lambda n, _: values[n])
            sizes = _sizes(texts)
        scanned = self._regular.columns(texts, sizes)
        if others := tuple(path for path in self._texts if path not in scanned):
            records = recovering(map(self._json_parser(others), texts), parse_whole)
        else:
            records = [None] * len(values)
        if scanned:
            rows = self._rows(records, keys, parse_whole, rejected)
            return replace(rows, column=lambda p: scanned[p] if p in scanned else rows.column(p))
        if self._settings.is_debezium:
            return self._changed_rows(records, keys, parse_whole, rejected)
        if not self._each:
            return self._rows(records, keys, parse_whole, rejected)

        each, events = self._each, _events(self._each, records)
        origins = np.arange(len(records)).repeat(list(map(len, events)))
        flat = list(chain.from_iterable(events))
        for row in [row for row, event in enumerate(flat) if event is ABSENT]:
            found = describe(parse_whole(record := int(origins[row])))
            rejected.setdefault(record, f"no events at {self._settings.each!r}; {found}")
        whole_events = lru_cache(1)(lambda record: _events(each, [parse_whole(record)])[0])

        def whole_event(row: int) -> Any:
            return whole_events(int(origins[row]))[row - origins.searchsorted(origins[row])]

        bad_rows = {int(origins.searchsorted(record)): why for record, why in rejected.items()}
        return self._rows(flat, [keys[n] for n in origins.tolist()], whole_event, bad_rows, origins)

    def _changed_rows(
        self,
        events: Column,
        keys: Sequence[bytes | None],
        whole: Callable[[int], Any],
        rejected: Rejected,
    ) -> Rows:
        changes, id_paths = unwrap(events, rejected), self._settings.id
        for row in changes.rowless if id_paths else ():
            # A file's tombstone has no key, and only repeats the delete before it.
            is_idle = not keys[row] and changes.keyless_ok[row]
            changes.rows[row] = (
                dict.fromkeys(id_paths, NO_KEY) if is_idle else self._keys.row(keys[row], id_paths)
            )
        rows = self._rows(changes.rows, keys, lambda n: unwrap([whole(n)], {}).rows[0], rejected)
        rows = replace(rows, deleted=np.array(changes.deleted, np.bool_))
        if id_paths:
            return rows
        ids = [
            self._keys.id(key) if key else NO_KEY if is_ok else _KEYLESS
            for key, is_ok in zip(keys, changes.keyless_ok, strict=True)
        ]
        return replace(rows, column=lambda path: ids if path == KAFKA_KEY else rows.column(path))

    def _rows(
        self,
        parsed: Column,
        keys: Sequence[bytes | None],
        whole: Callable[[int], Any],
        rejected: Rejected,
        origins: Int64s | None = None,
    ) -> Rows:
        @cache
        def column(path: str) -> Column:
            if path == KAFKA_KEY:
                read = self._keys.id if path in self._settings.id else self._keys.name
                return list(map(cache(read), keys))
            if path == DEFAULT_ITEMS:
                return _default_items(parsed, (list, str) if self._settings.split else (list,))
            found = self._paths[path].select(parsed)
            if path == (self._items or "items") and not _is_plain(found):
                return [ABSENT if value is None else opened(value) for value in found]
            return found

        described = Counter[int]()

        def describe_row(row: int) -> str:
            if origins is not None:  # a record's letter has one reason, however many events are bad
                described[origin := int(origins[row])] += 1
                if described[origin] > _MOST_DESCRIBED:
                    return "other events are bad too"
            record = opened(whole(row))
            failures = (path.failure(record) for path in self._paths.values())
            return "; ".join([*filter(None, failures), describe(record)])

        return Rows(len(parsed), column, describe_row, rejected, origins)

    def _parse_whole(self, value: bytes) -> Any:
        if is_framed(value):
            if self._registry is None:
                raise InputError("not JSON; if it has a registered schema, give --schema-registry")
            return self._registry.deserialize(value)
        try:
            # Unlike the fast parsers, it allows NaN and lone surrogates, which may never be read.
            return json.loads(value.decode("utf-8-sig"))
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            near = error.doc[max(0, error.pos - 10) :][:30]
            raise InputError(f"not JSON: {error.msg.lower()}, near {near!r}") from None
        except ValueError as error:
            raise InputError(f"not JSON: {error!s:.100}") from None


def _sizes(values: Sequence[bytes]) -> Int64s:
    return np.fromiter(map(len, values), np.int64, len(values))


def _within_limits(values: Sequence[bytes], rejected: Rejected) -> tuple[Sequence[bytes], Int64s]:
    """The values with a stand-in for each that is past a limit, and their sizes."""
    sizes = _sizes(values)
    for row in np.flatnonzero(sizes > 2 * MAX_NESTING).tolist():
        value = values[row]
        if len(value) > MAX_RECORD_BYTES:
            rejected[row] = f"a record has {len(value):,} bytes; the limit is {MAX_RECORD_BYTES:,}"
        elif not is_framed(value) and nests_too_deeply(value):
            rejected[row] = TOO_DEEP
    if rejected:
        values = [b"{}" if row in rejected else value for row, value in enumerate(values)]
        sizes[list(rejected)] = 2
    return values, sizes


def _is_plain(values: Column) -> bool:
    """Whether none of them is null or JSON in a string, as far as is quick to tell."""
    if (kinds := set(map(type, values))) == {str}:
        return all(opened(value) is value for value in set(values))
    return kinds <= {list, int}


def _events(each: Path, records: Column) -> list[Column]:
    """The events in each record, or one ABSENT where the path leads nowhere."""
    found = [v if type(v) is list else [v] for v in map(opened, each.select(records))]
    events = ([e for e in values if e is not ABSENT and e is not None] for values in found)
    return [some or [ABSENT] * bool(values) for some, values in zip(events, found, strict=True)]


def _default_items(records: Column, kinds: tuple[type, ...]) -> Column:
    """The field `items`, or else the record itself."""
    found = select_field("items", records)
    if set(map(type, found)) == {list}:
        return found
    return [
        items if type(items) in kinds else record if type(record) is list else ABSENT
        for items, record in zip(map(opened, found), map(opened, records), strict=True)
    ]
