"""A Kafka record's key: as a name, as an id, and as all that a tombstone says."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from driftset.baskets.registry.client import HEADER_BYTES, Registry, is_framed
from driftset.errors import InputError
from driftset.settings.input import KAFKA_KEY

_MISSING = InputError(f"the record's key is missing, and {KAFKA_KEY} needs it")
_CONTROL = re.compile(rb"[\0-\x1f]")
_LONG_BYTES = 8

_canonical = msgspec.json.Encoder(order="sorted").encode


class KeyReader:
    """A key that cannot be read gives an InputError as its value, which counts only if used."""

    def __init__(self, registry: Registry | None) -> None:
        self._registry = registry

    def name(self, key: bytes | None) -> Any:
        if not key:
            return _MISSING
        try:
            if self._registry and is_framed(key):
                name = self._registry.deserialize(key)
                return next(iter(name.values())) if type(name) is dict and len(name) == 1 else name
            return key.decode()
        except ValueError:
            return InputError(f"the record's key is not text, and {KAFKA_KEY} needs it")

    def id(self, key: bytes | None) -> Any:
        """Any key will do. Its fields give the same id in JSON as under a registered schema."""
        value = self._value(key)
        if isinstance(value, bytes):
            return f"0x{value.hex()}"
        return _canonical(value).decode() if isinstance(value, dict) else value

    def row(self, key: bytes | None, id_paths: tuple[str, ...]) -> dict[str, Any]:
        """As much of a deleted row as its key tells: the key is the id, or holds it."""
        value = self._value(key)
        if isinstance(value, dict):
            return {"payload": value} | value  # the paths may lead through Connect's wrapping
        is_id = len(id_paths) == 1 and not isinstance(value, InputError | bytes)
        return {id_paths[0]: value} if is_id else {}

    def _value(self, key: bytes | None) -> Any:
        """Without Connect's `schema` and `payload`. A binary key stays bytes."""
        if not key:
            return _MISSING
        if self._registry and is_framed(key) and any(key[:HEADER_BYTES]):  # no schema has the id 0
            if len(key) == _LONG_BYTES:
                return _framed_or_long(self._registry, key)
            try:
                return self._registry.deserialize(key)
            except InputError as error:
                return InputError(f"the record's key: {error}")
        if key.startswith((b"{", b'"')):  # other text is no JSON, or 1.10 and 1.1 would be one id
            with suppress(ValueError, RecursionError):
                value = msgspec.json.decode(key)
                is_wrapped = type(value) is dict and value.keys() == {"schema", "payload"}
                return value["payload"] if is_wrapped else value
        with suppress(ValueError):
            return key if _CONTROL.search(key) else key.decode()
        return key


def _framed_or_long(registry: Registry, key: bytes) -> Any:
    """A number from Java's LongSerializer starts with a zero byte too, and stays as it is.

    A key counts as framed only if its schema reads all of it, or two numbers could give one id.
    """
    try:
        value = registry.deserialize(key)
    except InputError:
        return key
    with suppress(InputError):
        if registry.deserialize(key[:-1] + bytes([key[-1] ^ 1])) == value:
            return key
    return value
