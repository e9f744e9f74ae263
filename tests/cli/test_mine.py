import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner

from driftset.cli.mine import mine


@pytest.fixture
def run(tmp_path):
    def run(text, *flags):
        (path := tmp_path / "baskets").write_text(text)
        result = CliRunner().invoke(mine, [str(path), "--json", *flags], catch_exceptions=False)
        return list(map(json.loads, result.stdout.splitlines())), result.stderr

    return run


def counts(snapshot):
    return {"".join(itemset["items"]): itemset["count"] for itemset in snapshot["itemsets"]}


def test_the_papers_example(run):
    [snapshot], notes = run("c d\na b\na b c\na b c\n", "--min-count=1")
    assert counts(snapshot) == {"c": 3, "ab": 3, "cd": 1, "abc": 2}
    assert notes == ""


@pytest.mark.parametrize(("flag", "baskets"), [("--header", 2), ("--no-header", 3)])
def test_the_flags_that_a_refused_table_names_exist(run, flag, baskets):
    [snapshot], _ = run("first,second\n1,2\n3,4\n", flag)
    assert snapshot["baskets"] == baskets


@pytest.mark.parametrize(("baskets", "positions"), [(0, [0]), (4, [2, 4]), (5, [2, 4, 5])])
def test_the_last_snapshot_comes_exactly_once(run, baskets, positions):
    messages, _ = run("a\n" * baskets, "--every=2")
    assert [message["position"] for message in messages] == positions


def test_it_says_when_the_window_is_only_part_of_the_file(run):
    [snapshot], notes = run("a\nb\nb\n", "--window=2", "--min-count=1", "--detector=off")
    assert counts(snapshot) == {"b": 2}
    assert "only the last 2 of 3 baskets" in notes


def test_each_stream_has_its_own_time_window_and_late_baskets_are_reported(run):
    rows = [("s", 20, "a"), ("n", 1, "b"), ("s", 2, "c"), ("s", 19, "a")]
    table = "shop,day,x\n" + "".join(f"{shop},2025-01-{day:02},{x}\n" for shop, day, x in rows)
    flags = ["--fields=x", "--stream=shop", "--time=day", "--window=7d", "--min-count=1"]
    messages, notes = run(table, *flags)
    assert [(m["stream"], m["time"], counts(m)) for m in messages] == [
        ("n", "2025-01-01T00:00:00Z", {"x=b": 1}),
        ("s", "2025-01-20T00:00:00Z", {"x=a": 2}),
    ]
    assert "too old for the window when they came: 1." in notes


def test_a_drift_is_printed_with_its_searches(run):
    messages, _ = run("a b\n" * 1_000 + "c d\n" * 1_000, "--window=500")
    kinds = [message.get("trigger", message["type"]) for message in messages]
    assert kinds == ["filled", "drift", "drift", "settled", "snapshot"]
    assert counts(messages[-2]) == counts(messages[-1]) == {"cd": 500}


def start(*flags):
    command = [sys.executable, "-m", "driftset", "mine", "-", "--json", *flags]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def test_a_slow_pipe_is_mined_as_it_arrives():
    with start("--every=2", "--min-count=1") as process:
        for expected in (2, 4):
            process.stdin.write("a b\na b\n")
            process.stdin.flush()
            assert counts(json.loads(process.stdout.readline())) == {"ab": expected}
        assert process.communicate() == ("", "")
    assert process.returncode == 0


def test_on_a_terminal_the_progress_bar_makes_way_for_results(tmp_path):
    (path := tmp_path / "baskets").write_text("a b\n" * 200_000)
    ours, theirs = pty.openpty()
    flags = ["--json", "--every=100000", "--detector=off"]
    command = [sys.executable, "-m", "driftset", "mine", path, *flags]
    shown = ""
    with subprocess.Popen(
        command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(theirs)
        with suppress(OSError):  # how Linux ends a terminal's output
            while data := os.read(ours, 4_096):
                shown += data.decode(errors="replace")
    os.close(ours)
    assert "Reading" in shown
    assert len(re.findall(r'\x1b\[2K\{"type":"snapshot"', shown)) == 2  # each on an erased line


def test_a_bad_line_is_one_line_and_status_2():
    with start() as process:
        output, errors = process.communicate('["a"]\n{"item": "b"}\n')
    assert (process.returncode, output) == (2, "")
    [line] = errors.splitlines()
    assert line.startswith("driftset: standard input, line 2: no array 'items'")
