"""Files with a basket a line, separated by whitespace or by a delimiter."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from driftset.baskets.columns import Rows
from driftset.baskets.files.delimited import (
    DELIMITERS,
    SAMPLE_ROWS,
    WHITESPACE,
    Cells,
    Splitter,
    split_items,
)
from driftset.baskets.files.lookalikes import (
    refuse_numbered_columns,
    refuse_padded_numbers,
    refuse_row_numbers,
    refuse_table,
    refuse_title,
    warn_of_title,
)
from driftset.baskets.files.text import Block, Chunk, LineError
from driftset.errors import InputError
from driftset.settings.input import FileSettings

_QUOTED_CELL = re.compile(r'"(?<![^\s,;|]")(?:[^"]++|"")*+"')
_SEVERAL_ITEMS = re.compile(r"\S[\s,;|]+\S")

# Very long lines are judged by fewer of them.
_SAMPLE_CELLS = 20_000
_SAMPLE_CHARS = 200_000


def read_lines(head: Block, rest: Iterator[Block], files: FileSettings) -> Iterator[Chunk]:
    delimiter = _delimiter(head.text, files)
    splitter = Splitter(delimiter)
    sample = Cells([], [])  # with the header, if there is one
    to_skip = int(files.header)
    for block in chain([head], _same_delimiter(head, rest, delimiter, files)):
        cells = splitter.split(block)
        header = Cells(cells.rows[:to_skip], cells.lines[:to_skip])
        cells, to_skip = cells.after(to_skip), to_skip - len(header.rows)
        if files.split:
            cells = _split_only_cell(cells, files.split)
        room = SAMPLE_ROWS + int(files.header) - len(sample.rows) - len(header.rows)
        if room and sum(map(len, sample.rows)) < _SAMPLE_CELLS:
            sample = Cells(
                sample.rows + header.rows + cells.rows[:room],
                [*sample.lines, *header.lines, *cells.lines[:room]],
            )
            _check_start(sample, delimiter, files)
        yield _chunk(cells)
    splitter.finish()
    if files.header_unknown:
        warn_of_title(sample)


def _chunk(cells: Cells) -> Chunk:
    return Chunk(Rows(lambda _: cells.rows, lambda _: "the line is blank"), cells.lines)


def _check_start(sample: Cells, delimiter: str, files: FileSettings) -> None:
    if not (files.header_unknown or files.header):
        return
    below = sample.after(int(files.header))
    in_columns = delimiter != WHITESPACE and not files.split
    if in_columns:
        refuse_numbered_columns(sample, skipped=files.header)
        refuse_numbered_columns(below, skipped=False)
    if files.header_unknown and not files.split:
        refuse_table(sample.rows, delimited=delimiter != WHITESPACE)
    if in_columns:
        refuse_row_numbers(sample.rows, skipped=files.header)
        refuse_padded_numbers(below.rows)
    refuse_title(below)


def _split_only_cell(cells: Cells, separator: str) -> Cells:
    rows = []
    for (cell, *others), line in zip(cells.rows, cells.lines, strict=True):
        if any(others):
            raise LineError(line, "there are several cells: name the one to --split with --items")
        rows.append(split_items(cell, separator))
    return Cells(rows, cells.lines)


def _delimiter(text: str, files: FileSettings) -> str:
    """The delimiter that splits the most lines."""
    if files.delimiter:
        return files.delimiter
    if files.format == "words":
        return WHITESPACE
    if files.split:
        return ","
    lines = _QUOTED_CELL.sub("_", text).split("\n")
    split = Counter({d: sum(d in line for line in lines) for d in DELIMITERS})
    (best, most), (second, next_most) = split.most_common(2)
    spaced = sum(len(line.split(maxsplit=1)) > 1 for line in lines)
    # Names have spaces far more often than words have commas.
    if files.format != "csv" and 4 * most < spaced:
        return WHITESPACE
    if most and most == next_most:
        raise InputError(f"both {best!r} and {second!r} could separate the items: give --delimiter")
    if most:
        return best
    if sum(bool(_SEVERAL_ITEMS.search(line)) for line in text.split("\n")) > 1:
        raise InputError(
            "each line is one cell, and so would be one item: give --format words if spaces "
            "separate the items, --split if something else does, or --delimiter , if nothing does"
        )
    return best if files.format == "csv" else WHITESPACE


def _same_delimiter(
    head: Block, rest: Iterator[Block], delimiter: str, files: FileSettings
) -> Iterator[Block]:
    """A pipe's first lines may be too few to show the delimiter: stop if more prove it wrong."""
    seen = head.text
    for block in rest:
        if len(seen) < _SAMPLE_CHARS and seen.count("\n") < SAMPLE_ROWS:
            seen += block.text
            if _delimiter(seen, files) != delimiter:
                reason = "items are separated differently from the lines before: give --delimiter"
                raise LineError(block.first_line, f"{reason}, or --format words")
        yield block
