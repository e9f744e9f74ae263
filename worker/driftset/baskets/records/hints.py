"""Tells a user whose topic holds no finished baskets which option reads it."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from driftset.baskets.records.envelope import is_change_event
from driftset.settings.input import InputSettings

_SAMPLE = 1_000
_ID_FIELD = re.compile(r"(?i)id|(order|cart|basket|invoice|transaction|session)_?(id|no|number)?")

log = logging.getLogger(__name__)


class Hints:
    """Looks at a topic's first records, and at its first tombstone. It says each thing once."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._left = 0 if settings.is_debezium or settings.each else _SAMPLE
        self._ids: defaultdict[str, set[str | int]] = defaultdict(set)
        self._saw_tombstone = False

    def see(self, values: Sequence[bytes | None], longest_basket: int) -> None:
        for value in values[: self._left]:
            self._left -= 1
            try:
                hint = self._hint(msgspec.json.decode(value or b""), longest_basket)
            except (ValueError, RecursionError):
                continue
            if hint:
                log.warning("%s", hint)
                self._left = 0
                return

    def see_tombstone(self) -> None:
        if not self._saw_tombstone:
            self._saw_tombstone = True
            log.warning("Tombstones are passed over. To let them withdraw baskets, give --id @key")

    def _hint(self, record: Any, longest_basket: int) -> str | None:
        if is_change_event(record):
            return (
                "The records are Debezium's change events: give --envelope debezium, "
                "or each update counts as a new basket and no delete takes one back"
            )
        if self._settings.fields or self._settings.assembles or not isinstance(record, dict):
            return None
        for field in filter(_ID_FIELD.fullmatch, record):
            if not isinstance(value := record[field], str | int):
                continue
            if value in self._ids[field]:
                return (
                    f"Records share a value of {field!r}, and each counts as a basket. Give "
                    + (f"--id {field} if they are versions of one, or " * (longest_basket > 1))
                    + f"--basket {field} if they are parts of one"
                )
            self._ids[field].add(value)
        return None
