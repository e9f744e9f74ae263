"""Delimited files whose columns have names."""

import re
from collections.abc import Iterator
from itertools import chain
from operator import itemgetter

from driftset.baskets.builder import DEFAULT_ITEMS
from driftset.baskets.columns import Column, Rows, listed
from driftset.baskets.delimited import (
    DELIMITERS,
    SAMPLE_ROWS,
    Cells,
    Row,
    sample_rows,
    split_cells,
)
from driftset.baskets.text import Block, Chunk, LineError
from driftset.errors import InputError
from driftset.settings.input import FileSettings, InputSettings

_TOTAL = re.compile(r"(grand )?totals?:? *", re.IGNORECASE)


def read_table(
    head: Block,
    rest: Iterator[Block],
    names: list[str],
    settings: InputSettings,
    files: FileSettings,
) -> Iterator[Chunk]:
    """`names` are the columns that the options ask for."""
    while not (found := _find_header(head.text, names, files)):
        if head.text.count("\n") >= SAMPLE_ROWS or not (block := next(rest, None)):
            raise InputError(_missing_columns(head.text, names, files))
        head = Block(head.first_line, head.text + block.text)
    delimiter, header, rows_to_skip = found
    if not (files.basket or files.split or settings.fields):
        raise InputError(
            f"each row would be a basket of one item: name the columns that identify a basket "
            f"with --basket (there are {listed(header)}), or split the cell with --split"
        )
    table = _Table(header, names, settings.items or DEFAULT_ITEMS, files.split)
    last = Cells([header], [head.first_line])
    for cells in split_cells(chain([head], rest), delimiter):
        yield table.chunk(Cells(cells.rows[rows_to_skip:], cells.lines[rows_to_skip:]))
        rows_to_skip = max(0, rows_to_skip - len(cells.rows))
        last = cells if cells.rows else last
    if _TOTAL.fullmatch(last.rows[-1][0]) and not all(last.rows[-1]):
        raise LineError(last.lines[-1], "this looks like a row of totals: delete it")


class _Table:
    def __init__(self, header: Row, names: list[str], items: str, split: str | None) -> None:
        self._header = header
        self._items = items
        self._split = split
        self._places = {}
        for name in names:
            self._places[name], *others = _places(name, header)
            if others:
                raise InputError(f"more than one column is named {name!r}")

    def chunk(self, cells: Cells) -> Chunk:
        if self._header in cells.rows:  # as in files that were joined
            cells = cells.where([row != self._header for row in cells.rows])
        if set(map(len, cells.rows)) != {len(self._header)}:
            self._even_out(cells)

        def column(name: str) -> Column:
            values = list(map(itemgetter(self._places[name]), cells.rows))
            if self._split and name == self._items:
                return [value.split(self._split) for value in values]
            return values

        return Chunk(Rows(column, lambda row: f"the row is {listed(cells.rows[row])}"), cells.lines)

    def _even_out(self, cells: Cells) -> None:
        """Some programs leave out empty cells at the end of a row, and some add them."""
        width = len(self._header)
        for row, line in zip(cells.rows, cells.lines, strict=True):
            if "".join(row[width:]).strip():
                reason = f"{len(row)} cells under {width} column names"
                raise LineError(line, f"{reason}: a cell that holds the delimiter needs quotes")
            row += [""] * (width - len(row))


def _places(name: str, header: Row) -> list[int]:
    """Where a column is: by its exact name, else whatever its case, spaces and underscores."""
    name = name or "items"
    exact = [at for at, cell in enumerate(header) if cell.strip() == name]
    return exact or [at for at, cell in enumerate(header) if _folded(cell) == _folded(name)]


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _candidates(text: str, files: FileSettings) -> Iterator[tuple[str, Row, int]]:
    for delimiter in files.delimiter or ("\t " if files.format == "words" else DELIMITERS):
        for at, row in enumerate(sample_rows(text, delimiter)):
            yield delimiter, row, at + 1


def _find_header(text: str, names: list[str], files: FileSettings) -> tuple[str, Row, int] | None:
    """The delimiter, the first row that has all the names, and how many rows end with it."""
    for delimiter, row, rows in _candidates(text, files):
        if all(_places(name, row) for name in names):
            return delimiter, row, rows
    return None


def _missing_columns(text: str, names: list[str], files: FileSettings) -> str:
    def likeness(row: Row) -> tuple[int, int]:
        return sum(bool(_places(name, row)) for name in names), sum(map(bool, row))

    header = max((row for _, row, _ in _candidates(text, files)), key=likeness, default=[])
    missing = [name for name in names if not _places(name, header)]
    if missing == [DEFAULT_ITEMS]:
        return f"name the column of items with --items; the columns are {listed(header, 30)}"
    wanted = listed([name or "items" for name in missing])
    return f"there is no column {wanted}; the columns are {listed(header, 30)}"
