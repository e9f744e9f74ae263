"""From blocks of delimited text to rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, compress, islice
from operator import itemgetter

from driftset.baskets.limits import MAX_RECORD_BYTES
from driftset.baskets.text import Block, LineError

DELIMITERS = ",;\t|"
SAMPLE_ROWS = 200

_PADDED_QUOTE = re.compile('" +\n')

Row = list[str]


@dataclass(frozen=True)
class Cells:
    """Rows that are not blank, and the line on which each starts."""

    rows: list[Row]
    lines: Sequence[int]

    def where(self, kept: list[bool]) -> "Cells":
        return Cells(list(compress(self.rows, kept)), list(compress(self.lines, kept)))


def split_words(block: Block) -> Cells:
    rows = list(map(str.split, block.lines()))
    cells = Cells(rows, range(block.first_line, block.first_line + len(rows)))
    return cells if all(rows) else cells.where(list(map(bool, rows)))


def split_cells(blocks: Iterable[Block], delimiter: str) -> Iterator[Cells]:
    unfinished = None
    for block in blocks:
        if unfinished:
            block = Block(unfinished.first_line, unfinished.text + block.text)
        cells, unfinished = _split_block(block, delimiter)
        # Nearly every row shows by its first cell that it is not blank.
        if not (all(cells.rows) and all(map(str.strip, map(itemgetter(0), cells.rows)))):
            cells = cells.where([not _is_blank(row) for row in cells.rows])
        yield cells
        if unfinished and len(unfinished.text) > MAX_RECORD_BYTES:
            break
    if unfinished:
        raise LineError(unfinished.first_line, "a quote is opened and never closed")


def _is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def _split_block(block: Block, delimiter: str) -> tuple[Cells, Block | None]:
    """The block's whole rows, and its last lines if they end inside quotes."""
    lines = io.StringIO(_PADDED_QUOTE.sub('"\n', block.text)).readlines()
    rows: list[Row] = []
    failure = None
    try:
        rows.extend(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        failure = str(error)
    if len(rows) == len(lines):
        return Cells(rows, range(block.first_line, block.first_line + len(rows))), None
    heights = (1 + "".join(row).count("\n") for row in rows)
    *starts, next_line = accumulate(heights, initial=block.first_line)
    if failure is None:
        return Cells(rows, starts), None
    if failure != "unexpected end of data":
        raise LineError(next_line, f"a quote is misplaced or a cell too long ({failure})")
    return Cells(rows, starts), Block(next_line, "".join(lines[next_line - block.first_line :]))


def sample_rows(text: str, delimiter: str) -> list[Row]:
    """The first rows that are not blank, read leniently, to see whether a delimiter suits."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(islice((row for row in reader if not _is_blank(row)), SAMPLE_ROWS))
    return rows
