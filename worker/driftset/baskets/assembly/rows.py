"""From batches to the rows that are assembled one by one, and from baskets back to batches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np
from msgspec import Struct

from driftset.arrays import Int32s, Int64s
from driftset.baskets.assembly.basket import Basket
from driftset.baskets.assembly.grouping import merge_rows, number_baskets, number_sessions
from driftset.baskets.assembly.keys import Keys
from driftset.batch import Batch
from driftset.clocks.ageing import NEVER
from driftset.mining.window.repeats import without_repeats
from driftset.results.itemsets import Items

SOURCES = 2**20
"""An origin is the offset of a record times this, plus the index of its partition."""

_MAX_NAMES = 200_000
_names: dict[str, str] = {}


class Row(Struct, gc=False):
    """A record, or several that belong to one basket."""

    stream: str
    key: str
    items: Items
    target: bool
    start: int
    end: int
    """The earliest and the latest time, or NEVER in a file without times."""
    origin: int
    id: str | None
    removed: bool


def as_rows(
    rows: Batch, streams: Sequence[str], stream_codes: Int32s, keys: Keys, gap: int | None
) -> Iterator[Row]:
    """Row `i` is of `streams[stream_codes[i]]`, and `gap` ends a session.

    Without ids, the rows of a basket or session become one, as a row costs far less in an array.
    """
    ends = rows.times
    if keys.baskets and not keys.ids:
        owners, firsts = number_baskets([keys.baskets.codes, stream_codes])
        ends = None
        if gap and rows.times is not None:
            owners, firsts = number_sessions(owners, rows.times, gap)
            np.maximum.at(ends := rows.times[firsts], owners, rows.times)
        rows = without_repeats(merge_rows(rows, owners, firsts))
        stream_codes, keys = stream_codes[firsts], keys.take(firsts.astype(np.int64))
    labels = keys.baskets or keys.ids
    assert labels is not None
    items, offsets = tuple(_each(shared(rows.names), rows.codes)), rows.offsets.tolist()
    times: dict[int, int] = {}
    starts = [NEVER] * len(rows) if rows.times is None else _as_objects(rows.times, times)
    return map(
        Row,
        _each(shared(streams), stream_codes),
        _each(labels.names, labels.codes),
        map(items.__getitem__, map(slice, offsets, offsets[1:])),
        repeat(False) if rows.targets is None else rows.targets.tolist(),
        starts,
        starts if ends is None else _as_objects(ends, times),
        repeat(0) if rows.origins is None else (rows.origins @ [1, SOURCES]).tolist(),
        _each(keys.ids.names, keys.ids.codes) if keys.ids else repeat(None),
        keys.removed.tolist(),
    )


def _each(names: Sequence[str], codes: Int32s) -> list[str]:
    each: list[str] = np.fromiter(names, object, len(names)).take(codes).tolist()
    return each


def _as_objects(times: Int64s, known: dict[int, int]) -> list[int]:
    """Equal times become one object, as a million open baskets may hold them."""
    values = times.tolist()
    return list(map(known.setdefault, values, values))


def shared(names: Sequence[str]) -> list[str]:
    """The same names, as objects that other baskets hold too. `sys.intern` may never free one."""
    if len(_names) > _MAX_NAMES:
        _names.clear()
    return list(map(_names.setdefault, names, names))


def as_batch(baskets: Sequence[Row | Basket], items: Sequence[Items] | None = None) -> Batch:
    """With their own items, or with those of an earlier moment."""
    offsets, sources = np.divmod(np.array([basket.origin for basket in baskets], np.int64), SOURCES)
    times = np.array([basket.start for basket in baskets], np.int64)
    return replace(
        Batch.of_names([basket.items for basket in baskets] if items is None else items),
        times=None if NEVER in times else times,
        targets=np.array([basket.target for basket in baskets], np.bool_),
        origins=np.column_stack([sources, offsets]),
    )
