import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner
from rich.console import Console

from driftset.cli import driftset
from driftset.cli.live import LiveView
from driftset.cli.output import printer
from driftset.errors import SettingsError
from driftset.results import wire
from driftset.results.messages import Cause
from driftset.results.related import Companion, Related, RelatedTable
from driftset.results.rules import Rules
from driftset.results.selection import Selection
from driftset.settings.output import OutputSettings
from tests.results.samples import closed_itemsets, drift, mining, snapshot

SHOP = snapshot(counts={("bread",): 9, ("milk",): 8, ("bread", "milk"): 7, ("ice", "milk"): 3})


@pytest.fixture
def printed(capsys):
    def run(*results, **options):
        with printer(OutputSettings(**options)) as show:
            for result in results:
                show(result)
        return capsys.readouterr().out

    return run


def test_json_lines_are_the_whole_messages(printed):
    messages = [snapshot(rows=50), drift(), mining()]
    lines = printed(*messages, json=True).splitlines()
    assert [wire.decode(line.encode()) for line in lines] == messages


@pytest.mark.parametrize(
    ("options", "itemsets", "rules"),
    [
        ({"top": 1}, ["bread"], 1),
        ({"min_size": 2}, ["bread milk", "ice milk"], 1),
        ({"min_size": 3}, [], 0),
        ({"top": 1, "leading_to": "bread"}, ["bread"], 0),
        ({"top": 1, "cart": ["bread"], "rank_by": "count"}, ["bread"], 1),
        ({"top": 1, "cart": ["milk"]}, ["bread"], 0),
        ({"containing": ["ice"]}, ["ice milk"], 0),
        ({"containing": ["milk", " bread"]}, ["bread milk"], 1),
        ({"containing": ["milk"], "min_size": 2, "top": 1}, ["bread milk"], 1),
    ],
)
def test_filters_apply_before_the_top_is_taken(printed, options, itemsets, rules):
    shown = json.loads(printed(SHOP, json=True, **options))
    assert [" ".join(row["items"]) for row in shown["itemsets"]] == itemsets
    assert len(shown["rules"]) == rules


def test_a_table_says_how_many_rows_it_leaves_out(printed):
    text = printed(snapshot(rows=1_500))
    assert "1,500 closed itemsets" in text
    assert text.count("item 0") == 20
    assert "and 1,480 more" in text
    assert "more" not in printed(snapshot(rows=30), top=30)
    assert "1 of 4 closed itemsets" in printed(SHOP, containing=["ice"])


def test_a_name_with_a_comma_is_not_taken_for_two(printed):
    assert '"salt, fine", tea' in printed(snapshot(counts={("salt, fine", "tea"): 2}))


def test_tables_survive_a_legacy_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with printer(OutputSettings()) as show:
        show(snapshot(counts={("café", "茶"): 2}))
    assert b"caf\xe9, ?" in sys.stdout.buffer.getvalue()


def test_tables_say_when_a_result_is_not_all(printed):
    assert "--max-itemsets" in printed(replace(SHOP, itemsets=replace(SHOP.itemsets, limited=True)))
    assert "perhaps not all" in printed(mining())


def test_a_drifts_causes_stand_alone_unless_itemsets_are_asked_for(printed):
    cause = Cause(("ice",), 9, 0.5, 1e-9, count_before=1, support_before=0.01)
    explained = replace(mining(rows=8), causes=[cause], rules=Rules())
    assert "mixer" not in printed(explained)
    assert "also found 8 itemsets" in printed(explained)
    assert printed(explained, top=7).count("mixer") == 7
    assert printed(explained, containing=["mixer 3"]).count("mixer") == 1
    with_rules = printed(replace(explained, rules=snapshot().rules))
    assert ("mixer 3" in with_rules, "→" in with_rules) == (False, True)
    assert printed(replace(explained, drift_id=None)).count("mixer") == 5


@pytest.mark.parametrize("form", [{}, {"json": True}, {"csv": True}])
def test_names_reach_a_terminal_as_text(printed, capsys, monkeypatch, form):
    name = "[bold]:tea:\x1b[2J\x9b\x07"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: bool(form))
    text = printed(snapshot(stream=name, counts={(name,): 2}), drift(items=(name,)), **form)
    assert text.count("[bold]:tea:") >= 3
    assert not set(text) & set("\x1b\x9b\x07")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@x", "\t=1", "007", "1-2", 'é,"\n;=1'])
def test_a_spreadsheet_finds_only_text_where_names_are(printed, name):
    text = printed(
        snapshot(stream=name, counts={(name, "z"): 2}), drift(), mining(rows=1), csv=True
    )
    assert text.startswith("\ufefftype,")
    rows = list(csv.DictReader(io.StringIO(text[1:])))
    assert [row["type"] for row in rows] == ["itemset", "rule", "drift", "drift", "mined itemset"]
    assert json.loads(rows[0]["items"]) == [name, "z"]
    assert rows[0]["stream"][0] in "'é"
    assert (rows[0]["count"], rows[1]["consequents"], rows[1]["lift"]) == ("2", '["milk"]', "2.0")


