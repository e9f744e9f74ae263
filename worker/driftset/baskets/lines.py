"""Files with a basket a line, separated by whitespace or by a delimiter."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from driftset.baskets.columns import Rows, listed
from driftset.baskets.delimited import (
    DELIMITERS,
    SAMPLE_ROWS,
    Cells,
    Row,
    sample_rows,
    split_cells,
    split_words,
)
from driftset.baskets.text import Block, Chunk, LineError
from driftset.errors import InputError
from driftset.settings.input import FileSettings

_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/TZ+-]*\d[\d\s.,:/TZ+-]*")
_ENOUGH_ROWS = 10


def read_lines(head: Block, rest: Iterator[Block], files: FileSettings) -> Iterator[Chunk]:
    delimiter = _delimiter(head.text, files)
    blocks = chain([head], _same_delimiter(head, rest, delimiter, files))
    pieces = split_cells(blocks, delimiter) if delimiter else map(split_words, blocks)
    sample: list[Row] = []
    for cells in pieces:
        skip = 1 if files.header and not sample else 0
        if len(sample) < SAMPLE_ROWS:
            sample += cells.rows[:SAMPLE_ROWS]
            if files.header is None and delimiter:
                _refuse_table(sample)
        yield _chunk(Cells(cells.rows[skip:], cells.lines[skip:]))


def _chunk(cells: Cells) -> Chunk:
    return Chunk(Rows(lambda _: cells.rows, lambda _: "the line is blank"), cells.lines)


def _delimiter(text: str, files: FileSettings) -> str | None:
    """The delimiter that splits the most lines, or None for whitespace."""
    if files.delimiter or files.format == "words":
        return files.delimiter
    split = Counter({d: sum(len(row) > 1 for row in sample_rows(text, d)) for d in DELIMITERS})
    (best, most), (second, next_most) = split.most_common(2)
    if files.format != "csv":
        spaced = sum(len(line.split()) > 1 for line in text.split("\n", SAMPLE_ROWS)[:-1])
        # Names have spaces far more often than words have commas.
        if most == 0 or 4 * most < spaced:
            return None
    if most and most == next_most:
        raise InputError(f"both {best!r} and {second!r} could separate the items: give --delimiter")
    return best


def _same_delimiter(
    head: Block, rest: Iterator[Block], delimiter: str | None, files: FileSettings
) -> Iterator[Block]:
    """A pipe's first lines may be too few to show the delimiter: stop if more prove it wrong."""
    seen = head.text
    for block in rest:
        if seen.count("\n") < SAMPLE_ROWS:
            seen += block.text
            if _delimiter(seen, files) != delimiter:
                reason = "items are separated differently from the lines before: give --delimiter"
                raise LineError(block.first_line, f"{reason}, or --format words")
        yield block


def _refuse_table(rows: list[Row]) -> None:
    """Read as baskets, a table would give itemsets of ids and dates."""
    if not rows:
        return
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    # A title above the header is narrower, or is padded with empty cells.
    fullest = max(map(_filled, rows))
    top = next(at for at, row in enumerate(rows) if 2 * _filled(row) > fullest)
    header, body = rows[top], rows[top + 1 :]
    if width < 2 or len(body) < 2 or any(len(row) != width for row in body):
        return
    counts = Counter(cell.strip() for row in body for cell in row if cell.strip())
    names = [name for name in map(str.strip, header) if name]
    if any(name in counts or _NUMBER_OR_DATE.fullmatch(name) for name in names):
        return
    numeric = any(all(map(_NUMBER_OR_DATE.fullmatch, column)) for column in zip(*body, strict=True))
    if numeric or (len(body) >= _ENOUGH_ROWS and 4 * len(counts) <= 3 * counts.total()):
        raise InputError(
            f"this looks like a table with the columns {listed(names)}: give --basket and --items "
            "if it has an item a row, --fields if it has an event a row, or --header or "
            "--no-header to read each line as a basket"
        )


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
