"""From batches to the rows that are assembled one by one, and from baskets back to batches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.baskets.assembly.basket import Basket
from driftset.baskets.assembly.grouping import merge_rows, number_baskets, number_sessions
from driftset.baskets.assembly.keys import names_of
from driftset.batch import Batch
from driftset.results.itemsets import Items

SOURCES = 2**20
"""An origin is the offset of a record times this, plus the index of its partition."""


class Row(NamedTuple):
    """A record, or several that belong to one basket."""

    stream: str
    key: str
    items: Items
    target: bool
    start: int
    end: int
    origin: int


def as_batch(baskets: Sequence[Row | Basket], items: Sequence[Items] | None = None) -> Batch:
    """With their own items, or with those of an earlier moment."""
    offsets, sources = np.divmod(np.array([basket.origin for basket in baskets], np.int64), SOURCES)
    return replace(
        Batch.of([basket.items for basket in baskets] if items is None else items),
        times=np.array([basket.start for basket in baskets], np.int64),
        targets=np.array([basket.target for basket in baskets], np.bool_),
        origins=np.column_stack([sources, offsets]),
    )


def rows_of(
    rows: Batch, streams: Sequence[str], stream_codes: Int32s, keys: Batch, ends: Int64s | None
) -> Iterator[Row]:
    zeros = [0] * len(rows)
    shared: dict[int, int] = {}
    starts = zeros if rows.times is None else _as_objects(rows.times, shared)
    return map(
        Row,
        map(streams.__getitem__, stream_codes.tolist()),
        names_of(keys),
        rows,
        [False] * len(rows) if rows.targets is None else rows.targets.tolist(),
        starts,
        starts if ends is None else _as_objects(ends, shared),
        zeros if rows.origins is None else (rows.origins @ [1, SOURCES]).tolist(),
    )


def _as_objects(times: Int64s, shared: dict[int, int]) -> list[int]:
    """Equal times become one object, as a million open baskets may hold them."""
    values = times.tolist()
    return list(map(shared.setdefault, values, values))


def merged_rows(
    rows: Batch, streams: Sequence[str], stream_codes: Int32s, keys: Batch, gap: int | None
) -> Iterator[Row]:
    """One row for each basket or session, since a row costs far more here than in an array."""
    owners, firsts = number_baskets([keys.codes, stream_codes])
    ends = None
    if gap and rows.times is not None:
        owners, firsts = number_sessions(owners, rows.times, gap)
        np.maximum.at(ends := rows.times[firsts], owners, rows.times)
    baskets = merge_rows(rows, owners, firsts)
    return rows_of(baskets, streams, stream_codes[firsts], keys.take(firsts.astype(int)), ends)
