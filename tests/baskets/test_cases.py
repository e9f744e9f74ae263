"""Files in the shapes that users have. Each is read rightly, or refused with the option to give."""

import io
import json
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

from driftset.baskets.records.decoder import RecordDecoder
from driftset.errors import InputError
from driftset.settings.base import flag
from driftset.settings.input import InputSettings

CASES = Path(__file__).with_name("cases")
ROWS = [line.split(",") for line in (CASES / "clean.csv").read_text().split()]
R = list(map(set, ROWS))
NUMBERED = [{str(["tea", "jam", "oats", "rice"].index(item) + 1) for item in row} for row in ROWS]
EVENTS = [{"severityText=ERROR", "eventName=pay"}, *[{"severityText=INFO", "eventName=view"}] * 2]

CART = {"items": "cart", "split": ","}
BELOW_HEADER = {"header": True, "ignore": ["1"]}
OTLP = {"each": "resourceLogs[].scopeLogs[].logRecords[]", "fields": ["severityText,eventName"]}
WITH_OPTIONS = {
    "numpy-cell.csv": (CART, R),
    "pg-array-cell.csv": (CART, R),
    "spark-cell.csv": (CART, R),
    "numpy-int-cell.csv": (CART | {"split": " "}, [{"11", "12"}, {"11", "12", "13"}, {"14"}]),
    "joined-string.jsonl": ({"items": "items", "split": ","}, R),
    "json-column.jsonl": ({"items": "after.items"}, R),
    "outbox.jsonl": ({"items": "payload.items"}, R),
    "ga4.jsonl": ({"items": "items[*].item_name"}, R),
    "otlp.jsonl": (OTLP, EVENTS * 2),
    **{f"onehot-{n}.csv": ({"format": "one-hot"}, R) for n in ("01", "float", "index", "yn")},
    "count-column.csv": (BELOW_HEADER, R),
    "r-itemlist.csv": (BELOW_HEADER, R * 2),
    "stray-quote-header.csv": (BELOW_HEADER, R),
    "id-column-text.csv": ({"ignore": ["1"]}, R * 2),
    "id-column-numeric.csv": ({"ignore": ["1"]}, NUMBERED * 2),
    "rows-no-header.csv": ({"header": False, "basket": ["1"], "items": "3"}, NUMBERED * 3),
    "first-row-only.csv": ({"basket": ["Name"], "items": "Lineitem name", "time": "Paid at"}, R),
    "date-and-time.csv": ({"basket": ["Transaction"], "items": "Item", "time": "Date,Time"}, R),
    "few-commas.txt": (
        {"format": "csv"},
        [{"whole milk"}] * 17 + [{"whole milk", "brown bread"}] * 3,
    ),
    "zero-padding.csv": ({"exclude": ["0"]}, R),
    "nan-padding.csv": ({"exclude": ["nan"]}, R),
    "one-word-header.csv": ({"header": True}, [*R, *R, {"salt"}]),
}
AS_THEY_ARE = {
    "clean.csv": R,
    "python-lists.txt": R,
    "twice.jsonl": R,
    "array-indented.json": R,
    "fence.csv": R,
    "nan-unused-field.jsonl": [{"tea", "jam"}, {"tea"}],
    "nbsp.csv": [{"green tea", "jam"}, {"green tea", "jam"}, {"green tea"}],
    "nfd.csv": [{"caf\xe9", "jam"}] * 2,
}
FOREIGN = {"dense.arff": "ARFF"} | {
    f"{n}.spmf.txt": "SPMF" for n in ("names", "sequence", "utility")
}


@pytest.fixture
def case(baskets):
    return lambda name, **options: baskets((CASES / name).read_bytes(), name, **options)


def test_every_file_is_tested():
    assert {path.name for path in CASES.iterdir()} == {*WITH_OPTIONS, *AS_THEY_ARE, *FOREIGN}


