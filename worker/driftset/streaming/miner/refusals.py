"""Dead letters for baskets that a miner leaves out. Their records are read again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import orjson

from driftset.baskets.assembly.assembler import TOO_LARGE
from driftset.baskets.limits import too_many_streams
from driftset.baskets.times import format_time
from driftset.pipeline import LeftOut
from driftset.streaming.config import Config
from driftset.streaming.topics.dead_letters import Letter
from driftset.streaming.topics.offsets import PartitionLookup, Source
from driftset.streaming.topics.scan import place_of, records_at

Baskets = dict[int, tuple[str, tuple[str, ...], str]]
"""The stream, the items and the reason, by offset."""


def letters_for(
    left_out: list[LeftOut], sources: Sequence[str], config: Config
) -> Iterator[Letter]:
    """One for each record. The baskets' origins are an index into `sources`, and an offset."""
    by_source: defaultdict[int, Baskets] = defaultdict(dict)
    for group in left_out:
        assert group.baskets.origins is not None
        # The rest of the record may have counted, which matters to whoever sends it again.
        part = f"view {group.stream.partition('/')[0]}: " * bool(config.view_options.views)
        part += "an event (the good ones are taken): " * bool(config.input.each)
        origins = group.baskets.origins[:, :2].tolist()  # an amender adds a column
        for row, ((source, offset), items) in enumerate(zip(origins, group.baskets, strict=True)):
            basket = group.stream, items, part + _reason(group, row, config)
            if config.input.basket and group.reason != "no room":  # no one record holds it all
                yield _letter(Source.parse(sources[source]), offset, *basket)
            else:
                by_source[source][offset] = basket
    if by_source:
        yield from _letters({Source.parse(sources[s]): b for s, b in by_source.items()}, config)


def _reason(group: LeftOut, row: int, config: Config) -> str:
    if group.reason == "no room":
        return too_many_streams(group.stream, config.input.max_streams)
    if group.reason == "failed":
        return f"the stream {group.stream!r} failed while it took this basket: see the worker's log"
    if group.reason == "too large":
        return TOO_LARGE
    if group.reason == "endless":
        return "the basket has had no pause for over a day, or for ten times --basket-wait"
    assert group.baskets.times is not None
    time = format_time(int(group.baskets.times[row]))
    if group.reason == "late":
        return f"the basket is late: its time {time} had left the window when it came"
    return f"the time {time} is far ahead of the baskets around it: its clock seems wrong"


def _letters(by_source: dict[Source, Baskets], config: Config) -> Iterator[Letter]:
    if existing := PartitionLookup(config.connection).existing(by_source):
        for source, record in records_at(config.connection, {s: by_source[s] for s in existing}):
            *_, reason = by_source[source].pop(place_of(record)[2])
            yield Letter.of(record, reason)
    for source, baskets in by_source.items():
        for offset, basket in baskets.items():  # the record is gone, but not its basket
            yield _letter(source, offset, *basket)


def _letter(
    source: Source, offset: int, stream: str, items: tuple[str, ...], reason: str
) -> Letter:
    value = orjson.dumps({"items": items})
    return Letter(source.topic, source.partition, offset, reason, stream.encode(), value)
