import csv
import gzip
import io
import json
import tracemalloc

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from driftset.baskets.files import regular, tables, text
from driftset.baskets.files.export import file_records
from driftset.baskets.files.read import read_file
from driftset.baskets.records.decoder import RecordDecoder
from driftset.errors import InputError, SettingsError
from driftset.settings.input import FileSettings, InputSettings
from tests.baskets.entries import entries

seeded = settings(
    deadline=None,
    max_examples=300,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


LINES = "whole milk,007,NA\nNA\nrye,007\n"


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.rstrip(),
        "\ufeff" + LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace(",", ";"),
        LINES.replace(",", "\t"),
        LINES.replace(",", " | "),
        "sep=;\n" + LINES.replace(",", ";"),
        "# exported today, by hand\n\n" + LINES.replace("\nrye", "\n# part 2\nrye"),
        '"whole milk", "007", "NA"  \n\n  \n,,\nNA,,\nrye,007,\n',
        gzip.compress(LINES.encode(), mtime=0),
        '"whole milk" 007 "NA"\nNA\nrye  007 \n',
        '["whole milk", "007", "NA"]\n\n{"items": ["NA"]}\n["rye", "007"]',
    ],
)
def test_a_basket_a_line_however_it_is_saved(baskets, content):
    assert baskets(content) == [{"whole milk", "007", "NA"}, {"NA"}, {"rye", "007"}]


def test_whitespace_separates_unless_the_file_is_csv(baskets):
    assert baskets("a b  c \n\n#d\te\n", "mixed.dat") == [{"a", "b", "c"}, {"#d", "e"}]
    assert baskets("1,5 a\n", format="words") == [{"1,5", "a"}]
    assert baskets("whole milk\nrye\n", "one.csv") == [{"whole milk"}, {"rye"}]
    for last in ("c 1,5", "whole milk\trye"):
        with pytest.raises(InputError, match=r"line 10: .* --format csv .* --format words"):
            baskets("a b\n" * 9 + last)


def test_an_unclear_delimiter_is_asked_for(baskets):
    with pytest.raises(InputError, match="give --delimiter"):
        baskets("milk 1,5%;rye\n")
    assert baskets("milk 1,5%;rye\n", delimiter=";") == [{"milk 1,5%", "rye"}]


def test_a_delimiter_may_show_late(baskets):
    assert baskets("a\na;b") == [{"a"}, {"a", "b"}]
    assert baskets("a\n" * 300 + "a;b\n")[-1] == {"a", "b"}


def test_lines_of_one_cell_are_not_taken_for_single_items(baskets):
    expected = [{"a", "b"}, {"b", "c"}]
    for content, option in [("a b\nb c\n", {"format": "words"}), ('"a,b"\n"b,c"', {"split": ","})]:
        with pytest.raises(InputError, match="each line is one cell"):
            baskets(content, "data.csv")
        assert baskets(content, "data.csv", **option) == expected
    assert baskets("a b\nb c\n", "data.csv", delimiter=",") == [{"a b"}, {"b c"}]


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Sales report, March\n\n", "a,b\nb\n"),
        ("Sales report,,\n,,\n", "a,b,\nb,,\n"),
        ("Item 1,Item 2,Item 3\n", "a,b\nb\n"),
        ("0,1\n", "a,b\nb,\n"),
        ("Sales in March 2026\n", "1 2\n2\n"),
    ],
)
def test_a_title_is_not_read_as_a_basket(baskets, title, body):
    clean = baskets(body * 2)
    with pytest.raises(InputError, match=r"line 1: .* looks like a title"):
        baskets(title + body * 2)
    assert baskets(title + body * 2, header=True) == clean
    assert baskets(title + body * 2, header=False)[1:] == clean


@pytest.mark.parametrize("lines", [5, 40_000])
@pytest.mark.parametrize("header", ["Sales report\n", '"first\nitem",second\n', "first,second\n"])
def test_joined_files_repeat_the_header_of_their_baskets(baskets, header, lines):
    body = "tea,jam\nrye\n" * lines
    assert baskets((header + body) * 3, header=True) == baskets(body * 3)