@pytest.mark.parametrize("name", WITH_OPTIONS)
def test_with_its_options_a_file_is_read_and_without_them_they_are_named(case, name):
    options, expected = WITH_OPTIONS[name]
    assert case(name, **options) == expected
    with pytest.raises(InputError) as refusal:
        case(name)
    for option, value in options.items():
        assert flag(f"no_{option}" if value is False else option) in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "given", "lacking"),
    [
        ("numpy-cell.csv", {"items": "cart"}, "--split"),
        ("joined-string.jsonl", {"items": "items"}, "--split"),
        ("otlp.jsonl", {"fields": OTLP["fields"]}, "--each"),
        ("count-column.csv", {"header": True}, "--ignore 1"),
        ("count-column.csv", {"ignore": ["1"]}, "--header"),
        ("r-itemlist.csv", {"header": True}, "--ignore 1"),
        ("r-itemlist.csv", {"ignore": ["1"]}, "--header"),
        ("stray-quote-header.csv", {"header": True}, "--ignore 1"),
        ("stray-quote-header.csv", {"ignore": ["1"]}, "--header"),
        ("onehot-yn.csv", {"header": True}, "--format one-hot"),
        ("onehot-index.csv", BELOW_HEADER, "--format one-hot"),
        ("rows-no-header.csv", {"basket": ["1"], "items": "3"}, "--no-header"),
    ],
)
def test_half_of_the_options_are_not_enough(case, name, given, lacking):
    with pytest.raises(InputError, match=lacking):
        case(name, **given)


@pytest.mark.parametrize("name", AS_THEY_ARE)
def test_files_that_need_no_option(case, name):
    assert case(name) == AS_THEY_ARE[name]


@pytest.mark.parametrize("name", FOREIGN)
def test_another_programs_format_is_named(case, name):
    with pytest.raises(InputError, match=FOREIGN[name]):
        case(name)


@pytest.mark.parametrize("name", [n for n in (*WITH_OPTIONS, *AS_THEY_ARE) if n.endswith("jsonl")])
def test_a_topic_gives_what_the_file_gives(name):
    options, expected = WITH_OPTIONS.get(name) or ({}, AS_THEY_ARE[name])
    decoder = RecordDecoder(InputSettings(**options), timed=False)
    decoded = decoder.decode((CASES / name).read_bytes().splitlines())
    assert (list(map(set, decoded.baskets)), decoded.rejected) == (expected, [])


def test_an_orders_fields_may_be_on_its_first_row_only(read):
    options = WITH_OPTIONS["first-row-only.csv"][0] | {"stream": "Location"}
    content = (CASES / "first-row-only.csv").read_text()
    assert read(content, **options)[1] == ("north", "2026-03-02T09:00:00Z", R[1])
    with pytest.raises(InputError, match=r"line 14: no row .* --time"):
        read(content + "#9,,north,tea\n", **options)
    with pytest.raises(InputError, match=r"line 14: .*--stream"):
        read(content + "#9,2026-03-09,,tea\n", **options)


def test_a_date_and_a_time_may_stand_apart(read):
    found = read((CASES / "date-and-time.csv").read_text(), **WITH_OPTIONS["date-and-time.csv"][0])
    assert [time for _, time, _ in found[:2]] == ["2026-03-02T10:05:00Z", "2026-03-02T11:05:00Z"]


def test_flags_with_a_decimal_point_are_excluded_as_zeros(case):
    found = case("onehot-float.csv", fields=["tea,jam,oats,rice"], exclude=["*=0"])
    assert found == [{f"{item}=1.0" for item in basket} for basket in R]


def test_one_hot_beside_other_columns(read):
    table = "id,shop,note,tea,jam\n7,n,a,1,\n8,s,b,x,TRUE\n9,n,c,0,no\n"
    found = read(table, format="one-hot", stream="shop", ignore=["note"])
    assert found == [("n", None, {"tea"}), ("s", None, {"tea", "jam"}), ("n", None, set())]
    with pytest.raises(InputError, match=r"line 2: 'a' under 'note' .* --ignore"):
        read(table, format="one-hot", stream="shop")


