"""Readers of Avro, Protobuf and JSON under registered schemas. Needs the `registry` extra.

confluent-kafka fetches the schemas. Its deserializers work out anew for each record how to read it,
so here that is done once for each schema.
"""

import base64
import io
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401  It registers the standard types.
import fastavro
import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from driftset.baskets.limits import TOO_DEEP, nests_too_deeply
from driftset.baskets.records.paths import Route, branches, record_type
from driftset.baskets.registry.client import HEADER_BYTES, Read, RegistryUnavailable
from driftset.baskets.registry.protobuf import Convert, converter
from driftset.errors import InputError, SettingsError
from driftset.settings.input import InputSettings

_SCHEMA_NOT_FOUND = 40403
_TIMEOUT_SECONDS = 5
_CACHED_HEADERS = 1_024


class Deserializers:
    def __init__(self, settings: InputSettings) -> None:
        config = _client_config(settings)
        self._client = _Client(config)
        # A client caches a schema in the first form it was asked for, and Protobuf needs another.
        self._protobuf_client = _Client(config)
        self._avro = AvroDeserializer(self._client)
        self._parse_avro = self._avro._get_parsed_schema  # no public call resolves references

    def find(self, schema_id: int, routes: list[Route]) -> Read | None:
        """What reads these parts of a schema's records, or None if the registry lacks it."""
        try:
            schema = self._client.get_schema(schema_id)
        except _NoSuchSchemaError:
            return None
        if schema.schema_type == "PROTOBUF":
            return self._protobuf_reader(schema_id, routes)
        if schema.schema_type == "JSON":
            return partial(_read_json, msgspec.json.Decoder(record_type(routes)).decode)
        return self._avro_reader(schema, routes)

    def _avro_reader(self, schema: Schema, routes: list[Route]) -> Read:
        """Times, decimals and UUIDs become text."""
        parsed: Any = self._parse_avro(schema)
        if () in routes or not isinstance(parsed, dict) or parsed["type"] != "record":
            return lambda value: msgspec.to_builtins(self._avro(value))
        names = [field["name"] for field in parsed["fields"] if field["name"] in branches(routes)]

        def read(value: bytes) -> Any:
            record: Any = fastavro.schemaless_reader(io.BytesIO(value[HEADER_BYTES:]), parsed)
            return msgspec.to_builtins({name: record[name] for name in names})

        return read

    def _protobuf_reader(self, schema_id: int, routes: list[Route]) -> Read:
        """The header goes on with the indexes of the message's type, so each has its converter."""

        @lru_cache(_CACHED_HEADERS)
        def tools(header: bytes) -> tuple[Read, Convert]:
            framing = SchemaId("PROTOBUF")
            framing.from_bytes(io.BytesIO(header))
            kind = self._message_class(schema_id, framing.message_indexes or [0])
            return kind.FromString, converter(kind.DESCRIPTOR, routes)

        def read(value: bytes) -> Any:
            # Numbers below 64 take a byte each, doubled. The first says how many follow.
            end = HEADER_BYTES + 1 + value[HEADER_BYTES] // 2
            if not value[HEADER_BYTES:end].isascii():
                end = SchemaId("PROTOBUF").from_bytes(io.BytesIO(value)).tell()
            parse, convert = tools(value[:end])
            [record] = convert([parse(value[end:])])
            return record

        return read

    def _message_class(self, schema_id: int, indexes: list[int]) -> Any:
        """Built from the registered descriptors, so that users need not supply generated code."""
        pool = descriptor_pool.DescriptorPool()
        schema = self._protobuf_client.get_schema(schema_id, fmt="serialized")
        file = self._add_schema(pool, f"schema-{schema_id}.proto", schema)
        names, candidates = [file.package] if file.package else [], file.message_type
        for index in indexes:
            names.append(candidates[index].name)
            candidates = candidates[index].nested_type
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names)))

    def _add_schema(self, pool: Any, name: str, schema: Schema) -> Any:
        file = FileDescriptorProto.FromString(base64.b64decode(schema.schema_str or ""))
        file.name = name
        references = {reference.name: reference for reference in schema.references or []}
        for imported in file.dependency:
            if reference := references.get(imported):
                found = self._protobuf_client.get_version(
                    reference.subject, reference.version, True, "serialized"
                )
                self._add_schema(pool, imported, found.schema)
            else:
                _add_standard_file(pool, descriptor_pool.Default().FindFileByName(imported))
        pool.Add(file)
        return file


def _add_standard_file(pool: Any, file: Any) -> None:
    for imported in file.dependencies:
        _add_standard_file(pool, imported)
    pool.AddSerializedFile(file.serialized_pb)


def _read_json(parse: Read, value: bytes) -> Any:
    payload = value[HEADER_BYTES:]
    if nests_too_deeply(payload):
        raise InputError(TOO_DEEP)
    return parse(payload)


def _client_config(settings: InputSettings) -> dict[str, Any]:
    config = {"url": settings.schema_registry, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
    if auth := settings.schema_registry_auth:
        if auth.get_secret_value().count(":") != 1:
            raise SettingsError("DRIFTSET_SCHEMA_REGISTRY_AUTH must be USER:PASSWORD")
        config["basic.auth.user.info"] = auth.get_secret_value()
    if certificates := settings.schema_registry_ca:
        try:
            ssl.create_default_context(cafile=certificates)
        except OSError as error:
            raise SettingsError(f"--schema-registry-ca {certificates}: {error.strerror}") from None
        config["ssl.ca.location"] = certificates
    return config


class _NoSuchSchemaError(InputError):
    pass


class _Client(SchemaRegistryClient):
    """Only the registry's own "no such schema" counts against a record. All else is an outage."""

    def get_schema(self, *arguments: Any, **keywords: Any) -> Any:
        with self._asking():
            return super().get_schema(*arguments, **keywords)

    def get_version(self, *arguments: Any, **keywords: Any) -> Any:
        with self._asking():
            return super().get_version(*arguments, **keywords)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, SchemaRegistryError) and error.error_code == _SCHEMA_NOT_FOUND:
                raise _NoSuchSchemaError("the registry no longer has the schema") from None
            reason = str(error) or type(error).__name__
            raise RegistryUnavailable(
                f"the schema registry is unavailable: {reason:.200}"
            ) from None
