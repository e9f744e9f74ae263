import csv
import json

import pytest
from click.testing import CliRunner

from driftset.cli.evolve import evolve
from driftset.cli.generate import generate
from driftset.cli.mine import mine


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="baskets"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return saved


def run(command, *flags):
    result = CliRunner().invoke(command, [*flags, "--json"], catch_exceptions=False)
    return list(map(json.loads, result.stdout.splitlines())), result.stderr


def test_the_last_window_is_searched_and_the_rest_is_mentioned(saved):
    [result], notes = run(evolve, saved("x y\n" * 3 + "a b\n" * 2), "--window=2", "--seed=7")
    assert (result["start"], result["end"], result["seed"]) == (3, 5, 7)
    assert [itemset["items"] for itemset in result["itemsets"]] == [["a", "b"]]
    assert "last 2 of 5 baskets" in notes


def test_each_stream_is_compared_with_its_own_past(saved):
    def table(*rows):
        return "shop,x,y\n" + "".join(f"{shop},{x},1\n" for shop, x in rows)

    now = saved(table("na", "na", "sa", "sa", "wa", "wa"))
    before = saved(table("na", "nb", "sb"), "before")
    results, notes = run(evolve, now, "--before", before, "--stream=shop", "--fields=x,y")
    supports = {result["stream"]: result["itemsets"][0]["support_before"] for result in results}
    assert (supports, notes) == ({"n": 0.5, "s": 0, "w": None}, "")


def test_the_heading_does_not_call_a_short_file_a_full_window(saved):
    heading = CliRunner().invoke(evolve, [saved("a b\n" * 3)]).stdout.splitlines()[0]
    assert heading.endswith("baskets 0 to 3 · the window")


def test_an_empty_file_gives_an_empty_result(saved):
    [result], notes = run(evolve, saved(""))
    assert result["itemsets"] == []
    assert "no baskets" in notes


def test_the_default_streams_switch_is_caught_and_explained(saved):
    stream = CliRunner().invoke(generate, ["--baskets=26000"]).stdout
    (filled, drift, early, settled, _), _ = run(mine, saved(stream))
    assert [m["trigger"] for m in (filled, early, settled)] == ["filled", "drift", "settled"]
    assert abs(drift["change_position"] - 15_000) < 100
    first = settled["itemsets"][0]
    assert abs(first["support"] - first["support_before"]) > 0.04

    first_window = "".join(stream.splitlines(keepends=True)[:10_000])
    assert run(evolve, saved(first_window))[0] == [filled]


def test_the_earlier_file_can_be_a_variable_or_a_configuration_key(saved, monkeypatch):
    now, before = saved("a b\n" * 4), saved("a b\nc d\n", "before")
    [configured], _ = run(evolve, now, "--config", saved(f"before = '{before}'", "driftset.toml"))
    monkeypatch.setenv("DRIFTSET_BEFORE", str(before))
    assert run(evolve, now)[0] == [configured]
    assert configured["itemsets"][0]["support_before"] == 0.5


def test_tables_and_csv_lead_with_the_causes_of_a_change_in_the_targets_rate(saved):
    def requests(failures):
        rows = [
            f"{v},{500 if n < (failures if v == 'b' else 2) else 200}"
            for v in "ab"
            for n in range(100)
        ]
        return "\n".join(["version,status", *rows])

    flags = [saved(requests(40)), "--fields=version,status", "--target=status>=500"]
    for extra, shown in [
        ([], "40.00% 2.00%"),
        (["--before", saved(requests(2), "b")], "2.00% 40.00% 2.00%"),
    ]:
        table = CliRunner().invoke(evolve, flags + extra).stdout.splitlines()
        if extra:
            assert table.pop(1) == "The target rate of all baskets went from 2.00% to 21.00%."
        assert " ".join(table[3].split()).startswith(f"version=b 40 of 100 {shown}")
        sheet = CliRunner().invoke(evolve, [*flags, *extra, "--csv"]).stdout.lstrip("\ufeff")
        [row] = csv.DictReader(sheet.splitlines())
        assert (row["type"], row["items"], row["rate"]) == ("cause", '["version=b"]', "0.4")


def test_with_a_target_the_whole_file_is_searched(saved):
    path = saved("status,version\n" + "500,b\n" * 30 + "200,a\n" * 10_000, "log.csv")
    [result], _ = run(evolve, path, "--fields=version", "--target=status=500")
    assert (result["start"], result["causes"][0]["items"]) == (0, ["version=b"])