def test_a_line_that_is_skipped_as_a_repeated_header_is_named(baskets, caplog):
    body = "tea,jam\nrye\n" * 5
    assert baskets(f"gin,lime\n{body}gin,lime\n{body}", header=True) == baskets(body * 2)
    [warning] = caplog.messages
    assert "Line 12 repeats the header" in warning


@pytest.mark.parametrize("body", ["tea\njam\n" * 9, "tea\ntea,jam\n" + "rye\n" * 9])
def test_a_basket_that_equals_the_header_stays(baskets, body):
    assert baskets("tea\n" + body, "data.csv", header=True) == baskets(body, "data.csv")


@pytest.mark.parametrize(
    ("header", "early", "times", "late"),
    [
        ("0,1,2\n", "5,7\n8,9,10\n4\n", 20, "0,1,2\n"),
        ("tea,jam\n", "oat\nrye,oat\n", 100_000, "tea,jam\ntea\njam,rye\n"),
    ],
)
def test_a_late_basket_that_equals_the_header_stays(baskets, header, early, times, late):
    body = early * times + late
    assert baskets(header + body, header=True) == baskets(body, header=False)


def test_a_header_below_a_skipped_title_is_pointed_out(baskets, caplog):
    baskets("March\ncart,second\n" + "tea,jam\nrye\n" * 20 + "gin\n", header=True)
    assert "Line 2 shares no item with the next ones" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n\nb\nc\nc\nc\n",
        "a\n\nb\n\nc\n\nd\n\ne\n",
        "0 1 2\n3 4\n5\n6\n7\n",
        "007,NA\n" * 20,
        "0,1,2\n3,4\n5\n",
        "0,1,2\n" * 5,
        "1,1.0\n2,2.0\n",
    ],
)
def test_baskets_are_not_taken_for_a_title_or_a_table(baskets, content, caplog):
    assert len(baskets(content)) == len([line for line in content.split("\n") if line])
    assert not caplog.records


def frame_of(rows):
    return pd.DataFrame([dict(enumerate(row)) for row in rows])


RAGGED = {
    "words": [["tea", "rye", "jam"], ["rye"], ["jam", "tea"]],
    "codes": [["7", "1", "30"], ["1"], ["30", "7"]],
}
any_frame = pytest.mark.parametrize(
    "rows", [rows * times for rows in RAGGED.values() for times in (1, 100)]
)


@any_frame
@pytest.mark.parametrize(
    "export",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.to_csv(sep=";", quoting=csv.QUOTE_ALL),
        lambda frame: frame[::-1].rename_axis("id").to_csv(),
        lambda frame: frame.rename(index="order {}".format).to_csv(),
        lambda frame: frame.reset_index(names="Unnamed: 0").to_csv(),
    ],
)
@pytest.mark.parametrize("options", [{}, {"header": True}])
def test_the_index_of_a_pandas_frame_is_not_read_as_items(baskets, rows, export, options):
    with pytest.raises(InputError, match="--ignore"):
        baskets(export(frame_of(rows)), **options)


@any_frame
def test_a_pandas_frame_is_read_by_following_the_advice(baskets, rows):
    frame, clean = frame_of(rows), list(map(set, rows))
    assert baskets(frame.to_csv(index=False, header=False)) == clean
    with pytest.raises(InputError, match=r"line 1: .* give --header"):
        baskets(frame.to_csv(index=False))
    assert baskets(frame.to_csv(index=False), header=True) == clean
    assert baskets(frame.to_csv(), header=True, ignore=["1"]) == clean
    with pytest.raises(InputError, match="--ignore"):
        baskets("Sales\n" + frame.to_csv(), header=True)


def test_row_numbers_are_not_read_as_items(baskets):
    frame = pd.DataFrame([["7", "1"], ["1", "30"]] * 10)
    with pytest.raises(InputError, match="--ignore 1"):
        baskets(frame.to_csv(header=False))
    with pytest.raises(InputError, match="--ignore 1"):
        baskets(frame_of(RAGGED["words"]).add_prefix("V").to_csv(), header=True)
    assert baskets(frame.to_csv(header=False), header=False)[0] == {"0", "7", "1"}


