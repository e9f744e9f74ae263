import json
import logging
import time

import jmespath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftset.baskets.limits import MAX_NESTING, MAX_RECORD_BYTES
from driftset.baskets.records.decoder import RecordDecoder
from driftset.baskets.records.filters import Filter
from driftset.baskets.records.paths import Path
from driftset.errors import SettingsError
from driftset.settings.input import InputSettings

seeded = settings(max_examples=200)


def decode(records, keys=None, timestamps=None, timed=False, **options):
    values = [r if isinstance(r, bytes) else json.dumps(r).encode() for r in records]
    stamps = None if timestamps is None else np.array(timestamps, np.int64)
    return RecordDecoder(InputSettings(**options), timed=timed).decode(values, keys, stamps)


def sets(decoded):
    return [set(basket) for basket in decoded.baskets]


def reason(record, **options):
    decoded = decode([record], **options)
    assert len(decoded.baskets) == 0
    [(_, why)] = decoded.rejected
    return why


def test_items_are_a_field_or_a_bare_array():
    decoded = decode([{"items": ["a", " b "], "id": 1}, ["c"], {"items": []}, b'\xef\xbb\xbf["d"]'])
    assert sets(decoded) == [{"a", "b"}, {"c"}, set(), {"d"}]


def test_numbers_and_text_that_read_alike_are_one_item():
    assert sets(decode([[7, "a"], ["7", "a"], [7.0, "a"]])) == [{"7", "a"}] * 3


@pytest.mark.parametrize("order", [1, -1])
def test_booleans_and_numbers_stay_apart(order):
    records = [[1, 0], [True, False], [1.0, True]][::order]
    assert sets(decode(records)) == [{"1", "0"}, {"true", "false"}, {"1", "true"}][::order]


def test_long_numbers_keep_every_digit():
    assert sets(decode([[10**25 + 1]])) == [{"10000000000000000000000001"}]


