"""Fetches registered schemas, and makes a reader for each. Needs the `registry` extra."""

import base64
import ssl
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from driftset.baskets.limits import MAX_NESTING, TOO_DEEP, nests_too_deeply
from driftset.baskets.records.fields import Route
from driftset.baskets.registry.avro import avro_reader
from driftset.baskets.registry.client import HEADER_BYTES, Read, RegistryUnavailable
from driftset.baskets.registry.protobuf import build_pool, protobuf_reader
from driftset.errors import InputError, SettingsError
from driftset.settings.input import InputSettings

_SCHEMA_NOT_FOUND = 40403
_TIMEOUT_SECONDS = 5


class Deserializers:
    def __init__(self, settings: InputSettings) -> None:
        self._client = SchemaRegistryClient(_client_config(settings))

    def find(self, schema_id: int) -> Callable[[list[Route]], Read] | None:
        """A function from routes to a reader of them, or None if there is no such schema."""
        try:
            schema = self._ask(self._client.get_schema, schema_id)
            match schema.schema_type:
                case "JSON":
                    return lambda _: _read_json
                case "PROTOBUF":
                    schema = self._ask(self._client.get_schema, schema_id, fmt="serialized")
                    texts = [
                        *self._references(schema, "serialized"),
                        (f"#{schema_id}", schema.schema_str),
                    ]
                    files = {name: _descriptor(text) for name, text in texts}
                    return partial(protobuf_reader, *build_pool(files))
                case _:
                    references = [text for _, text in self._references(schema)]
                    read = avro_reader(schema.schema_str, references)
                    return lambda _: read
        except SchemaRegistryError:
            return None
        except RegistryUnavailable:
            raise
        except Exception as error:  # the parsers raise all kinds
            raise RegistryUnavailable(
                f"schema {schema_id} in the registry cannot be parsed: {error!r:.200}"
            ) from None

    def _references(self, schema: Schema, fmt: str | None = None) -> Iterator[tuple[str, str]]:
        """The name and text of every schema that this one needs, each after those that it needs."""
        for used in schema.references or []:
            found = self._ask(self._client.get_version, used.subject, used.version, True, fmt)
            yield from self._references(found.schema, fmt)
            yield str(used.name), found.schema.schema_str

    def _ask(self, request: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Only the registry's own "no such schema" counts against a record."""
        # The client would keep a schema in the first form that it got, even an unusable one.
        self._client.clear_caches()  # type: ignore[no-untyped-call]
        try:
            return request(*arguments, **keywords)
        except Exception as error:
            if isinstance(error, SchemaRegistryError) and error.error_code == _SCHEMA_NOT_FOUND:
                raise
            reason = str(error) or type(error).__name__
            raise RegistryUnavailable(
                f"the schema registry is unavailable: {reason:.200}"
            ) from None


def _descriptor(text: str) -> bytes:
    if "{" in text or ";" in text:
        raise RegistryUnavailable(
            "the schema registry gives Protobuf schemas as .proto text: it must support "
            "format=serialized"
        )
    return base64.b64decode(text)


def _read_json(value: bytes) -> bytes:
    if len(payload := value[HEADER_BYTES:]) > 2 * MAX_NESTING and nests_too_deeply(payload):
        raise InputError(TOO_DEEP)
    return payload


def _client_config(settings: InputSettings) -> dict[str, Any]:
    config = {"url": settings.schema_registry, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
    if auth := settings.schema_registry_auth:
        if ":" not in auth.get_secret_value():
            raise SettingsError("DRIFTSET_SCHEMA_REGISTRY_AUTH must be USER:PASSWORD")
        config["basic.auth.user.info"] = auth.get_secret_value()
    if certificates := settings.schema_registry_ca:
        try:
            ssl.create_default_context(cafile=certificates)
        except OSError as error:
            raise SettingsError(f"--schema-registry-ca {certificates}: {error.strerror}") from None
        config["ssl.ca.location"] = certificates
    return config
