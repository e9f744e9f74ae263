import base64
import random
from datetime import UTC, datetime

import pytest

from driftset.baskets.records import RecordDecoder, RegistryUnavailable
from driftset.settings.input import InputSettings
from tests.baskets.orders import WRITERS, avro
from tests.baskets.registry_server import RegistryServer

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)
ORDER = {"store_id": 0, "at": NOON, "lines": [{"sku": "tea"}, {"sku": "rye"}]}

every_kind = pytest.mark.parametrize("kind", WRITERS)


@pytest.fixture
def registry():
    with RegistryServer() as server:
        yield server


def decoder(registry, **options):
    paths = {"items": "lines[*].sku", "stream": "store_id", "time": "at"}
    return RecordDecoder(
        InputSettings(schema_registry=registry.url, **paths | options), timed=False
    )


@every_kind
def test_framed_records_are_read_beside_plain_ones(registry, kind):
    order = WRITERS[kind](registry)(ORDER)
    plain = (
        b'{"store_id": "0", "at": "2026-03-14 12:00", "lines": [{"sku": "tea"}, {"sku": "rye"}]}'
    )
    decoded = decoder(registry).decode([order, plain] * 50)
    assert decoded.rejected == []
    assert list(decoded.baskets) == [("tea", "rye")] * 100
    assert decoded.streams == ["0"]
    assert set(decoded.baskets.times.tolist()) == {NOON.timestamp() * 1_000}
    assert registry.requests <= 3


@every_kind
@pytest.mark.parametrize("failure", ["hang up", 401, 404, 503])
def test_an_outage_rejects_nothing_and_passes(registry, kind, failure):
    order, reading = WRITERS[kind](registry)(ORDER), decoder(registry)
    registry.failure = failure
    with pytest.raises(RegistryUnavailable, match="schema registry is unavailable"):
        reading.decode([order])
    registry.failure = None
    assert len(reading.decode([order]).baskets) == 1
    registry.failure = failure
    assert len(reading.decode([order]).baskets) == 1


@pytest.mark.parametrize("kind", ["Avro", "Protobuf"])
def test_an_outage_while_references_are_fetched_rejects_nothing(registry, kind):
    order, reading = WRITERS[kind](registry)(ORDER), decoder(registry)
    pages = registry.pages
    registry.pages = {path: page for path, page in pages.items() if path.startswith("/schemas")}
    with pytest.raises(RegistryUnavailable):
        reading.decode([order])
    registry.pages = pages
    assert len(reading.decode([order]).baskets) == 1


def test_an_unknown_schema_is_the_records_fault_and_is_asked_for_once(registry):
    decoded = decoder(registry).decode([b"\0\0\0\0\x63abc"] * 10)
    assert [why for _, why in decoded.rejected] == ["the registry has no schema 99"] * 10
    assert registry.requests == 1


@every_kind
def test_damaged_records_are_rejected_one_by_one(registry, kind):
    order, rng = WRITERS[kind](registry)(ORDER), random.Random(0)
    damaged = [order[: rng.randrange(5, len(order))] + rng.randbytes(n % 9) for n in range(300)]
    decoded = decoder(registry).decode([order[:-2], *damaged, order])
    assert "cannot be read with schema" in dict(decoded.rejected)[0]
    assert list(decoded.baskets)[-1] == ("tea", "rye")
    assert len(decoded.baskets) + len(decoded.rejected) == 302


def test_a_wrong_path_names_the_fields_of_the_schema(registry):
    [(_, why)] = decoder(registry, items="skus").decode([WRITERS["Avro"](registry)(ORDER)]).rejected
    assert "'store_id', 'at', 'lines[*].sku'" in why


def test_a_framed_key_names_the_stream(registry):
    key = registry.register("AVRO", '"string"', "keys") + avro("string", "north")
    assert decoder(registry, stream="@key").decode(
        [WRITERS["Avro"](registry)(ORDER)], [key]
    ).streams == ["north"]


def test_the_password_is_sent(registry):
    registry.authorization = "Basic " + base64.b64encode(b"user:secret").decode()
    reading = decoder(registry, schema_registry_auth="user:secret")
    assert len(reading.decode([WRITERS["Avro"](registry)(ORDER)]).baskets) == 1
