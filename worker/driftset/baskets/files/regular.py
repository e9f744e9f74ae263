"""The quick way to a table's columns, which makes no Python string for a repeated cell."""

import re

import numpy as np

from driftset.baskets.columns import one_each
from driftset.baskets.files.delimited import WHITESPACE, plain_rows
from driftset.baskets.files.text import Block
from driftset.batch import Batch


def regular_columns(
    block: Block, delimiter: str, width: int, places: list[int]
) -> dict[int, Batch] | None:
    """The columns at these places, if each line is a row of `width` cells with tidy quotes."""
    if delimiter == WHITESPACE:
        return None
    if '"' not in block.text and width <= 2 * len(places):
        return plain_columns(block, delimiter, width, places)  # as quick, and needs no import
    try:
        import pyarrow as pa
        from pyarrow import csv
    except ImportError:
        return plain_columns(block, delimiter, width, places)
    if not _tidily_quoted(block.text, delimiter):
        return None
    data, names = block.text.encode(), list(map(str, range(width)))
    types = {names[place]: pa.dictionary(pa.int32(), pa.string()) for place in places}
    try:
        [table] = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(column_types=types, include_columns=list(types)),
        ).to_batches()
    except ValueError:
        return None
    if len(table) != len(block.line_numbers):
        return None
    return {
        place: one_each(
            column.dictionary.to_pylist(), np.from_dlpack(column.indices).astype(np.int32)
        )
        for place, column in zip(places, table.columns, strict=True)
    }


def plain_columns(
    block: Block, delimiter: str, width: int, places: list[int]
) -> dict[int, Batch] | None:
    """For blocks without quotes. Unlike pyarrow, it numbers the cells of every column."""
    if not (rows := plain_rows(block, delimiter)) or (rows.lengths != width).any():
        return None
    return {place: one_each(rows.names, rows.codes[place::width]).compact() for place in places}


def _tidily_quoted(text: str, delimiter: str) -> bool:
    """Whether each quote belongs to a cell that is quoted from end to end, on one line."""
    inside = rf"[^{re.escape(delimiter)}\n]"
    quoted_cell = rf'"(?<!{inside}")(?:[^"\n]++|"")*+"(?!{inside})'
    return '"' not in text or '"' not in re.sub(quoted_cell, "", text)