def test_a_number_is_not_split_in_two_by_a_column_with_gaps(baskets):
    frame = frame_of([[7, 1], [1], [30, 7]])
    with pytest.raises(InputError, match=r"\.0 would be two items.*float_format"):
        baskets(frame.to_csv(index=False), header=True)
    mended = frame.to_csv(index=False, header=False, float_format="%.0f")
    assert baskets(mended) == [{"7", "1"}, {"1"}, {"30", "7"}]


def test_the_header_of_a_pandas_series_is_not_read_as_a_basket(baskets):
    content = pd.Series(RAGGED["words"] * 2).to_csv(index=False)
    with pytest.raises(InputError, match="looks like a title"):
        baskets(content, split=",")
    assert baskets(content, split=",", header=True) == list(map(set, RAGGED["words"] * 2))


def test_a_first_line_unlike_all_others_needs_a_decision(baskets):
    content = "Sales report\n" + "a,b\nb\n" * 10
    with pytest.raises(InputError, match=r"'Sales report' .* --header .* --no-header"):
        baskets(content)
    assert len(baskets(content, header=False)) == 21


def test_a_first_line_that_may_be_a_rare_basket_gets_a_warning(baskets, caplog):
    content = "saffron\n" + "a,b\nb\n" * 10
    assert baskets(content) == baskets(content, header=False)
    [warning] = caplog.messages
    assert "--header" in warning


def test_records_that_are_bad_for_another_reason_cast_no_doubt_on_a_path(baskets, caplog):
    rows = '{"order": 1, "sku": "x", "n": 1}\n' * 1_200
    options = {"basket": ["order"], "id": ["order"], "items": "sku", "where": ["n>0"]}
    with pytest.raises(InputError, match="Debezium"):
        baskets(rows, envelope="debezium", **options)
    assert caplog.messages == []


def test_a_path_that_never_gives_an_item_gets_a_warning(baskets, caplog):
    orders = '{"a": 1, "lines": [{"sku": "x", "n": 1}]}\n' * 3
    baskets(orders, fields=["a"], items="lines[?n > `0`].sku")
    assert caplog.messages == []
    baskets(orders, fields=["a,typo"], items="lines[?n > `0`].skew")
    assert [message.split(" gave no value")[0] for message in caplog.messages] == [
        "'lines[?n > `0`].skew'",
        "'typo'",
    ]


def test_other_encodings_are_named_not_guessed(baskets):
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        content = "tea\ncrème\n".encode(encoding)
        with pytest.raises(InputError, match="--encoding"):
            baskets(content)
        assert baskets(content, encoding=encoding) == [{"tea"}, {"crème"}]


TABLE = """\
Order,Product,Price,Sold at,Shop
2,tea,1.5,2026-03-14 09:00,north
1,007,2.5,2026-03-02 10:00,south
2,"rye, dark",3.5,2026-03-14 09:01,north
1,NA,4.5,2026-03-02 10:00,south
"""
BY_ORDER = {"basket": ["Order"], "items": "Product", "time": "Sold at", "stream": "Shop"}


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "Sales report\nMarch, all shops\n\n" + TABLE,
        "Sales report,,,,\n,,,,\n" + TABLE,
        TABLE.replace("Order,Product,Price,Sold at", "ORDER , product,Price,sold_at"),
        TABLE.replace(",", ";").replace("rye;", "rye,").replace(".5", ",5"),
        TABLE.replace("\n", ",\n"),
        TABLE + "\ufeff" + TABLE,
        TABLE.replace("2026-03-14", "14/03/2026").replace("2026-03-02", "02/03/2026"),
        TABLE.replace("2026-03-14", "3/14/2026").replace("2026-03-02", "3/2/2026"),
        TABLE.replace("2026-03-14", "14 Mar 2026").replace("2026-03-02", "2 March 2026"),
        "".join(json.dumps(row) + "\n" for row in csv.DictReader(io.StringIO(TABLE))),
    ],
)
def test_an_item_a_row_however_it_is_saved(read, content):
    assert read(content, **BY_ORDER) == [
        ("south", "2026-03-02T10:00:00Z", {"007", "NA"}),
        ("north", "2026-03-14T09:00:00Z", {"tea", "rye, dark"}),
    ]


