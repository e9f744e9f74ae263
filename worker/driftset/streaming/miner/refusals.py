"""Dead letters for baskets that a miner refuses. Packs lack the records, so they are read again."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec

from driftset.baskets.limits import too_many_streams
from driftset.streaming.config import Config
from driftset.streaming.pack import Pack
from driftset.streaming.topics.dead_letters import Letter
from driftset.streaming.topics.offsets import PartitionLookup, Source
from driftset.streaming.topics.scan import place_of, scan

Baskets = dict[int, tuple[str, tuple[str, ...]]]
"""The stream and the items, by rising offset."""


def letters_for(packs: list[Pack], config: Config) -> Iterator[Letter]:
    refused: defaultdict[str, Baskets] = defaultdict(dict)
    for pack in packs:
        columns = (pack.source_codes.tolist(), pack.offsets.tolist(), pack.stream_codes.tolist())
        for source, offset, stream, items in zip(*columns, pack.baskets, strict=True):
            refused[pack.sources[source]][offset] = pack.streams[stream], items
    for name, baskets in refused.items():
        yield from _letters(Source.parse(name), baskets, config)


def _letters(source: Source, baskets: Baskets, config: Config) -> Iterator[Letter]:
    limit, last = config.input.max_streams, max(baskets)
    if PartitionLookup(config.connection).exists(source):
        for record in scan(config.connection, source.topic, source.partition, min(baskets)):
            *_, offset = place_of(record)
            if basket := baskets.pop(offset, None):
                yield Letter.of(record, too_many_streams(basket[0], limit))
            if offset >= last:
                break
    for offset, (stream, items) in baskets.items():  # the record is gone, but not its basket
        reason, value = too_many_streams(stream, limit), msgspec.json.encode({"items": items})
        yield Letter(source.topic, source.partition, offset, reason, stream.encode(), value)