def saved(write, **options):
    write(file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


CLEAN = (CASES / "clean.csv").read_text()
PADDED = pd.DataFrame([dict(enumerate(row)) for row in ROWS])
CONTAINERS = {
    "zip": lambda: zipped({"in/": "", "in/clean.csv": CLEAN, "__MACOSX/._clean.csv": "x"}),
    "xlsx": lambda: saved(PADDED.to_excel, header=False, index=False),
    "padded.parquet": lambda: saved(PADDED.set_axis(list("abcdef")).to_parquet),
    "lists.parquet": lambda: saved(pd.DataFrame({"cart": ROWS}).to_parquet),
    "one-line.json": lambda: json.dumps(ROWS),
    "indented.json": lambda: "\n".join(json.dumps({"items": row}, indent=2) for row in ROWS),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_container_gives_the_baskets_in_it(baskets, kind):
    content = CONTAINERS[kind]()
    assert baskets(content, f"clean.{kind}") == baskets(content, "nameless") == R
    with pytest.raises(InputError, match=r"cut short|JSON"):
        baskets(content[:-20])


@pytest.mark.parametrize("write", [pd.DataFrame.to_excel, pd.DataFrame.to_parquet])
def test_typed_cells_give_the_items_and_times_of_the_text(read, write):
    at = datetime(2026, 3, 2, 10, 5)
    frame = pd.DataFrame({"order": [1, 1, 2, 2], "sku": [7.0, 85123, 2.5, None], "at": at})
    found = read(saved(lambda file: write(frame, file)), basket=["order"], items="sku", time="at")
    assert found == [("all", "2026-03-02T10:05:00Z", items) for items in ({"7", "85123"}, {"2.5"})]


def test_paths_reach_into_parquets_lists_and_structs(baskets):
    frame = pd.DataFrame({"id": range(6), "lines": [[{"sku": n} for n in row] for row in ROWS]})
    assert baskets(saved(frame.to_parquet), items="lines[*].sku") == R


def test_parquet_columns_of_other_kinds(baskets):
    frame = pd.DataFrame(
        {"cart": pd.Categorical(["a,b", None, "b,c"]), "blob": b"\xff", "n": [[1]] * 3}
    )
    assert baskets(saved(frame.to_parquet), **CART) == [{"a", "b"}, set(), {"b", "c"}]
    with pytest.raises(InputError, match="--split"):
        baskets(saved(frame[["cart"]].to_parquet))


def test_no_sheet_or_member_is_passed_over_in_silence(baskets):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        for name in ("March", "April"):
            PADDED.to_excel(book, sheet_name=name)
        pd.DataFrame({"id": [1], "cart": ["tea,jam"]}).to_excel(book, sheet_name="Carts")
    assert baskets(file.getvalue(), **CART) == R[:1]
    with pytest.raises(InputError, match="sheets 'March', 'April'"):
        baskets(file.getvalue())
    with pytest.raises(InputError, match="files 'a', 'b'"):
        baskets(zipped({"a": CLEAN, "b": CLEAN}))


def test_parquet_without_its_extra_names_it(baskets, monkeypatch):
    content = CONTAINERS["lists.parquet"]()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"driftset\[arrow\]"):
        baskets(content)


def test_an_error_in_a_json_array_counts_records(baskets):
    with pytest.raises(InputError, match="record 2: no array 'items'"):
        baskets(json.dumps([{"items": []}, {"id": 1}], indent=2))


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("['a, b', \"kid's\", None]", {"a, b", "kid's"}),
        ("[np.str_('a'), np.int64(7)]", {"a", "7"}),
        ("['whole milk' 'jam'\n 'tea']", {"whole milk", "jam", "tea"}),
        ('{"whole milk",kid\'s,NULL}', {"whole milk", "kid's"}),
        ('c("a", "b")', {"a", "b"}),
        ("[whole milk]", {"whole milk"}),
        ("[ 1 12]", {"1", "12"}),
        ('["caf\\u00e9", 7.0]', {"café", "7"}),
        ("[new] tea,jam [old]", {"[new] tea", "jam [old]"}),
        ("{}", set()),
    ],
)
def test_a_list_in_a_cell_however_it_is_printed(baskets, cell, items):
    assert baskets(pd.DataFrame({"cart": [cell]}).to_csv(), **CART) == [items]


def test_lines_that_are_almost_lists_give_no_scraps_as_items(baskets):
    lists = (CASES / "python-lists.txt").read_text()
    assert baskets("cart\n" + lists, header=True) == R
    for content in ("cart\n" + lists, lists[:-3], "{'items': ['a']}", "{items: [1]}"):
        with pytest.raises(InputError, match=r"not a list|not JSON"):
            baskets(content)


def test_a_list_that_numpy_has_shortened_is_refused(baskets):
    with pytest.raises(InputError, match=r"short .*'\.\.\.'"):
        baskets("id,cart\n1,[1 2 ... 8 9]\n", **CART)
