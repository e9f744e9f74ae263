"""The quick way to the cells of a long block, which makes no Python string for a repeated one.

It gives what `split_cells` gives, or nothing: irregular blocks are left to the csv module.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int64s
from driftset.baskets.files.delimited import WHITESPACE
from driftset.baskets.files.text import Block
from driftset.batch import Batch

MIN_LINES = 500
"""Fewer are not worth loading a kernel for."""
_QUOTE, _LINE_FEED = b'"\n'


@dataclass(frozen=True)
class _Cells:
    text: NDArray[np.uint8]
    spans: Int64s
    offsets: Int64s
    """Where each line starts among the cells."""
    has_quotes: bool

    @classmethod
    def of(cls, block: Block, delimiter: str) -> Self | None:
        """None unless each quote belongs to a cell that is quoted from end to end, on one line."""
        if len(block.line_numbers) < MIN_LINES or not delimiter.isascii():
            return None
        text = np.frombuffer(block.text.encode(errors="replace"), np.uint8)
        ends = np.flatnonzero((text == ord(delimiter)) | (text == _LINE_FEED))
        if has_quotes := '"' in block.text:
            quotes = np.flatnonzero(text == _QUOTE)
            quoted = quotes.searchsorted(ends) & 1 == 1
            beside = np.append(text[quotes[::2] - 1], text[quotes[1::2] + 1])
            tidy = np.isin(beside, [ord(delimiter), _LINE_FEED, _QUOTE]).all()
            if not tidy or (text[ends[quoted]] == _LINE_FEED).any():
                return None
            ends = ends[~quoted]
        offsets = np.append(0, np.flatnonzero(text[ends] == _LINE_FEED) + 1)
        return cls(text, np.column_stack([np.append(0, ends[:-1] + 1), ends]), offsets, has_quotes)

    def numbered(self, which: slice, offsets: Int64s) -> Batch:
        from driftset.baskets.spans import number_spans

        spans = self.spans[which].copy()
        if self.has_quotes:
            is_quoted = self.text[spans[:, 0]] == _QUOTE
            spans[:, 0] += is_quoted
            spans[:, 1] -= is_quoted
        distinct, codes = number_spans(self.text, spans)
        return Batch(distinct.decode().replace('""', '"').split("\n"), codes, offsets)


def regular_rows(block: Block, delimiter: str) -> Batch | None:
    """Each line's cells, if none of the lines is blank."""
    if not (cells := _Cells.of(block, delimiter)):
        return None
    rows = cells.numbered(slice(None), cells.offsets)
    if delimiter == WHITESPACE and re.search(r"\s", "".join(rows.names)):
        return None
    filled = np.fromiter(map(bool, map(str.strip, rows.names)), np.bool_, len(rows.names))
    return rows if np.logical_or.reduceat(filled[rows.codes], rows.offsets[:-1]).all() else None


def regular_columns(
    block: Block, delimiter: str, width: int, places: list[int]
) -> dict[int, Batch] | None:
    """The columns at these places, if each line has `width` cells."""
    cells = None if delimiter == WHITESPACE else _Cells.of(block, delimiter)
    if not cells or (np.diff(cells.offsets) != width).any():
        return None
    offsets = np.arange(len(cells.offsets))
    return {place: cells.numbered(slice(place, None, width), offsets) for place in places}
