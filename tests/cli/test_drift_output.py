"""A drift event as a table and as CSV."""

import csv
import io
from datetime import UTC, datetime

from rich.console import Console

from driftset.cli.spreadsheet import Spreadsheet
from driftset.cli.tables import Layout
from driftset.results.messages import Change, Drift
from driftset.results.selection import Selection

NOON, NEXT_DAY = datetime(2013, 2, 8, 12, tzinfo=UTC), datetime(2013, 2, 9, 1, 30, tzinfo=UTC)
RATES = [Change((), 1.0, 1.0, 1e-9, 0.02, 0.5), Change(("a=b",), 0.25, 0.125, 1e-5, 0.01, 0.75)]


def event(**fields):
    return Drift("all", "12e4", "scan", 2_000, 1_500, RATES, **fields)


def printed(drift):
    console = Console(file=io.StringIO(), width=100)
    console.print(Layout(Selection()).of(drift))
    return " ".join(console.file.getvalue().split())


def test_a_table_leads_with_times_and_shows_rates():
    text = printed(event(change_time=NOON, time=NEXT_DAY))
    assert text.startswith(
        "Drift all · began 2013-02-08 12:00:00 · noticed 2013-02-09 01:30:00 UTC"
    )
    assert "event 12e4 · began at 1,500" in text
    assert "all baskets 100.00% 2.00% 50.00% ▲" in text
    assert "a=b 12.50% 1.00% 75.00% ▲" in text


def test_a_table_tells_an_end_from_a_beginning():
    text = printed(event(resolves="abcd"))
    assert text.startswith("Resolved all · ended at 1,500 · noticed at 2,000 ends event abcd")


def test_csv_rows_carry_the_times_rates_and_ids():
    lines = Spreadsheet().lines(event(change_time=NOON, time=NEXT_DAY, resolves="abcd"))
    row = next(csv.DictReader(io.StringIO(lines.decode("utf-8-sig"))))
    expected = {"id": "'12e4", "resolves": "abcd", "rate_before": "0.02", "rate": "0.5"}
    expected |= {"change_time": "2013-02-08T12:00:00Z", "time": "2013-02-09T01:30:00Z"}
    assert expected.items() <= row.items()
