"""Delimited files whose columns have names."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

from driftset.baskets.builder import DEFAULT_ITEMS
from driftset.baskets.columns import Column, Numbered, Rows, listed
from driftset.baskets.files.delimited import (
    DELIMITERS,
    SAMPLE_ROWS,
    WHITESPACE,
    Cells,
    Row,
    Splitter,
    regular_columns,
    sample_rows,
    split_items,
)
from driftset.baskets.files.text import Block, Chunk, LineError
from driftset.errors import InputError
from driftset.settings.input import FileSettings, InputSettings

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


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
    if files.split and settings.fields and not settings.items:
        raise InputError("--split is for the column that --items names, not for --fields")
    table = _Table(delimiter, header, names, settings.items or DEFAULT_ITEMS, files.split)
    splitter = Splitter(delimiter)
    for block in chain([head], rest):
        if not (rows_to_skip or splitter.unfinished) and (chunk := table.regular_chunk(block)):
            yield chunk
        else:
            cells = splitter.split(block)
            yield table.chunk(cells.after(rows_to_skip))
            rows_to_skip = max(0, rows_to_skip - len(cells.rows))
    splitter.finish()
    table.refuse_totals()


class _Table:
    def __init__(
        self, delimiter: str, header: Row, names: list[str], items: str, split: str | None
    ) -> None:
        self._delimiter = delimiter
        self._header = header
        self._items = items
        self._split = split
        self._last_line, self._last_row = 0, [""]
        self._places: dict[str, int] = {}
        for name in names:
            self._places[name], *others = _places(name, header)
            if others:
                raise InputError(f"more than one column is named {name!r}")

    def regular_chunk(self, block: Block) -> Chunk | None:
        """What `chunk` would give, but faster, if no row needs to be dropped or mended."""
        places = list(self._places.values())
        columns = regular_columns(block, self._delimiter, len(self._header), places)
        if columns is None or all(self._has_odd_cell(*column) for column in columns.items()):
            return None

        def row_at(index: int) -> Row:
            return next(iter(sample_rows(block.lines[index], self._delimiter)), [""])

        return self._chunk(columns, row_at, block.line_numbers)

    def chunk(self, cells: Cells) -> Chunk:
        if set(map(len, cells.rows)) != {len(self._header)}:
            self._even_out(cells)
        first_name = self._header[0].strip()
        if first_name in map(str.strip, map(itemgetter(0), cells.rows)):
            cells = cells.where([not self._is_header(row) for row in cells.rows])
        columns = {at: Numbered.of([row[at] for row in cells.rows]) for at in self._places.values()}
        return self._chunk(columns, cells.rows.__getitem__, cells.lines)

    def refuse_totals(self) -> None:
        cells = [cell.strip() for cell in self._last_row]
        if _TOTAL.fullmatch(cells[0]) and not all(cells):
            raise LineError(self._last_line, "this looks like a row of totals: delete it")

    def _chunk(
        self, columns: dict[int, Numbered], row_at: Callable[[int], Row], lines: Sequence[int]
    ) -> Chunk:
        if lines:
            self._last_line, self._last_row = lines[-1], row_at(-1)

        def column(name: str) -> Column | Numbered:
            cells = columns[self._places[name]]
            if self._split and name == self._items:
                baskets = [split_items(value, self._split) for value in cells.values]
                return list(map(baskets.__getitem__, cells.codes.tolist()))
            return cells

        return Chunk(Rows(column, lambda row: f"the row is {listed(row_at(row))}"), lines)

    def _has_odd_cell(self, place: int, column: Numbered) -> bool:
        """Blank rows and repeated headers show in every column."""
        return not {"", self._header[place].strip()}.isdisjoint(map(str.strip, column.values))

    def _is_header(self, row: Row) -> bool:
        """Files that were joined repeat it."""
        return list(map(str.strip, row[: len(self._header)])) == list(map(str.strip, self._header))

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


def _possible_delimiters(text: str, files: FileSettings) -> str:
    delimiters = "\t" if files.format == "words" else DELIMITERS
    lines = text.split("\n", SAMPLE_ROWS)[:-1]
    delimited = sum(not set(line).isdisjoint(delimiters) for line in lines)
    # In a delimited file, spaces would cut the name `Order id` into two that were never meant.
    if files.format == "csv" or 2 * delimited >= len(list(filter(None, lines))):
        return delimiters
    return delimiters + WHITESPACE


def _candidates(text: str, files: FileSettings) -> Iterator[tuple[str, Row, int]]:
    for delimiter in files.delimiter or _possible_delimiters(text, files):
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