def test_json_and_csv_exclude_each_other():
    with pytest.raises(SettingsError, match="not both"):
        OutputSettings(json=True, csv=True)


@pytest.mark.parametrize("size", [(80, 24), (100, 50), (160, 30), (60, 22)])
def test_the_live_view_fits_the_terminal(size):
    view = LiveView(Selection(), "a note")
    other = snapshot(stream="x", counts={("other",): 1})
    for message in other, snapshot(rows=500), drift(), mining(rows=500), other:
        view.show(message)
    console = Console(width=size[0], height=size[1], file=io.StringIO())
    console.print(view)
    text = console.file.getvalue()
    assert len(text.splitlines()) <= size[1]
    assert all(word in text for word in ("item 000000", "ice, lime", "mixer 0", "a note"))


@pytest.mark.parametrize("size", [(80, 24), (160, 30)])
def test_the_live_view_leads_with_causes_and_still_fits(size):
    causes = [Cause((f"[b]why {n}",), 9, 0.1, 1e-9, target_count=3, rate=1 / 3) for n in range(10)]
    view = LiveView(Selection(), "a note")
    for message in snapshot(rows=500), drift(), mining(rows=500):
        view.show(message if message.type == "drift" else replace(message, causes=causes))
    console = Console(width=size[0], height=size[1], file=io.StringIO())
    console.print(view)
    text = console.file.getvalue()
    assert len(text.splitlines()) <= size[1]
    assert (text.count("[b]why 0"), "item 000000" in text, "mixer" in text) == (2, True, False)


def test_the_live_view_shows_related_items_within_the_terminal():
    view = LiveView(Selection(), "a note")
    rows = [Related("all", f"gin {n}", 9, [Companion("[b]tonic", 0.5)] * 20) for n in range(99)]
    for result in snapshot(rows=500), RelatedTable("all", rows), drift():
        view.show(result)
    console = Console(width=80, height=24, file=io.StringIO())
    console.print(view)
    text = console.file.getvalue()
    assert len(text.splitlines()) <= 24
    assert "gin 0 → [b]tonic 0.50" in text


def test_the_live_view_moves_on_from_an_expired_stream():
    view = LiveView(Selection(), "")
    for message in snapshot(), drift(), snapshot(stream="x", counts={("other",): 1}):
        view.show(message)
    view.forget("all")
    console = Console(file=io.StringIO())
    console.print(view)
    text = console.file.getvalue()
    assert "other" in text
    assert not any(word in text for word in ("streams: 2", "ice, lime"))


def test_watch_changes_starts_afresh_when_an_expired_stream_returns(topics):
    topics.publish(snapshot(1))
    topics.delete(snapshot(1))
    topics.publish(snapshot(1, epoch=2, counts={("other",): 1}))
    arguments = ["watch", *topics.flags, "--once", "--start=earliest", "--changes", "--json"]
    lines = CliRunner().invoke(driftset, arguments, catch_exceptions=False).stdout.splitlines()
    assert [json.loads(line)["type"] for line in lines] == ["snapshot", "snapshot"]


def test_watch_changes_tells_no_longer_frequent_from_no_longer_closed(topics):
    windows = [["a", "ab", "c"], ["a", "ab", "c"], ["ab", "ab"]]
    topics.publish(
        *(replace(snapshot(n), itemsets=closed_itemsets(w)) for n, w in enumerate(windows))
    )

    def watch(*flags):
        arguments = ["watch", *topics.flags, "--once", "--start=earliest", "--changes", *flags]
        return CliRunner().invoke(driftset, arguments, catch_exceptions=False).stdout

    first, changes = map(json.loads, watch("--json").splitlines())
    assert (first["type"], changes["type"], changes["since"]) == ("snapshot", "changes", 1)
    assert [list(row.values()) for row in changes["differences"]] == [
        ["no longer closed", ["a"], 2, 2],
        ["no longer frequent", ["c"], 1, None],
        ["recounted", ["a", "b"], 1, 2],
    ]
    assert "1 no longer closed, 1 no longer frequent, 1 recounted" in watch()
    assert 'no longer frequent,all,1,2,"[""c""]"' in watch("--csv")


@pytest.mark.parametrize("form", ["--json", "--top=5000"])
def test_a_closed_pipe_is_no_traceback(topics, form):
    topics.publish(snapshot())
    command = [sys.executable, "-m", "driftset", "watch", *topics.flags, form]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        watch.stdout.close()
        assert watch.stderr.read() == b""
