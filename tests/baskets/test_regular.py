"""The compiled way to a batch's items gives what the general way gives."""

import json
import random

import numpy as np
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


def scanned(paths, values):
    return RegularRecords(paths).columns(values, np.array(list(map(len, values))))


def outcome(values, path, monkeypatch, least, **options):
    monkeypatch.setattr(regular, "MIN_RECORDS", least)
    decoded = RecordDecoder(InputSettings(items=path, **options), timed=False).decode(values)
    assert len(set(decoded.baskets.names)) == len(decoded.baskets.names)
    streams = [decoded.streams[code] for code in decoded.stream_codes]
    targets = None if decoded.baskets.targets is None else decoded.baskets.targets.tolist()
    return list(decoded.baskets), decoded.rejected, streams, targets, decoded.left_out.tolist()


@pytest.mark.parametrize("path", SHAPES)
def test_regular_records_take_the_quick_way_to_the_same_baskets(path, monkeypatch):
    random.seed(0)
    values = [record(path) for _ in range(regular.MIN_RECORDS)]
    assert scanned([path or ""], values)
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


@pytest.mark.parametrize(
    "values",
    [
        [b"[1],[2]", b"[3]"],
        [b"[1", b"2]"],
        [b'["a', b'b"]'],
        [b'{"x": [1', b'2], "items": []}'],
        [b""],
    ],
)
def test_records_that_are_json_only_side_by_side(values, monkeypatch):
    assert outcome(values, None, monkeypatch, 1) == outcome(values, None, monkeypatch, 10**9)


def test_each_path_that_all_records_fit_takes_the_quick_way():
    values = [b'{"a": 1, "b": {"c": ["x", "y"], "d": 2}, "e": 3}', b'{"b": {"c": "z"}, "a": "k"}']
    columns = scanned(["a", "b.c", "b.d", "b", "e"], values * regular.MIN_RECORDS)
    found = {path: list(column)[:2] for path, column in columns.items()}
    assert found == {"a": [(1,), ("k",)], "b.c": [("x", "y"), ("z",)]}


def test_many_distinct_values_are_told_apart():
    names = [f"{n:0{n % 20}}" for n in range(70_000)]
    column = scanned([""], [b'["%b"]' % name.encode() for name in names * 2])[""]
    assert (column.names, column.codes.tolist()) == (names, [*range(len(names))] * 2)


@pytest.mark.parametrize(
    "options",
    [
        {"path": "a", "stream": "b", "where": ["c.a!=7"]},
        {"path": None, "fields": ["a,items,c.b"], "target": ["b>0"], "bin": ["c.a=1"]},
        {"path": "c[*].a", "where": ["b=,a"], "target": ["c.a=true"], "mask": ["a"]},
        {"path": None, "target": ["items=a"], "stream": "c.a"},
    ],
)
def test_several_paths_give_the_same_either_way(options, monkeypatch):
    def value(depth):
        if depth and random.random() < 0.7:
            inner = {name: value(depth - 1) for name in "ab" if random.random() < 0.95}
            return random.choice([inner, inner, [inner, inner]])
        scalars = random.choices([*ITEMS, '["a"]', '{"a": 1}', "[x"], k=2)
        return random.choice([scalars[0], scalars[0], scalars, []])

    random.seed(2)
    for _ in range(200):
        records = ({"a": value(0), "b": value(0), "c": value(1), "items": value(0)} for _ in "12")
        values = [json.dumps(record).encode() for record in records]
        quick, general = (
            outcome(values, monkeypatch=monkeypatch, least=n, **options) for n in (1, 10**9)
        )
        assert quick == general
