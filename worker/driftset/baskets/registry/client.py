"""Records that start with the id of a schema in a Confluent Schema Registry."""

import time
from collections.abc import Callable
from typing import Any

import msgspec

from driftset.baskets.records.fields import WHOLE, Route
from driftset.errors import DriftsetError, InputError, SettingsError
from driftset.settings.input import InputSettings

HEADER_BYTES = 5
_ASK_AGAIN_SECONDS = 5

Read = Callable[[bytes], bytes]
"""From a framed record to JSON."""


class RegistryUnavailable(DriftsetError):  # noqa: N818
    """The registry gives no usable schema now. The records are not at fault, so try them again."""


def is_framed(value: bytes) -> bool:
    return len(value) >= HEADER_BYTES and value[0] == 0


class Registry:
    """Turns framed records into JSON. Each schema is fetched once."""

    def __init__(self, settings: InputSettings, routes: list[Route]) -> None:
        try:
            from driftset.baskets.registry.deserializers import Deserializers
        except ImportError:
            raise SettingsError("--schema-registry needs the extra driftset[registry]") from None
        self._deserializers = Deserializers(settings)
        self._routes = routes
        self._known: dict[int, tuple[Read, Read]] = {}
        self._unknown: set[int] = set()
        self._unknown_since = time.monotonic()

    def deserialize(self, value: bytes) -> Any:
        """All of a framed record, as a JSON value."""
        return self._read(value, whole=True)

    def as_json(self, value: bytes) -> bytes:
        """Of a framed record, only what lies on the routes is sure to be there. Others stay."""
        return self._read(value, whole=False) if is_framed(value) else value

    def _read(self, value: bytes, *, whole: bool) -> Any:
        schema_id = int.from_bytes(value[1:HEADER_BYTES])
        try:
            read_routes, read_all = self._known.get(schema_id) or self._fetch(schema_id)
            return msgspec.json.decode(read_all(value)) if whole else read_routes(value)
        except (RegistryUnavailable, InputError):
            raise
        except Exception as error:  # the three libraries raise all kinds on damaged data
            reason = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise InputError(f"cannot be read with schema {schema_id} ({reason:.200})") from None

    def _fetch(self, schema_id: int) -> tuple[Read, Read]:
        if time.monotonic() > self._unknown_since + _ASK_AGAIN_SECONDS:
            self._unknown, self._unknown_since = set(), time.monotonic()
        if schema_id in self._unknown or not (reader_of := self._deserializers.find(schema_id)):
            self._unknown.add(schema_id)
            raise InputError(f"the registry has no schema {schema_id}")
        self._known[schema_id] = reader_of(self._routes), reader_of(WHOLE)
        return self._known[schema_id]
