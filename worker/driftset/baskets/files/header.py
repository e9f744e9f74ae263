"""Where a table's header is, and which column an option means."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from driftset.baskets.columns import listed
from driftset.baskets.files.delimited import (
    DELIMITERS,
    SAMPLE_ROWS,
    WHITESPACE,
    Row,
    choose_delimiter,
    csv_reader,
)
from driftset.baskets.files.text import Block
from driftset.batch import item_name
from driftset.errors import InputError
from driftset.settings.input import DEFAULT_ITEMS, FileSettings


def find_header(
    head: Block, rest: Iterator[Block], names: list[str], files: FileSettings
) -> tuple[str, Row, Block]:
    """The delimiter, the first row that has all the names, and the lines below that row."""
    words = [name for name in (*names, *files.ignore) if not name.isdecimal()]
    has_header = bool(words) or files.format == "one-hot" or files.header
    if not has_header and files.header_unknown:
        raise InputError("with columns given by number, give --header or --no-header too")
    while True:
        likeliest, likeness = Row(), (0, 0)
        for delimiter, row, height in _first_rows(head, files, any_delimiter=bool(words)):
            if not has_header:
                return delimiter, [""] * len(row), head
            found, filled = sum(bool(_places(name, row)) for name in words), sum(map(bool, row))
            if found == len(words) and (words or filled > 1):  # one cell alone is a title
                return delimiter, list(map(str.strip, row)), head.after(height)
            if (found, filled) > likeness:
                likeliest, likeness = row, (found, filled)
        if len(head.lines) >= SAMPLE_ROWS or not (block := next(rest, None)):
            raise _missing(
                [name for name in words or names if not _places(name, likeliest)], likeliest
            )
        head = Block(head.first_line, head.text + block.text)


def place_of(name: str, header: Row) -> int:
    """The index of the column with this name, or else with this number."""
    match _places(name, header):
        case [place]:
            return place
        case [] if name.isdecimal() and int(name):
            return int(name) - 1
        case []:
            raise _missing([name], header)
    raise InputError(f"more than one column is named {name!r}")


def has_columns(row: Row, names: list[str]) -> bool:
    return all(_places(name, row) for name in names)


def ignored_places(files: FileSettings, header: Row) -> set[int]:
    """Here a number is never a name: under pandas's header `,0,1`, column 1 is the index."""
    return {place_of(name, [] if name.isdecimal() else header) for name in files.ignore}


def _places(name: str, header: Row) -> list[int]:
    """Where a column is: by its exact name, else whatever its case, spaces and underscores."""
    name = name or "items"
    exact = [at for at, cell in enumerate(header) if cell.strip() == name]
    return exact or [at for at, cell in enumerate(header) if _folded(cell) == _folded(name)]


def _folded(name: str) -> str:
    return re.sub(r'[\s_"-]', "", item_name(name)).casefold()


def _first_rows(
    head: Block, files: FileSettings, *, any_delimiter: bool
) -> Iterator[tuple[str, Row, int]]:
    """The first rows under each delimiter that may be meant, and the line that ends each."""
    if files.delimiter or not any_delimiter:
        delimiters = choose_delimiter(head.text, files)
    else:
        delimiters = "\t" if files.format == "words" else DELIMITERS
        lines = list(filter(None, head.lines[:SAMPLE_ROWS]))
        delimited = sum(not set(line).isdisjoint(delimiters) for line in lines)
        # In a delimited file, spaces would cut the name `Order id` into two that were never meant.
        if files.format != "csv" and 2 * delimited < len(lines):
            delimiters += WHITESPACE
    for delimiter in delimiters:
        reader = csv_reader(head.lines, delimiter)
        with suppress(csv.Error):
            yield from ((delimiter, row, reader.line_num) for row in islice(reader, SAMPLE_ROWS))


def _missing(names: list[str], header: Row) -> InputError:
    fault = f"there is no column {listed([name or 'items' for name in names])}"
    if names == [DEFAULT_ITEMS]:
        fault = "name the column of items with --items"
    known = f"the columns are {listed(header, 30)}" if header else "names need --header"
    return InputError(f"{fault}; {known}")
