"""--where, --target, --bin and --mask, which mean the same for records and for tables."""

import csv
import io
import json
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftset.baskets.files.export import file_records
from driftset.baskets.files.read import read_file
from driftset.baskets.records.decoder import RecordDecoder
from driftset.cli.feed import as_fed
from driftset.errors import InputError, SettingsError
from driftset.settings.input import FileSettings, InputSettings

LOG = [
    {"id": 0, "url": "/health", "status": 200, "ms": 3, "retry": False},
    {"id": 1, "url": "/pay/17", "status": 500.0, "ms": 100, "retry": True},
    {"id": 2, "url": "/pay/18", "status": 503, "ms": 499.5, "retry": False},
    {"id": 3, "url": "/a,b", "status": None, "ms": "-", "retry": None},
    {"id": 4, "url": "/healthz", "status": 404, "ms": 500, "retry": True},
]


def decode(records, keys=None, timestamps=None, **options):
    values = [r if isinstance(r, bytes) else json.dumps(r).encode() for r in records]
    return RecordDecoder(InputSettings(**options), timed=False).decode(values, keys, timestamps)


def marked(pieces):
    """Each basket's items, and whether it meets the target."""
    return [
        (set(items), None if d.baskets.targets is None else bool(d.baskets.targets[at]))
        for d in pieces
        for at, items in enumerate(d.baskets)
    ]


@pytest.fixture(params=["topic", "jsonl", "csv", "fed csv"])
def take(request, tmp_path):
    def take(records, **options):
        groups = InputSettings.among(options), FileSettings.among(options)
        if request.param == "topic" and "basket" not in options:
            return marked([decode(records, **options)])
        writer = csv.DictWriter(table := io.StringIO(), list(records[0]))
        writer.writeheader()
        writer.writerows(records)
        text = table.getvalue() if "csv" in request.param else "\n".join(map(json.dumps, records))
        (path := tmp_path / "data").write_text(text)
        if request.param != "fed csv":
            return marked(read_file(path, *groups, timed=False))
        values = [value for records in file_records(path, *groups) for _, value in records]
        return marked([RecordDecoder(as_fed(groups[0]), timed=False).decode(values)])

    return take


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("status>=500", [1, 2]),
        ("status < 5e2", [0, 4]),
        ("status=500,404", [1, 4]),
        ("status==500", [1]),
        ("status=5*", [1, 2]),
        ("status!=200", [1, 2, 3, 4]),
        ("status=", [3]),
        ("status=*", [0, 1, 2, 4]),
        ("url!=/health*", [1, 2, 3]),
        ("url='/a,b',/health", [0, 3]),
        ("ms>0.4", [0, 1, 2, 4]),
        ("retry=true", [1, 4]),
        ("retry", [1, 4]),
    ],
)
def test_conditions(take, condition, ids):
    assert take(LOG, fields=["id"], where=[condition]) == [({f"id={n}"}, None) for n in ids]
    expected = [({f"id={n}"}, n in ids) for n in range(5)]
    assert take(LOG, fields=["id"], target=[condition]) == expected


def test_where_needs_every_condition_and_target_any(take):
    found = take(LOG, fields=["id"], where=["ms>3", "id!=2"], target=["status=404", "status=200"])
    assert found == [({"id=1"}, False), ({"id=4"}, True)]


@pytest.mark.parametrize(
    "condition",
    [
        "status >= `500`",
        "starts_with(url, '/pay')",
        "ms > `3` && !contains(url, 'health')",
        "length([url][?starts_with(@, '/pay')]) > 0",
    ],
)
def test_records_may_use_jmespath(condition):
    assert decode(LOG, fields=["id"], where=[condition]).rows.tolist() == [1, 2]


@pytest.mark.parametrize(
    "options",
    [
        {"where": ["status>five"]},
        {"where": ["status=>5"]},
        {"target": ["=5"]},
        {"target": [""]},
        {"where": ["a[=5"]},
        {"bin": ["ms"]},
        {"bin": ["ms=500,100"]},
    ],
)
def test_a_malformed_option_is_refused(options):
    with pytest.raises(SettingsError):
        decode([], **options)


def test_a_row_that_is_left_out_is_no_error_but_a_bad_one_stays_bad():
    records = [{"kind": "ping"}, b"{", {"kind": "sale", "items": ["a"]}, {"kind": "sale"}]
    keys, stamps = [None, b"k", b"k", b"k"], np.arange(4)
    decoded = decode(records, keys, stamps, where=["kind=sale"], stream="@key")
    assert (decoded.rows.tolist(), decoded.left_out.tolist()) == ([2], [0])
    assert decoded.baskets.times.tolist() == [2]
    assert [(row, why[:8]) for row, why in decoded.rejected] == [(1, "not JSON"), (3, "no array")]


def test_events_keep_their_places_among_those_left_out():
    decoded = decode([{"e": []}, {"e": LOG}], each="e", fields=["id"], where=["retry"])
    assert (decoded.rows.tolist(), decoded.events.tolist()) == ([1, 1], [1, 4])
    assert decoded.left_out.tolist() == [1, 1, 1]