def test_null_and_empty_text_are_no_items():
    assert sets(decode([["a", None], ["a", ""], [None, " "]])) == [{"a"}, {"a"}, set()]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (b'["a", NaN]', "finite"),
        (b'["a" "b"]', "not JSON: expecting ',' delimiter, near '[\"a\" \"b\"]'"),
        (b"", "not JSON"),
        (b'["\xff"]', "not JSON"),
        (b'["\\ud800"]', "lone surrogate"),
        (b"[1e999]", "finite"),
        (b"\0\0\0\0\7abc", "--schema-registry"),
        (b"12", "the single value 12"),
        ({"products": ["a"], "id": 1}, "the fields found are 'products', 'id'"),
        ({"items": "a,b"}, "'items' is \"a,b\""),
        ({"items": None}, "'items' is null"),
        ({"items": [{"sku": "a"}]}, "an object with the fields 'sku'"),
        ([["a"]], "not an array"),
        (["x" * 1_001], "longer than 1,000 characters"),
        (list(range(10_001)), "10,001 items; the limit is 10,000"),
        ([f"{n:\x01<900}" for n in range(100)], "the limit is 500,000"),
        (b'["a"]' + b" " * MAX_RECORD_BYTES, "the limit is 4,000,000"),
        (b"[" * 100_000, "nested more than 500"),
        (b"[" * 999, "JSON|nested"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_record_gets_its_reason_and_its_neighbours_go_on(record, expected):
    decoded = decode([["a"], record, ["b"]])
    assert sets(decoded) == [{"a"}, {"b"}]
    assert decoded.rows.tolist() == [0, 2]
    [(row, why)] = decoded.rejected
    assert row == 1
    assert any(words in why for words in expected.split("|"))


@pytest.mark.parametrize("odd", [b'"\\ud83d"', b'"\\udc00 x"', b"NaN", b"-Infinity"])
def test_a_field_that_nothing_reads_does_no_harm(odd):
    assert sets(decode([b'{"note": %s, "items": ["a"]}' % odd])) == [{"a"}]


def test_input_at_each_limit_is_taken():
    def nested(depth):
        return b'{"items": ["a"], "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    brackets_in_text = {"items": ["a"], "note": "[" * 5_000}
    records = [list(range(10_000)), ["x" * 1_000], nested(MAX_NESTING), brackets_in_text]
    assert decode(records).rejected == []
    assert "nested" in reason(nested(MAX_NESTING + 1))


def test_repeats_do_not_count_towards_the_limit_or_travel_on():
    assert list(decode([["a", "b"] * 50_000]).baskets) == [("a", "b")]


def test_halves_of_a_record_do_not_join():
    assert len(decode([b'["a"', b'"b"]', b'["a"],["b"]', b'["a"]\n["b"]']).rejected) == 4


ORDER = {"shop": {"id": 7}, "lines": [{"sku": "a", "qty": 2}, {"sku": "b", "qty": 0}, {"qty": 1}]}


@pytest.mark.parametrize(
    ("path", "items"),
    [("lines[*].sku", {"a", "b"}), ("lines[?qty > `0`].sku", {"a"}), ("shop.id", {"7"})],
)
def test_items_by_path(path, items):
    assert sets(decode([ORDER], items=path)) == [items]


def test_a_path_that_leads_nowhere_names_the_paths_there_are():
    assert "'shop.id', 'lines[*].sku', 'lines[*].qty'" in reason(ORDER, items="lines[*].code")
    assert sets(decode([{"lines": []}, {"lines": [{"sku": None}]}], items="lines[*].sku")) == [
        set(),
        set(),
    ]


@pytest.mark.parametrize("path", ["lines[", "nope(a)", "length(a, b)", "a..b["])
def test_a_malformed_path_is_a_settings_error(path):
    with pytest.raises(SettingsError, match="is not a JMESPath"):
        decode([], items=path)


def test_fields_become_named_items():
    records = [
        {"level": "error", "http": {"status": 500}, "user-agent": "curl", "tags": ["x", "y"]},
        {"level": None, "http.status": 404.0},
        {"other": 1},
    ]
    decoded = decode(records, fields=["level, http.status", "user-agent,tags"])
    assert sets(decoded) == [
        {"level=error", "http.status=500", "user-agent=curl", "tags=x", "tags=y"},
        {"http.status=404"},
    ]
    assert "the fields found are 'other'" in decoded.rejected[0][1]


def test_a_comma_inside_a_path_does_not_end_it():
    expected = ("starts_with(u,'/v2')", "kid's", "men's", "u=='a,b'", "size (cm")
    assert InputSettings(fields=[",".join(expected)]).fields == expected
    assert sets(decode([{"u": "/v2/a"}], fields=expected[:1])) == [{"starts_with(u,'/v2')=true"}]


def test_records_of_one_item_get_one_warning(caplog):
    for baskets, warnings in ([["a"]] * 50 + [["a", "b"]], 0), ([["a"]] * 50, 1):
        decoder = RecordDecoder(InputSettings(), timed=False)
        for _ in range(3):
            decoder.decode([json.dumps(basket).encode() for basket in baskets])
        assert ["--basket" in message for message in caplog.messages] == [True] * warnings


def test_each_event_is_a_record_and_a_bad_one_costs_no_other():
    records = [
        {"logs": [{"a": 1}, {"b": 2}, {"a": 3}, {"c": 4}]},
        {"logs": []},
        b"{",
        {"other": 1},
        {"logs": json.dumps([{"a": 5}])},
    ]
    keys = [b"n", b"n", b"n", b"n", b"s"]
    decoded = decode(records, keys, [7, 0, 0, 0, 9], each="logs", fields=["a"], stream="@key")
    assert sets(decoded) == [{"a=1"}, {"a=3"}, {"a=5"}]
    assert (decoded.rows.tolist(), decoded.events.tolist()) == ([0, 0, 4], [0, 2, 0])
    assert decoded.baskets.times.tolist() == [7, 7, 9]
    assert [decoded.streams[code] for code in decoded.stream_codes] == ["n", "n", "s"]
    reasons = dict(decoded.rejected)
    assert list(reasons) == [0, 2, 3]
    assert reasons[0].startswith("event 2 of 4")
    assert reasons[0].endswith("the fields found are 'b'")
    assert reasons[2].startswith("not JSON")
    assert reasons[3] == "no events at 'logs'; the fields found are 'other'"


def test_items_fields_and_exclusions_combine():
    record = {"items": ["bag-s", "tea", "Bag"], "day": "mon", "till": 3}
    decoded = decode([record], items="items", fields=["day,till"], exclude=["bag*", "till=?"])
    assert sets(decoded) == [{"tea", "Bag", "day=mon"}]


def test_a_field_of_distinct_values_is_named_once(caplog):
    decoder = RecordDecoder(InputSettings(fields=["level,trace"]), timed=False)
    with caplog.at_level(logging.WARNING):
        for start in range(0, 3_000, 300):
            decoder.decode([b'{"level": "x", "trace": %d}' % n for n in range(start, start + 300)])
    [warning] = caplog.messages
    assert "'trace'" in warning


def test_streams_come_from_a_field():
    shops = ["n", 7, " n", None, "s" * 201, ["x", "y"]]
    decoded = decode([{"items": [n], "shop": shop} for n, shop in enumerate(shops)], stream="shop")
    found = {stream: list(baskets) for stream, baskets in decoded.by_stream()}
    assert found == {"n": [("0",), ("2",)], "7": [("1",)]}
    assert sorted(decoded.streams) == ["7", "n"]
    assert [row for row, _ in decoded.rejected] == [3, 4, 5]


def test_streams_come_from_the_key():
    assert RecordDecoder(InputSettings(stream="@key"), timed=False).needs_keys
    decoded = decode([["a"]] * 3, keys=[b"north", None, b"\xff"], stream="@key")
    assert decoded.streams == ["north"]
    assert "key is missing" in decoded.rejected[0][1]
    assert "key is not text" in decoded.rejected[1][1]


def test_the_time_is_the_kafka_timestamp_unless_a_field_is_named():
    record = {"items": [], "at": "1970-01-01T00:00:09Z"}
    assert decode([record], timestamps=[5]).baskets.times.tolist() == [5]
    assert decode([record], timestamps=[5], time="at").baskets.times.tolist() == [9_000]
    assert "--time" in reason(record, timestamps=[-1], timed=True)
    assert decode([record], timestamps=[-1]).rejected == []


def test_a_far_future_time_is_bad_input_only_in_a_time_window():
    soon = time.time() + 3_600
    records = [{"items": ["a"], "at": at} for at in ("2099-01-01T00:00:00Z", soon)]
    decoded = decode(records, time="at", timed=True)
    assert decoded.rows.tolist() == [1]
    assert "2099-01-01T00:00:00Z" in decoded.rejected[0][1]
    assert decode(records, time="at").rejected == []
    assert "--max-future" in reason(records[1], time="at", timed=True, max_future="5m")
    assert "--max-future" in reason(["a"], timestamps=[4_070_908_800_000], timed=True)


def test_jmespaths_syntax_tree_is_as_the_quick_paths_expect():
    """Neither the tree nor the interpreter that `filters` calls is a public interface."""

    def shape(node):
        return [node["type"], *map(shape, node["children"])]

    tree = jmespath.compile("a.b[?c].d[]").parsed
    field, rest = ["field"], ["identity"]
    filtered = ["filter_projection", ["subexpression", field, field], field, field]
    assert shape(tree) == ["projection", ["flatten", filtered], rest]
    assert Path("a.b[?c].d[]").routes()[:2] == [("a", "b", "d"), ("a", "b", "c")]
    assert Filter(jmespath.compile("c > `1`").parsed).holds([[1, 2]]) == [False, True]


scalars = st.sampled_from([None, True, False, 0, 1, 1.0, 2.5, "", "a", " a", "2026-01-01"])
documents = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=8,
)


