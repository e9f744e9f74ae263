"""Files with an item a row. The rows may come in any order, so all are read first, as integers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from driftset.baskets.builder import BasketBuilder
from driftset.baskets.columns import Rejected, labels, merged
from driftset.baskets.decoded import Decoded
from driftset.baskets.text import Chunk, refuse_first
from driftset.batch import Batch, Int64s, offsets_of


def group_rows(
    chunks: Iterator[Chunk], key_columns: tuple[str, ...], builder: BasketBuilder
) -> tuple[Decoded, Int64s] | None:
    """The baskets in order of time, else of their first rows, and the line of each first row."""
    time = builder.settings.time
    pieces, line_pieces = [], []
    for chunk in chunks:
        rows = chunk.rows
        piece = {f"key {name}": labels(rows, name, "--basket") for name in key_columns}
        piece["items"] = builder.items(rows)
        if (streams := builder.streams(rows)) is not None:
            piece["key"] = streams
        if time:
            piece["time"] = labels(rows, time, "--time")
        refuse_first(rows.rejected, chunk.lines)
        pieces.append(piece)
        line_pieces.append(np.array(chunk.lines, np.int64))
    if not any(map(len, line_pieces)):
        return None
    lines = np.concatenate(line_pieces)
    columns = {name: Batch.join([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}

    first_rows, basket_of_row = _group([c for name, c in columns.items() if name.startswith("key")])
    times = None
    if time:
        rejected: Rejected = {}
        row_times = builder.times(columns["time"], rejected)
        refuse_first(rejected, lines)
        times = row_times[first_rows]
        np.minimum.at(times, basket_of_row, row_times)
    bounds = offsets_of(np.bincount(basket_of_row))
    baskets = merged(columns["items"], np.argsort(basket_of_row, kind="stable"), bounds)

    order = np.argsort(first_rows) if times is None else np.lexsort((first_rows, times))
    streams = columns["key"].take(first_rows[order]) if "key" in columns else None
    decoded = builder.finish(replace(baskets, times=times).take(order), streams, {})
    return decoded, lines[first_rows[order]]


def _group(keys: list[Batch]) -> tuple[Int64s, Int64s]:
    """The first row of each distinct combination of keys, and the combination of each row."""
    groups = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        combined = groups * len(key.names) + key.codes
        _, first_rows, groups = np.unique(combined, return_index=True, return_inverse=True)
    return first_rows, groups