def test_an_error_names_its_line_among_rows_left_out(read):
    table = "id,items,keep\n,a,n\n1,b,y\n,c,y\n"
    with pytest.raises(InputError, match="line 4"):
        read(table, basket=["id"], where=["keep=y"])
    with pytest.raises(InputError, match="line 4"):
        read(table, fields=["items"], stream="id", where=["keep=y"])


def test_a_number_with_a_comma_is_not_guessed(read):
    with pytest.raises(InputError, match="line 3: the number 1,234"):
        read("a;ms\nx;5\ny;1,234\n", fields=["a"], where=["ms>2"])


def test_a_misspelt_condition_gets_a_warning(baskets, caplog):
    assert baskets(json.dumps(LOG), fields=["id"], where=["stauts=200"]) == []
    assert ["'stauts'" in message for message in caplog.messages] == [True]


def test_what_the_target_reads_gives_no_items(take, baskets):
    assert take(LOG[:2], fields=["id,status"], target=["status>=500"]) == [
        ({"id=0"}, False),
        ({"id=1"}, True),
    ]
    table = "Url,Status\n/a,500\n"
    assert baskets(table, fields=["url,status"], target=["2=500"]) == [{"url=/a"}]


def test_a_target_reads_the_fields_within_its_expression():
    record = {"http": {"status": 500, "verb": "GET"}, "u": "/v2", "ms": 9}
    fields = ["http.status,http.verb,starts_with(u,'/v2'),ms"]
    decoded = decode([record], fields=fields, target=["http.status > `499` && length(u) > `1`"])
    assert marked([decoded]) == [({"http.verb=GET", "ms=9"}, True)]


def test_a_basket_meets_the_target_if_any_of_its_rows_does(take):
    lines = [(1, "tea", 1), (2, "tea", 1), (1, "jam", -1), (2, "bag", 0), (3, "bag", 0)]
    records = [{"order": order, "sku": sku, "n": n} for order, sku, n in lines]
    found = take(records, basket=["order"], items="sku", where=["n!=0"], target=["n<0"])
    assert found == [({"tea", "jam"}, True), ({"tea"}, False)]


def test_an_item_may_be_the_target(take):
    records = [{"id": 1, "items": "tea,refund"}, {"id": 2, "items": "tea,jam"}]
    found = take(records, split=",", target=["items=refund"])
    assert found == [({"tea"}, True), ({"tea", "jam"}, False)]


def test_bins(take):
    found = take(LOG, fields=["ms"], bin=["ms=100,500"])
    assert [items for [items], _ in found] == ["ms<100", *["ms=100..500"] * 2, "ms=-", "ms>=500"]
    assert take(LOG[2:4], fields=["id"], bin=["status=500"]) == [
        ({"id=2", "status>=500"}, None),
        ({"id=3"}, None),
    ]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("/v2.1/orders/17/lines/3", "/v2.1/orders/*/lines/*"),
        ("/u/3F2504E0-4F89-11D3-9A0C-0305E82C3301/cart", "/u/*/cart"),
        ("commit 9fceb02 at 0x7f3a defaced user_42", "commit * at * defaced user_*"),
        ("ORD12345 from 10.0.0.7 took 3.5ms, sha256", "ORD* from * took *ms, sha256"),
    ],
)
def test_masks(take, text, masked):
    records = [{"id": 1, "m": text}]
    assert take(records, fields=["m"], mask=["m"], where=[f"m=='{text}'"]) == [
        ({f"m={masked}"}, None)
    ]
    assert take(records, basket=["id"], items="m", mask=["m"]) == [({masked}, None)]


def test_feed_publishes_the_json_lines_that_meet_where(tmp_path):
    (path := tmp_path / "log").write_text("\n".join(map(json.dumps, LOG)))
    source = InputSettings(stream="status", where=["ms>=499"])
    [records] = file_records(path, source, FileSettings())
    assert [(key, json.loads(value)["id"]) for key, value in records] == [(b"503", 2), (b"404", 4)]


ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
values = st.sampled_from([None, "", "x", {"y": 1}, 0, 2, 2.0, "2", 2.5, -1])


@given(
    st.lists(values | st.lists(values, max_size=3), max_size=8),
    st.sampled_from([*ORDERS, "=", "!="]),
)
def test_conditions_agree_with_a_loop_and_the_books_balance(column, sign):
    def meets(value):
        listed = value if isinstance(value, list) else [value]
        found = [float(v) for v in listed if v == "2" or isinstance(v, int | float)]
        if sign in ORDERS:
            return any(ORDERS[sign](number, 2) for number in found)
        return (2 in found) == (sign == "=")

    decoded = decode([{"items": [], "v": value} for value in column], where=[f"v{sign}2"])
    assert decoded.rows.tolist() == [row for row, value in enumerate(column) if meets(value)]
    assert sorted([*decoded.rows, *decoded.left_out]) == list(range(len(column)))
