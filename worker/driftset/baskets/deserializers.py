"""confluent-kafka's deserializers, set up to give JSON values. Needs the `registry` extra."""

import base64
import io
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import msgspec
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from driftset.baskets.limits import TOO_DEEP, nests_too_deeply
from driftset.baskets.registry import RegistryUnavailable
from driftset.errors import InputError, SettingsError
from driftset.settings.input import InputSettings

_SCHEMA_NOT_FOUND = 40403
_TIMEOUT_SECONDS = 5
_NO_SUBJECT = {"subject.name.strategy": lambda *_: None}


class Deserializers:
    def __init__(self, settings: InputSettings) -> None:
        config = _client_config(settings)
        self._client = _Client(config)
        # A client caches a schema in the first form it was asked for, and Protobuf needs another.
        self._protobuf_client = _Client(config)
        self._avro = AvroDeserializer(self._client)
        self._json = JSONDeserializer(
            None,
            schema_registry_client=self._client,
            conf={"validate": False, **_NO_SUBJECT},
            json_decode=_parse_json,
        )
        self._protobuf: dict[tuple[int, ...], Any] = {}

    def find(self, schema_id: int) -> Callable[[bytes], Any] | None:
        """What reads the records of a schema, or None if the registry does not know it."""
        try:
            kind = self._client.get_schema(schema_id).schema_type
        except _NoSuchSchemaError:
            return None
        if kind == "PROTOBUF":
            return partial(self._read_protobuf, schema_id)
        return self._json if kind == "JSON" else self._read_avro

    def _read_avro(self, value: bytes) -> Any:
        # Times, decimals and UUIDs become text.
        return msgspec.to_builtins(self._avro(value))

    def _read_protobuf(self, schema_id: int, value: bytes) -> Any:
        header = SchemaId("PROTOBUF")
        header.from_bytes(io.BytesIO(value))
        indexes = header.message_indexes or [0]
        key = (schema_id, *indexes)
        if key not in self._protobuf:
            self._protobuf[key] = ProtobufDeserializer(self._message_class(schema_id, indexes))
        return json_format.MessageToDict(
            self._protobuf[key](value),
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=True,
        )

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


def _parse_json(payload: bytes) -> Any:
    if nests_too_deeply(payload):
        raise InputError(TOO_DEEP)
    return msgspec.json.decode(payload)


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
