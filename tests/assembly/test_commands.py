"""The commands assemble a file's rows as the worker does a topic's."""

import json
import subprocess

import pytest
from click.testing import CliRunner

from driftset.cli.evolve import evolve
from driftset.cli.mine import mine
from driftset.errors import DriftsetError
from driftset.testing.worker import DRIFTSET
from tests.assembly.app import change, line
from tests.faults.oracle import counts_in
from tests.oracles import closed_by_intersection

SALES = "order,sku,country\n1,a,fr\n2,b,de\n1,b,fr\n3,a,de\n3,b,de\n"
VIEWS = """
basket = "order"
items = "sku"
min-count = 1
[views.last]
window = 1
[views.country]
stream = "country"
"""
BY_VIEW = {"last/all": ["ab"], "country/fr": ["ab"], "country/de": ["b", "ab"]}


def run(command, path, *flags):
    flags = [str(path), "--json", *map(str, flags)]
    result = CliRunner().invoke(command, flags, catch_exceptions=False)
    return list(map(json.loads, result.stdout.splitlines())), result.stderr


def assert_snapshots(messages, baskets):
    found = {m["stream"]: counts_in([m]) for m in messages if m["type"] == "snapshot"}
    assert found == {stream: closed_by_intersection(some, 1) for stream, some in baskets.items()}


@pytest.fixture
def saved(tmp_path):
    def saved(name, content):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


def test_versions_in_a_file_replace_and_withdraw(saved):
    versions = [(1, "x"), (2, "ab"), (3, "c"), (4, "ac"), (3, ""), (2, "ad"), (1, "y")]
    path = saved("o.jsonl", [{"order": n, "items": [*b], "paid": bool(b)} for n, b in versions])
    messages, notes = run(
        mine, path, "--id=order", "--where=paid=true", "--min-count=1", "--window=3"
    )
    assert_snapshots(messages, {"all": ["ad", "ac"]})
    assert "had left the window: 1." in notes


def test_versions_that_are_left_out_open_no_stream(saved):
    path = saved("o.jsonl", [{"order": n, "store": n, "items": ["a"]} for n in range(3)])
    flags = "--id=order", "--stream=store", "--where=store=2", "--max-streams=1", "--min-count=1"
    assert_snapshots(run(mine, path, *flags)[0], {"2": ["a"]})


def test_change_events_in_a_file_need_the_primary_key(saved):
    events = [change("c", n, line(n // 2, sku))[1] for n, sku in enumerate("abac")]
    path = saved("e.jsonl", [*events, change("u", 3, line(1, "b"))[1], change("d", 0)[1], None])
    flags = "--envelope=debezium", "--basket=order", "--items=sku", "--min-count=1"
    assert_snapshots(run(mine, path, *flags, "--id=id")[0], {"all": ["b", "ab"]})
    with pytest.raises(DriftsetError, match=r"line 5: .* --id"):
        run(mine, path, *flags)


def test_sessions_in_an_unsorted_table(saved):
    rows = ["u,c,10:59", "u,a,10:00", "v,a,10:01", "u,b,10:29", "u,d,11:10"]
    path = saved(
        "v.csv", "user,page,at\n" + "\n".join(r.replace(",1", ",2026-03-01 1") for r in rows)
    )
    flags = "--basket=user", "--items=page", "--session-gap=30m", "--min-count=1"
    assert_snapshots(run(mine, path, *flags, "--time=at")[0], {"all": ["ab", "a", "cd"]})
    with pytest.raises(DriftsetError, match="needs --time"):
        run(mine, path, *flags)


def test_views_in_mine_and_evolve(saved):
    path, config = saved("s.csv", SALES), saved("d.toml", VIEWS)
    assert_snapshots(run(mine, path, "--config", config)[0], BY_VIEW)
    searches = run(evolve, path, "--config", config)[0]
    assert {m["stream"]: m["end"] - m["start"] for m in searches} == {
        stream: len(baskets) for stream, baskets in BY_VIEW.items()
    }


def test_views_in_the_demo(saved):
    flags = [saved("s.csv", SALES), "--config", saved("d.toml", VIEWS), "--json"]
    output = subprocess.run([*DRIFTSET, "demo", *flags], stdout=subprocess.PIPE, check=True).stdout
    assert_snapshots(list(map(json.loads, output.splitlines())), BY_VIEW)


@pytest.mark.parametrize("flags", [[], ["--basket=order"], ["--basket=order", "--id=order"]])
def test_a_fast_clock_in_a_file_spoils_no_window(saved, flags):
    orders = [
        {"order": n, "items": ["a", "b"], "at": 1_700_000_000 + n + 19_800 * (n == 1_500)}
        for n in range(2_000)
    ]
    path, flags = saved("o.jsonl", orders), [*flags, "--items=items", "--time=at", "--window=15m"]
    for command in (mine, evolve):
        messages, notes = run(command, path, *flags)
        assert counts_in(messages[-1:]) == {("a", "b"): 899}
        assert "of those around them: 1." in notes
