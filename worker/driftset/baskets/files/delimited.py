"""From blocks of delimited text to rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from operator import itemgetter
from typing import TYPE_CHECKING

from driftset.baskets.files.text import Block, LineError
from driftset.baskets.limits import MAX_RECORD_BYTES
from driftset.errors import InputError
from driftset.settings.input import FileSettings

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t|"
WHITESPACE = " "
"""As a delimiter, any run of spaces and tabs."""
SAMPLE_ROWS = 200

_QUOTED_CELL = re.compile(r'"(?<![^\s,;|]")(?:[^"]++|"")*+"')
_FIRST_ROW = re.compile(r'(?:[^"\n]|"[^"]*")*+\n|.*\n')

Row = list[str]

# The module's default would refuse a long basket in one cell.
csv.field_size_limit(MAX_RECORD_BYTES)


@dataclass(frozen=True)
class Cells:
    """Rows that are not blank, and the line on which each starts."""

    rows: list[Row]
    lines: Sequence[int]

    def where(self, kept: list[bool]) -> "Cells":
        return Cells(list(compress(self.rows, kept)), list(compress(self.lines, kept)))


def choose_delimiter(text: str, files: FileSettings) -> str:
    """The one that is given, or else the one that splits the most lines."""
    if files.delimiter or files.format == "words":
        return files.delimiter or WHITESPACE
    lines = unquoted(text).split("\n")
    split = Counter({d: sum(d in line for line in lines) for d in DELIMITERS if d in text})
    (best, most), (second, next_most), *_ = [*split.most_common(2), (",", 0), (",", 0)]
    if most and most == next_most:
        raise InputError(f"both {best!r} and {second!r} could separate the items: give --delimiter")
    # Names have spaces far more often than words have commas.
    if files.format == "auto" and 4 * most <= sum(" " in line.strip() for line in lines):
        return WHITESPACE
    return best if most else ","


def unquoted(text: str) -> str:
    """The text with a placeholder for each quoted cell."""
    return _QUOTED_CELL.sub("_", text)


def csv_reader(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> "Reader":
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ") for line in lines)
    ended = (line.rstrip(" ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)


def take_header(head: Block, delimiter: str) -> tuple[Row, Block]:
    """The first row and the lines below it. A stray quote in a header harms no other line."""
    height = first[0].count("\n") if (first := _FIRST_ROW.match(head.text)) else 0
    return next(csv_reader(head.lines[:height], delimiter), []), head.after(height)


def split_cells(block: Block, rest: Iterator[Block], delimiter: str) -> Cells:
    """The block's rows. If it ends inside quotes, the next block is taken from `rest` too."""
    if '"' in block.text:
        cells = _split_quoted(block, rest, delimiter)
    else:
        separator = None if delimiter == WHITESPACE else delimiter
        cells = Cells([line.split(separator) for line in block.lines], block.line_numbers)
    # Nearly every row shows by its first cell that it is not blank.
    if all(cells.rows) and all(map(str.strip, map(itemgetter(0), cells.rows))):
        return cells
    return cells.where([bool("".join(row).strip()) for row in cells.rows])


def _split_quoted(block: Block, rest: Iterator[Block], delimiter: str) -> Cells:
    height = len(block.lines)

    def further_lines() -> Iterator[str]:
        nonlocal height
        for following in rest:
            height += len(following.lines)
            yield from following.lines

    reader = csv_reader(chain(block.lines, further_lines()), delimiter, strict=True)
    rows, lines = [], []
    try:
        while reader.line_num < height:
            lines.append(block.first_line + reader.line_num)
            rows.append(next(reader))
    except csv.Error as error:
        fault = "misplaced" if "expected after" in str(error) else "opened and never closed"
        advice = "; if it is a header, give --header, and --ignore for columns without items"
        raise LineError(lines[-1], f"a quote is {fault}{advice * (lines == [1])}") from None
    return Cells(rows, lines)
