"""From blocks of delimited text to rows of cells."""

import ast
import csv
import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, compress, count, islice
from operator import itemgetter

import numpy as np

from driftset.baskets.columns import Numbered
from driftset.baskets.files.text import Block, LineError
from driftset.baskets.limits import MAX_RECORD_BYTES
from driftset.batch import item_name

DELIMITERS = ",;\t|"
WHITESPACE = " "
"""As a delimiter, any run of spaces and tabs."""
SAMPLE_ROWS = 200

_LIST_OF_NUMBERS = re.compile(r"\[[\d, ]*\]")
_PADDED_QUOTE = re.compile('" +\n')

Row = list[str]

# Our own limit on a line is met first. The module's default would refuse a long basket in one cell.
csv.field_size_limit(4 * MAX_RECORD_BYTES)


@dataclass(frozen=True)
class Cells:
    """Rows that are not blank, and the line on which each starts."""

    rows: list[Row]
    lines: Sequence[int]

    def where(self, kept: list[bool]) -> "Cells":
        return Cells(list(compress(self.rows, kept)), list(compress(self.lines, kept)))

    def after(self, count: int) -> "Cells":
        return Cells(self.rows[count:], self.lines[count:])


class Splitter:
    """Takes a file's blocks in order. A quoted cell may run on from one block into the next."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self.unfinished: Block | None = None

    def split(self, block: Block) -> Cells:
        if self.unfinished:
            if len(self.unfinished.text) > MAX_RECORD_BYTES:
                self.finish()
            block = Block(self.unfinished.first_line, self.unfinished.text + block.text)
        if '"' in block.text:
            cells, self.unfinished = _split_quoted(block, self._delimiter)
        else:
            separator = None if self._delimiter == WHITESPACE else self._delimiter
            cells = Cells([line.split(separator) for line in block.lines], block.line_numbers)
        # Nearly every row shows by its first cell that it is not blank.
        if all(cells.rows) and all(map(str.strip, map(itemgetter(0), cells.rows))):
            return cells
        return cells.where([not _is_blank(row) for row in cells.rows])

    def finish(self) -> None:
        if self.unfinished:
            raise LineError(self.unfinished.first_line, "a quote is opened and never closed")


def sample_rows(text: str, delimiter: str) -> list[Row]:
    """The first rows that are not blank, read leniently, to see whether a delimiter suits."""
    reader = _reader(io.StringIO(text), delimiter, strict=False)
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(islice((row for row in reader if not _is_blank(row)), SAMPLE_ROWS))
    return rows


def regular_columns(
    block: Block, delimiter: str, width: int, places: Collection[int]
) -> dict[int, Numbered] | None:
    """The columns at these places, if each line is a row of `width` cells with tidy quotes.

    Twice as fast as splitting rows, since only the distinct cells of those columns are kept.
    """
    if delimiter == WHITESPACE or "" in block.lines or not _tidily_quoted(block.text, delimiter):
        return None
    row_type = [(str(place), "i4" if place in places else "U1") for place in range(width)]
    numbers = {place: defaultdict[str, int](count().__next__) for place in places}
    try:
        rows = np.loadtxt(
            block.lines,
            row_type,
            converters={place: numbers[place].__getitem__ for place in places},
            delimiter=delimiter,
            quotechar='"',
            comments=None,
            ndmin=1,
        )
    except ValueError:
        return None
    return {place: Numbered(list(numbers[place]), rows[str(place)].copy()) for place in places}


def _tidily_quoted(text: str, delimiter: str) -> bool:
    """Whether each quote belongs to a cell that is quoted from end to end, on one line."""
    inside = rf"[^{re.escape(delimiter)}\n]"
    quoted_cell = rf'"(?<!{inside}")(?:[^"\n]++|"")*+"(?!{inside})'
    return '"' not in re.sub(quoted_cell, "", text)


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool) -> Iterator[Row]:
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def _split_quoted(block: Block, delimiter: str) -> tuple[Cells, Block | None]:
    """The block's whole rows, and its last lines if they end inside quotes."""
    lines = io.StringIO(_PADDED_QUOTE.sub('"\n', block.text)).readlines()
    rows: list[Row] = []
    failure = None
    try:
        rows.extend(_reader(lines, delimiter, strict=True))
    except csv.Error as error:
        failure = str(error)
    if len(rows) == len(lines):
        return Cells(rows, range(block.first_line, block.first_line + len(rows))), None
    heights = (1 + "".join(row).count("\n") for row in rows)
    *starts, next_line = accumulate(heights, initial=block.first_line)
    if failure is None:
        return Cells(rows, starts), None
    if failure != "unexpected end of data":
        raise LineError(next_line, f"a quote is misplaced ({failure})")
    return Cells(rows, starts), Block(next_line, "".join(lines[next_line - block.first_line :]))


def split_items(cell: str, separator: str) -> Row:
    """The items in one cell. pandas writes a column of lists as `['a', 'b']`."""
    if cell.startswith(("['", '["')) or _LIST_OF_NUMBERS.fullmatch(cell):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return list(map(item_name, ast.literal_eval(cell)))
    return cell.split(separator)