def test_without_times_baskets_stand_in_the_order_of_their_first_rows(baskets):
    table = "who,day,what\n9,1,a\n1,11,b\n9,2,c\n11,1,d\n9,1,e\n"
    assert baskets(table, basket=["who,day"], items="what") == [{"a", "e"}, {"b"}, {"c"}, {"d"}]


@pytest.mark.parametrize("name", ["data", "data.dat"])
def test_whitespace_may_separate_a_tables_cells(baskets, name):
    table = 'id  items\n1 a\n1\tb \n2 "c d"\n'
    assert baskets(table, name, basket=["id"]) == [{"a", "b"}, {"c d"}]


def test_rows_of_a_basket_may_lie_far_apart(read, monkeypatch):
    expected = read(TABLE, **BY_ORDER)
    monkeypatch.setattr(text, "BLOCK_BYTES", 8)
    monkeypatch.setattr("driftset.baskets.decoded._AT_ONCE", 1)
    header, *rows = TABLE.splitlines(keepends=True)
    assert read(header + "".join(reversed(rows)), **BY_ORDER) == expected


def test_streams_may_use_the_same_basket_ids(baskets):
    table = "id,items,shop\n1,a,north\n1,b,south\n"
    assert baskets(table, basket=["id"], stream="shop") == [{"a"}, {"b"}]


def test_one_cell_can_hold_the_longest_basket(baskets):
    items = {f"a long item's name {n}" for n in range(10_000)}
    assert baskets(f'id,cart\n1,"{",".join(items)}"\n', items="cart", split=",") == [items]


def test_a_row_can_be_a_basket(baskets):
    table = 'id,cart,level\n1,"a, b",warn\n2,c\n'
    assert baskets(table, items="cart", split=",") == [{"a", "b"}, {"c"}]
    lists = """id,cart\n1,"['a, b', ""kid's""]"\n2,"[7, 8]"\n3,[]\n4,[new] tea\n"""
    expected = [{"a, b", "kid's"}, {"7", "8"}, set(), {"[new] tea"}]
    assert baskets(lists, items="cart", split=",") == expected
    assert baskets(table, fields=["id,level"]) == [{"id=1", "level=warn"}, {"id=2"}]


@pytest.mark.parametrize(
    "table",
    [
        "Member,Date,Item\n18,21-07-2015,fruit\n25,05-01-2015,milk\n",
        "Report\n\nMember;Date;Item\n18;21-07-2015;fruit\n25;05-01-2015;milk\n",
        "Member,Date,Item\n" + "ann,monday,fruit\nbo,monday,milk\n" * 5,
        "Member Date Item\n18 21-07-2015 fruit\n25 05-01-2015 milk\n",
        "Member,Date,Item\n" + "18,21-07-2015,fruit\n" * 20 + "25,05-01-2015,rye, dark\nTotal,21\n",
    ],
)
def test_a_table_is_not_read_as_baskets(baskets, table):
    with pytest.raises(InputError, match=r"'Member', 'Date', 'Item': give --basket"):
        baskets(table)