def spelled(value):
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else json.dumps(value).removesuffix(".0")


@seeded
@given(
    st.lists(documents, max_size=8),
    st.sampled_from(["a", "a.b", "a[*]", "a[*].b", "a[].b", "a[].b[]", "[*].a", "a[*].b.a", "@"]),
)
def test_quick_paths_agree_with_the_jmespath_interpreter(records, path):
    decoded = decode(records, items=path)
    taken = dict(zip(decoded.rows.tolist(), sets(decoded), strict=True))
    for row, record in enumerate(records):
        found = jmespath.search(path, record)
        values = found if isinstance(found, list) else [found]
        if found is None or any(isinstance(value, list | dict) for value in values):
            assert row not in taken
        elif values:
            assert taken[row] == set(map(spelled, values)) - {""}
        else:
            assert not taken.get(row)


elements = st.fixed_dictionaries({}, optional={"a": scalars | documents, "b": scalars})
arrays = st.lists(elements | elements | documents, max_size=4)
operands = st.sampled_from(
    ["a", "b", "a.b", "@", "a[0]", "length(a)", "`0`", "`1`", "`true`", "`null`", "'a'", "''"]
)
conditions = st.recursive(
    operands | st.builds("{} {} {}".format, operands, st.sampled_from(["==", "!=", ">"]), operands),
    lambda inner: (
        st.builds("({}) {} ({})".format, inner, st.sampled_from(["&&", "||"]), inner)
        | st.builds("!({})".format, inner)
        | st.builds("contains({}, {})".format, operands, inner)
    ),
    max_leaves=3,
)


