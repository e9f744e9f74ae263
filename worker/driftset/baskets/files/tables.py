"""Delimited files whose columns the options pick, by name or by number."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

from driftset.baskets.columns import Rejected, Rows, listed, one_each
from driftset.baskets.files.delimited import Cells, Row, csv_reader, split_cells
from driftset.baskets.files.header import find_header, ignored_places, place_of
from driftset.baskets.files.one_hot import flagged_items, is_index
from driftset.baskets.files.regular import regular_columns
from driftset.baskets.files.text import Block, Chunk, LineError
from driftset.batch import Batch, distinct_values
from driftset.errors import InputError
from driftset.settings.input import DEFAULT_ITEMS, FileSettings

_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


def read_table(
    head: Block, rest: Iterator[Block], names: list[str], files: FileSettings
) -> Iterator[Chunk]:
    """`names` are the columns that the options ask for."""
    names = [name for name in names if name or files.format != "one-hot"]
    delimiter, header, head = find_header(head, rest, names, files)
    table = _Table(delimiter, header, names, files)
    for block in chain([head], rest):
        yield table.regular_chunk(block) or table.chunk(split_cells(block, rest, delimiter))
    table.refuse_totals()


class _Table:
    def __init__(self, delimiter: str, header: Row, names: list[str], files: FileSettings) -> None:
        self._delimiter = delimiter
        self._header = header
        self._places = {name: place_of(name, header) for name in names}
        if (last := max(self._places.values(), default=0)) >= len(header):
            raise InputError(f"there is no column {last + 1}: the rows have {len(header)} cells")
        self._flag_places: list[int] = []
        if files.format == "one-hot":
            taken = {*self._places.values(), *ignored_places(files, header)}
            named = {at for at, name in enumerate(header) if name not in ("", "Unnamed: 0")}
            self._flag_places = sorted(named - taken)
            if not self._flag_places:
                raise InputError("no column is left for the items")
        self._read = sorted({*self._places.values(), *self._flag_places})
        self._last: tuple[Callable[[int], Row], Sequence[int]] | None = None

    def regular_chunk(self, block: Block) -> Chunk | None:
        """What `chunk` would give, but faster, if no row needs to be dropped or padded."""
        columns = regular_columns(block, self._delimiter, len(self._header), self._read)
        # A blank row or a repeated header would show in every column.
        if not columns or not any(
            {"", self._header[place]}.isdisjoint(map(str.strip, column.names))
            for place, column in columns.items()
        ):
            return None

        def row_at(index: int) -> Row:
            return next(csv_reader([block.lines[index]], self._delimiter))

        return self._chunk(columns, row_at, block.line_numbers)

    def chunk(self, cells: Cells) -> Chunk:
        width = len(self._header)
        if set(map(len, cells.rows)) != {width}:
            for row, line in zip(cells.rows, cells.lines, strict=True):
                if "".join(row[width:]).strip():
                    reason = f"{len(row)} cells under {width} column names"
                    raise LineError(line, f"{reason}: a cell that holds the delimiter needs quotes")
                row[width:] = []
                row += [""] * (width - len(row))  # some programs leave out empty cells at the end
        if self._header[0] in map(str.strip, map(itemgetter(0), cells.rows)):
            # Joined files repeat their header.
            cells = cells.where([list(map(str.strip, row)) != self._header for row in cells.rows])
        texts = {at: [row[at] for row in cells.rows] for at in self._read}
        columns = {at: one_each(*distinct_values(texts[at])) for at in self._read}
        return self._chunk(columns, cells.rows.__getitem__, cells.lines)

    def refuse_totals(self) -> None:
        if self._last:
            row_at, lines = self._last
            if _TOTAL.fullmatch(row_at(-1)[0].strip()) and not all(map(str.strip, row_at(-1))):
                raise LineError(lines[-1], "this looks like a row of totals: delete it")

    def _chunk(
        self, columns: dict[int, Batch], row_at: Callable[[int], Row], lines: Sequence[int]
    ) -> Chunk:
        rejected: Rejected = {}
        by_name = {name: columns[place] for name, place in self._places.items()}
        if self._flag_places:
            if not self._last and 0 in self._flag_places[:-1] and is_index(columns[0]):
                del self._flag_places[0]
            flags = [(self._header[place], columns[place]) for place in self._flag_places]
            by_name[DEFAULT_ITEMS] = flagged_items(flags, rejected)
        self._last = (row_at, lines) if lines else self._last

        def describe(row: int) -> str:
            return f"the row is {listed(row_at(row))}"

        return Chunk(Rows(len(lines), by_name.__getitem__, describe, rejected), lines)
