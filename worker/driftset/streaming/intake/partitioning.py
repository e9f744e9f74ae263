"""Which rows go to which partition of the pack topic."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from driftset.arrays import Flags, Int64s, offsets_of
from driftset.baskets.columns import one_each
from driftset.baskets.decoded import ANY_STREAM, DEFAULT_STREAM, is_any_stream
from driftset.batch import distinct_values
from driftset.kafka.names import partition_of
from driftset.settings.views import View, prefix_of, view_of
from driftset.streaming.pack import Pack


def shares(
    pack: Pack, views: Sequence[View], partitions: int
) -> Iterator[tuple[int, Int64s, Pack]]:
    """Each partition that gets rows, with their indices and their pack.

    A row goes to its stream's partition. If an earlier version may lie in another stream, all other
    partitions get a row that removes it.
    """
    by_name = {view.name: view for view in views}
    owners = [view_of(stream, by_name) for stream in pack.streams]
    homes, anywhere = [], []
    for stream, view in zip(pack.streams, owners, strict=True):
        source = view.input
        stream = stream if source.stream else prefix_of(view.name) + DEFAULT_STREAM
        homes.append(partition_of(stream, partitions))
        anywhere.append(bool(source.stream) and (source.ids_span_streams or is_any_stream(stream)))
    home = np.array(homes, np.int64)[pack.stream_codes]
    everywhere = np.array(anywhere, np.bool_)[pack.stream_codes]
    for partition in range(partitions) if any(anywhere) else sorted(set(homes)):
        rows = np.flatnonzero((home == partition) | everywhere)
        foreign = everywhere & (home != partition)
        share = _as_removals(pack, foreign, owners) if foreign.any() else pack
        yield partition, rows, share.take(rows)


def _as_removals(pack: Pack, rows: Flags, owners: list[View]) -> Pack:
    assert pack.removed is not None
    names = [*pack.streams, *(prefix_of(view.name) + ANY_STREAM for view in owners)]
    codes = np.where(rows, pack.stream_codes + len(pack.streams), pack.stream_codes)
    distinct, recode = distinct_values(names)
    streams = one_each(distinct, recode[codes]).compact()
    baskets = pack.baskets
    kept = baskets.codes[(~rows).repeat(baskets.lengths)]
    return replace(
        pack,
        baskets=replace(baskets, codes=kept, offsets=offsets_of(baskets.lengths * ~rows)),
        streams=streams.names,
        stream_codes=streams.codes,
        removed=pack.removed | rows,
    )
