"""Files with a basket a line, separated by whitespace or by a delimiter."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from driftset.baskets.columns import Rows
from driftset.baskets.files.delimited import (
    SAMPLE_ROWS,
    WHITESPACE,
    Cells,
    Row,
    choose_delimiter,
    split_cells,
    take_header,
    unquoted,
)
from driftset.baskets.files.header import ignored_places
from driftset.baskets.files.lookalikes import refuse_lookalike, warn_of_title
from driftset.baskets.files.regular import regular_rows
from driftset.baskets.files.text import Block, Chunk, LineError
from driftset.baskets.lists import printed_list, split_items
from driftset.batch import Batch
from driftset.errors import InputError
from driftset.settings.input import FileSettings, InputSettings

log = logging.getLogger(__name__)

_SEVERAL_ITEMS = re.compile(r"\S[\s,;|]+\S")
_SAMPLE_CELLS = 20_000  # very long lines are judged by fewer of them


def read_lines(
    head: Block, rest: Iterator[Block], source: InputSettings, files: FileSettings
) -> Iterator[Chunk]:
    split_whole_lines = source.split and files.format != "words" and not files.ignore
    delimiter = (
        (files.delimiter or ",") if split_whole_lines else choose_delimiter(head.text, files)
    )
    top = head.text
    header, head = take_header(head, delimiter) if files.header else ([], head)
    if header and _stands_apart(header, top := top.removesuffix(head.text), head, delimiter):
        without_seams = partial(_without_seams, header, top, delimiter)
        head, rest = without_seams(head), map(without_seams, rest)
    if _are_lists(list(filter(None, head.lines[:SAMPLE_ROWS]))):
        yield from (_printed_lists(block, source.split or ",") for block in chain([head], rest))
        return
    ignored = ignored_places(files, header)

    def kept(row: Row) -> Row:
        return [cell for at, cell in enumerate(row) if at not in ignored]

    sample = Cells([], [])
    for block in chain([head], rest):
        if "# " in block.text:  # joined files have comments at each seam
            block = Block(block.first_line, re.sub(r"(?m)^# .*", "", block.text))
        if delimiter == WHITESPACE and files.format == "auto" and not files.delimiter:
            _refuse_delimiters(block)
        sampled = len(sample.rows) == SAMPLE_ROWS or sum(map(len, sample.rows)) >= _SAMPLE_CELLS
        if sampled and not (ignored or source.split) and (rows := regular_rows(block, delimiter)):
            yield _chunk(rows, block.line_numbers)
            continue
        cells = split_cells(block, rest, delimiter)
        if ignored:
            cells = Cells(list(map(kept, cells.rows)), cells.lines)
        if source.split:
            cells = _split_only_cell(cells, source.split)
        if not sampled:
            room = SAMPLE_ROWS - len(sample.rows)
            sample = Cells(sample.rows + cells.rows[:room], [*sample.lines, *cells.lines[:room]])
            if not (source.split or files.delimiter or delimiter == WHITESPACE):
                _refuse_single_cells(sample.rows)
            if files.header or files.header_unknown:
                in_columns = delimiter != WHITESPACE and not source.split
                refuse_lookalike(sample, kept(header) or None, source, in_columns=in_columns)
        yield _chunk(cells.rows, cells.lines)
    if files.header or files.header_unknown:
        warn_of_title(sample, skipped_header=bool(files.header))


def _stands_apart(header: Row, line: str, head: Block, delimiter: str) -> bool:
    """Whether a line that equals the header is a seam of joined files, and cannot be a basket."""
    rare = 4 * head.text.count(line) <= len(head.lines)
    return rare and not _shares_items(header, _without(line, head), delimiter)


def _without_seams(header: Row, line: str, delimiter: str, block: Block) -> Block:
    """Each block is judged anew, as items may first be sold late in a file."""
    if line not in block.text:
        return block
    others = _without(line, block)
    if others.text == block.text or _shares_items(header, others, delimiter):
        return block
    pairs = enumerate(zip(block.lines, others.lines, strict=False), block.first_line)
    number = next(number for number, (old, new) in pairs if old != new)
    log.warning("Line %d repeats the header, and is skipped as a seam of joined files", number)
    return others


def _shares_items(header: Row, block: Block, delimiter: str) -> bool:
    """Among numbered items, a header such as `0,1,2` may be a basket too."""
    names = {*map(str.strip, header)} - {""}
    cells = {*map(str.strip, re.split(f'[\n"{re.escape(delimiter)}]', block.text))}
    return bool(names & cells) or ("".join(names).isdigit() and any(map(str.isdigit, cells)))


def _without(line: str, block: Block) -> Block:
    """Blank lines take its places, so that the others keep their numbers."""
    text = re.sub(f"(?m)^{re.escape(line)}", "\n" * line.count("\n"), block.text)
    return Block(block.first_line, text)


def _chunk(baskets: list[Row] | Batch, lines: Sequence[int]) -> Chunk:
    return Chunk(Rows(len(lines), lambda _: baskets, lambda _: "the line is blank"), lines)


def _are_lists(lines: list[str]) -> bool:
    """Whether the lines are lists as a program prints them, and not the cells of a CSV file."""
    starts = {line[:2] for line in lines}
    if "['" in starts and '"[' not in starts:
        return True
    return bool(lines) and all(printed_list(line, ",") is not None for line in lines)


def _printed_lists(block: Block, separator: str) -> Chunk:
    baskets, lines = [], []
    for number, line in enumerate(block.lines, block.first_line):
        if (basket := printed_list(line, separator)) is not None:
            baskets.append(basket)
            lines.append(number)
        elif line.strip():
            raise LineError(number, "not a list like the other lines: for a header, give --header")
    return _chunk(baskets, lines)


def _split_only_cell(cells: Cells, separator: str) -> Cells:
    for row, line in zip(cells.rows, cells.lines, strict=True):
        if any(row[1:]):
            raise LineError(line, "there are several cells: name the one to --split with --items")
    return Cells([split_items("".join(row), separator) for row in cells.rows], cells.lines)


def _refuse_delimiters(block: Block) -> None:
    """Among words, `milk,brown` may be one item, or the ends of two that have spaces."""
    if any(mark in block.text for mark in ",;|") or ("\t" in block.text and " " in block.text):
        for number, line in enumerate(block.lines, block.first_line):
            if mark := re.search(r"[,;|]|(?<=[^\W\d])\t(?=\w)", unquoted(line)):
                choice = "give --format csv if it separates items, or --format words if spaces do"
                raise LineError(number, f"few lines have a {mark[0]!r}: {choice}")


def _refuse_single_cells(rows: list[Row]) -> None:
    single = not any(any(row[1:]) for row in rows)
    spaced = [row[0] for row in rows if row and _SEVERAL_ITEMS.search(row[0])]
    if single and len(spaced) > 1:
        raise InputError(
            "each line is one cell, and so would be one item: give --format words if spaces "
            "separate the items, --split if something else does, or --delimiter , if nothing does"
        )