def test_the_user_can_say_whether_there_is_a_header(baskets):
    content = "first,second\n1,2\n3,4\n"
    assert baskets(content, header=True) == [{"1", "2"}, {"3", "4"}]
    assert baskets(content, header=False)[0] == {"first", "second"}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('["a"]\n\n{"item": 1}\n', {}, "data, line 3: no array 'items'.*found are 'item'"),
        ('["a"]\n["b"\n', {}, "line 2: not JSON"),
        ("".join(f"{n // 2},a\n" for n in range(20)), {}, "--no-header, --basket and --items"),
        ("id,cart\n1,a;b\n", {"split": ";"}, "line 1: .* to --split with --items"),
        ("id,items\n1,a\n1.23457E+11,b\n", {"basket": ["id"]}, "line 3: .* has rounded"),
        ('a,"b\nc"\nd,"e\nf\n', {}, "line 3: a quote is opened and never closed"),
        ('a,"b\n' + "c,d\n" * 1_200_000, {}, "line 1: a quote is opened and never closed"),
        ('a,b\n"c"d,e\n', {}, "line 2: a quote is misplaced"),
        ("a\n" + " ".join(map(str, range(10_001))), {}, "line 2: a basket has 10,001 items"),
        ("a\n" + "b " * 2_100_000, {}, "line 2: longer than the limit"),
        (b"a\nb\n\xff\n", {}, "line 3: not utf-8 text"),
        (gzip.compress(b"a b\n" * 99, mtime=0)[:-9], {}, "damaged or cut short"),
        (b"PK\x03\x04\x14\x00\x06\x00", {}, "damaged or cut short"),
        (TABLE, BY_ORDER | {"items": "sku"}, "no column 'sku'; the columns are 'Order', 'Product'"),
        (TABLE, {"basket": ["Order"]}, "name the column of items with --items"),
        ("Order id\tProduct name\n1\ta\n", {"fields": ["Order"]}, "are 'Order id', 'Product name'"),
        (TABLE, {"fields": ["Product"], "split": ","}, "not for --fields"),
        (TABLE, {"items": "Product"}, "--basket"),
        (TABLE.replace("Price", "Shop"), BY_ORDER, "more than one column is named 'Shop'"),
        (TABLE.replace('"', ""), BY_ORDER, "line 4: 6 cells under 5 column names"),
        (TABLE.replace("1,NA", ",NA"), BY_ORDER, "line 5: no single value at 'Order'"),
        (TABLE + "Total,,12,,\n", {"fields": ["Price"]}, "line 6: .* row of totals"),
        (TABLE, BY_ORDER | {"max_streams": 1}, "line 2: the stream 'north' .* --max-streams"),
        (TABLE.replace("2026-03-14", "2099-03-14"), BY_ORDER | {"timed": True}, "line 2: .*2099"),
        ("at,x\n01/02/2026,a\n", {"fields": ["x"], "time": "at"}, "line 2: .*--time-format day"),
        ("at,x\n13/1/2026,a\n1/13/2026,a\n", {"fields": ["x"], "time": "at"}, "line 3: cannot"),
        ("at,x\n46095.5,a\n", {"fields": ["x"], "time": "at"}, "--time-format spreadsheet"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_an_error_names_its_line_and_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_options_that_a_file_cannot_meet(read, tmp_path):
    with pytest.raises(SettingsError, match="needs --time"):
        read("a\n", timed=True)
    with pytest.raises(SettingsError, match="no Kafka keys"):
        read("a\n", stream="@key")
    with pytest.raises(InputError, match="--each is for JSON"):
        read("a,b\n", each="events")
    with pytest.raises(InputError, match="missing: No such file"):
        next(read_file(tmp_path / "missing", InputSettings(), FileSettings(), timed=False))


@pytest.mark.parametrize("content", ["", "\n \n", "Order,Product,Sold at,Shop\n"])
def test_a_file_without_rows_has_no_baskets(read, content):
    assert read(content, **BY_ORDER) == []


def test_a_delimiter_that_shows_too_late_is_an_error_not_a_misreading(baskets, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 11)
    with pytest.raises(InputError, match=r"line 2: .*--format csv"):
        baskets("whole milk\nrye,tea\n")


def count_and_peak_bytes(path, files, **options):
    list(read_file(path, InputSettings(**options), files, timed=False))  # imports take memory too
    tracemalloc.start()
    pieces = read_file(path, InputSettings(**options), files, timed=False)
    count = sum(len(decoded.baskets) for decoded in pieces)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return count, peak


def test_memory_does_not_follow_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4_096)
    path = tmp_path / "long.csv"
    path.write_text("".join(f"a{n:0100},b\n" for n in range(20_000)))
    count, peak = count_and_peak_bytes(path, FileSettings(header=False))
    assert count == 20_000
    assert peak < path.stat().st_size / 4


def test_an_item_a_row_takes_a_few_bytes_a_row(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4_096)
    monkeypatch.setattr("driftset.baskets.decoded._AT_ONCE", 100)
    path = tmp_path / "long.csv"
    path.write_text("id,items\n" + "".join(f"{n % 2_000},{n % 97}\n" for n in range(50_000)))
    count, peak = count_and_peak_bytes(path, FileSettings(), basket=["id"])
    assert count == 2_000
    assert peak < 60 * 50_000


