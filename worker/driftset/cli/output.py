"""Prints messages as tables, as a live view, as JSON Lines or as CSV."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from driftset.cli.spreadsheet import Spreadsheet
from driftset.results import wire
from driftset.results.difference import Comparison
from driftset.results.itemsets import item_set
from driftset.results.related import RelatedTable
from driftset.results.selection import Selection, Shown
from driftset.settings.output import OutputSettings
from driftset.text import escape_json_controls


@dataclass(frozen=True)
class Printer:
    """Call it to print a result to standard output."""

    show: Callable[[Shown], None]
    forget: Callable[[str], None] = lambda stream: None
    """Takes an expired stream off the screen."""

    def __call__(self, result: Shown) -> None:
        self.show(result)


@contextmanager
def printer(output: OutputSettings, *, live: bool = False, note: str = "") -> Iterator[Printer]:
    """With `live`, a terminal gets one view that is redrawn, with `note` at its foot."""
    selection = Selection(
        output.top,
        output.min_size,
        frozenset(item_set(output.containing)),
        output.leading_to,
        output.cart or None,
        output.rank_by,
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for tables in a legacy encoding
    if output.json:
        yield Printer(lambda result: _write(_json_lines(selection.of(result))))
    elif output.csv:
        sheet = Spreadsheet()
        yield Printer(lambda result: _write(sheet.lines(selection.of(result))))
    elif live and sys.stdout.isatty():
        from driftset.cli.live import live_view

        with live_view(selection, note) as view:
            yield Printer(view.show, view.forget)
    else:
        from rich import get_console

        from driftset.cli.tables import Layout

        yield Printer(lambda result: get_console().print(Layout(selection).of(result), ""))


def _json_lines(result: Shown) -> bytes:
    if isinstance(result, Comparison):
        return msgspec.json.encode(result) + b"\n"
    if isinstance(result, RelatedTable):
        return msgspec.json.Encoder().encode_lines(result.rows)
    return wire.encode(result) + b"\n"


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(escape_json_controls(data) if sys.stdout.isatty() else data)
    sys.stdout.buffer.flush()