@settings(max_examples=500)
@given(
    st.lists(st.fixed_dictionaries({"a": arrays}) | arrays | documents, max_size=6),
    st.sampled_from(
        ["a[?%].b", "a[?%].a.b", "a[?%]", "[?%].b", "a[].a[?%][].b", "a[?%].a[]", "(a[*].b)[?%]"]
    ),
    conditions,
)
def test_filters_agree_with_the_jmespath_interpreter(records, shape, condition):
    path = shape.replace("%", condition)
    decoded = decode(records, items=path)
    taken = dict(zip(decoded.rows.tolist(), sets(decoded), strict=True))
    for row, record in enumerate(records):
        try:
            found = jmespath.search(path, record)
        except (TypeError, ValueError):
            found = None
        if found is None or any(isinstance(value, list | dict) for value in found):
            assert row not in taken
        else:
            assert taken[row] == set(map(spelled, found)) - {""}


def test_a_filter_tells_true_from_1_and_fails_only_the_record_that_it_cannot_judge():
    records = [{"lines": [{"sku": "a", "n": n}]} for n in (1, True, "1", 1.0, None)]
    assert sets(decode(records, items="lines[?n == `1`].sku")) == [
        {"a"},
        set(),
        set(),
        {"a"},
        set(),
    ]
    assert decode(records, items="lines[?n > `0`].sku").rows.tolist() == [0, 1, 3, 4]
    assert "between instances of 'str' and 'int'" in reason(records[2], items="lines[?n > `0`].sku")


@seeded
@given(
    st.lists(documents | st.binary(max_size=20), max_size=8),
    st.sampled_from(
        [
            {},
            {"items": "a[*].b"},
            {"items": "sort(a)"},
            {"items": "a", "stream": "b"},
            {"items": "a", "split": ",", "where": ["b!=a"], "target": ["a=a"]},
            {"fields": ["a"], "bin": ["b=1"], "mask": ["a"], "where": ["a || b"]},
            {"each": "a", "fields": ["a,b"], "where": ["b<1"], "target": ["b"]},
            {"fields": ["a,b.a"], "time": "b", "timed": True},
        ]
    ),
)
def test_any_record_gives_the_same_in_a_batch_as_alone(records, options):
    def outcomes(decoded, count):
        found = [[] for _ in range(count)]
        times, targets = decoded.baskets.times, decoded.baskets.targets
        for at, (row, basket) in enumerate(zip(decoded.rows, sets(decoded), strict=True)):
            stream = decoded.streams[decoded.stream_codes[at]]
            found[row].append((basket, stream, *(c is None or c[at] for c in (times, targets))))
        for row, why in [*decoded.rejected, *((row, "left out") for row in decoded.left_out)]:
            found[row].append(why)
        assert "each" in options or set(map(len, found)) <= {1}
        return found

    alone = [outcomes(decode([record], **options), 1)[0] for record in records]
    assert outcomes(decode(records, **options), len(records)) == alone