def test_exported_records_give_the_worker_the_files_baskets(read, tmp_path):
    expected = read(TABLE, **BY_ORDER)
    groups = InputSettings.among(BY_ORDER), FileSettings.among(BY_ORDER)
    [records] = file_records(tmp_path / "data", *groups)
    keys, values = zip(*records, strict=True)
    decoder = RecordDecoder(InputSettings(stream="@key", time="time"), timed=True)
    assert entries([decoder.decode(values, keys)]) == expected


def test_json_lines_are_exported_as_they_are(tmp_path):
    line = b'{"shop": 7, "lines": [{"sku": "a"}]}'
    (tmp_path / "orders").write_bytes(line + b"\n\n")
    records = file_records(tmp_path / "orders", InputSettings(stream="shop"), FileSettings())
    assert list(records) == [[(b"7", line)]]


cells = st.text('ab é,;"\n', min_size=1, max_size=5).map(lambda cell: f"<{cell.replace(' ', '_')}>")


@seeded
@given(
    st.lists(st.tuples(st.sampled_from("123"), cells), max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 40),
)
def test_what_a_csv_writer_wrote_is_read_back_in_blocks_of_any_size(
    baskets, monkeypatch, rows, delimiter, quoting, block_bytes
):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter, quoting=quoting).writerows([("id", "items"), *rows])
    expected = {}
    for key, item in rows:
        expected.setdefault(key, set()).add(item)
    assert baskets(content.getvalue(), basket=["id"]) == list(expected.values())


@seeded
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                [
                    "a",
                    "b",
                    " x",
                    "",
                    " ",
                    '"y,z"',
                    '"y""z"',
                    ' "y"',
                    'y"',
                    '"',
                    '""',
                    '"\n"',
                    "Total",
                ]
            ),
            min_size=2,
            max_size=3,
        ),
        max_size=4,
    ),
    st.sampled_from(["a", "b", "a,b"]),
    st.sampled_from([4, 100]),
)
def test_regular_blocks_are_read_as_any_others(baskets, monkeypatch, rows, fields, block_bytes):
    def outcome():
        try:
            return baskets("a,b\n" + "\n".join(map(",".join, rows)), fields=[fields])
        except InputError as error:
            return str(error)

    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    with monkeypatch.context() as patch:
        patch.setattr(tables, "regular_columns", lambda *_: None)
        expected = outcome()
    with monkeypatch.context() as patch:
        patch.setattr(regular, "MIN_LINES", 1)
        assert outcome() == expected


@given(
    st.lists(st.text("ab é,\t\xa0", max_size=5), max_size=6),
    st.sampled_from([{"format": "words"}, {"delimiter": ","}]),
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)
def test_plain_lines_are_read_as_any_others(baskets, monkeypatch, rows, options):
    content = "a\n" * 200 + "\n".join(rows)
    monkeypatch.setattr(text, "BLOCK_BYTES", 400)
    monkeypatch.setattr(regular, "MIN_LINES", 1)
    cells = (row.split(options.get("delimiter")) for row in rows)
    expected = [{cell.strip().replace("\xa0", " ") for cell in row} - {""} for row in cells]
    assert baskets(content, header=False, **options)[200:] == list(filter(None, expected))


fragments = st.sampled_from(
    [b"a,b\n", b"1,2\n", b'{"a": 1, "b": [2]}\n', b"sep=", b"# ", b"Total", b"\x1f\x8b"]
    + [bytes([byte]) for byte in b'ab1,; \t\r\n"[]{}']
)


@seeded
@given(
    st.lists(fragments | fragments | st.binary(max_size=2), max_size=15).map(b"".join),
    st.sampled_from(
        [
            {},
            {"format": "csv", "header": True},
            {"split": ","},
            {"fields": ["a,b"], "time": "a"},
            {"items": "a", "split": " ", "stream": "b"},
            {"basket": ["a"], "items": "b", "time": "a"},
        ]
    ),
    st.sampled_from([3, 1_000]),
)
def test_any_bytes_give_baskets_or_an_input_error(read, monkeypatch, content, options, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    try:
        found = read(content, **options)
    except InputError:
        return
    assert len(found) <= len(content.splitlines())
    assert all(item and item == item.strip() for *_, items in found for item in items)
