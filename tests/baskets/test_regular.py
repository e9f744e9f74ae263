"""The compiled way to a batch's items gives what the general way gives."""

import json
import random

import pytest

from driftset.baskets.records import regular
from driftset.baskets.records.decoder import RecordDecoder
from driftset.baskets.records.regular import RegularRecords
from driftset.settings.input import InputSettings

ITEMS = ["a", " a", "é", "e\u0301", 'q"],', "\\", "", None, True, 1, 1.0, -2.5e-7, 10**25, "7", 7]
NOISE = [{"k": [1, {"sku": "no"}]}, "sku", ["items", []], 12, None, '"}]']
SHAPES = {
    None: lambda items, field: random.choice([items, field("items", items)]),
    "a.b": lambda items, field: field("a", field("b", items)),
    "lines[*].sku": lambda items, field: field("lines", [field("sku", item) for item in items]),
    "p[].l[].s.id": lambda items, field: field(
        "p", [field("l", [field("s", field("id", item)) for item in items])] * 2
    ),
}
DAMAGE = [b"", b"null", b"[]", b"{}", b"\xff", b"\n", b"\\", b"\\ud800", b"e999", b",", b'"', b"\0"]
DAMAGE += [b'"sku": 5, ', b'"\\u0073ku": 5, ', b'"items": [5], ', b"0", b"NaN", b"\\x"]


def field(name, value):
    entries = [(name, value), *zip(("x", name + "s"), random.sample(NOISE, 2), strict=True)]
    return dict(random.sample(entries, 3))


def record(path):
    value = SHAPES[path](random.choices(ITEMS, k=random.randrange(4)), field)
    return json.dumps(
        value, ensure_ascii=random.random() < 0.5, indent=random.choice([None, 1])
    ).encode()


def outcome(values, path, monkeypatch, least):
    monkeypatch.setattr(regular, "MIN_RECORDS", least)
    decoded = RecordDecoder(InputSettings(items=path), timed=False).decode(values)
    assert len(set(decoded.baskets.names)) == len(decoded.baskets.names)
    return list(decoded.baskets), decoded.rejected


@pytest.mark.parametrize("path", SHAPES)
def test_regular_records_take_the_quick_way_to_the_same_baskets(path, monkeypatch):
    random.seed(0)
    values = [record(path) for _ in range(regular.MIN_RECORDS)]
    assert RegularRecords.at(path or "", []).parse(values)
    assert outcome(values, path, monkeypatch, 1) == outcome(values, path, monkeypatch, 10**9)


@pytest.mark.parametrize("path", SHAPES)
def test_a_damaged_record_gives_the_same_either_way(path, monkeypatch):
    random.seed(1)
    for _ in range(250):
        value = record(path)
        at = random.randrange(len(value))
        value = value[:at] + random.choice(DAMAGE) + value[at + random.randrange(3) :]
        values = [record(path), value, record(path)]
        assert outcome(values, path, monkeypatch, 1) == outcome(values, path, monkeypatch, 10**9)


@pytest.mark.parametrize(
    "value",
    [b'{"items": [1], "items": [2]}', b'{"items": [1], "\\u0069tems": [2]}', b'["a", "\\u0061"]'],
)
def test_keys_and_items_that_are_spelled_twice(value, monkeypatch):
    assert outcome([value], None, monkeypatch, 1) == outcome([value], None, monkeypatch, 10**9)
