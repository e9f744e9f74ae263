"""From decoded baskets to the records of the pack topic."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from driftset.arrays import Int64s
from driftset.baskets.decoded import Decoded
from driftset.batch import MILLISECOND
from driftset.clocks.ageing import InputClock, step_of, wall_clock
from driftset.kafka.publisher import Publisher
from driftset.streaming import codec
from driftset.streaming.config import Config
from driftset.streaming.intake.merge import NO_TIMESTAMP, Records
from driftset.streaming.intake.partitioning import shares
from driftset.streaming.pack import Awaited, Pack

CLOCK_EVERY = 900  # milliseconds; a little under the length of an idle round
QUIET_AFTER = 10_000  # milliseconds without baskets, after which clock records come less often


class Packer:
    def __init__(self, publisher: Publisher, config: Config, partitions: int) -> None:
        self._publisher = publisher
        self._config = config
        self._partitions = partitions
        self._input_clock = InputClock()
        self._last_clock, self._last_basket = 0, wall_clock()

    def send(self, records: Records, decoded: Decoded) -> None:
        """Return once the baskets are stored, and all else that the publisher was given."""
        self._last_basket = now = wall_clock()
        everything = Pack(
            decoded.baskets,
            decoded.streams,
            decoded.stream_codes,
            [str(source) for source in records.sources],
            records.source_codes[decoded.rows],
            records.offsets[decoded.rows],
            time=NO_TIMESTAMP,
            turns=None if records.awaited is None else records.turns[decoded.rows],
            awaited=records.awaited,
            events=decoded.events if self._config.input.each else None,
        ).with_keys(decoded.keys)
        views = self._config.views
        if self._config.timed and (len(views) > 1 or views[0].input.stream):
            input_times = decoded.input_times(self._input_clock, now)
            everything = replace(everything, input_times=input_times)
        timestamps = np.minimum(records.turns[decoded.rows], now)
        values = {
            partition: _encoded(pack, timestamps[rows])
            for partition, rows, pack in shares(everything, self._config.views, self._partitions)
        }
        self._write(values)

    def send_clock(self, clock: int) -> None:
        """Tell every partition, if it is time to, that all input before `clock` is in packs."""
        source = self._config.input
        spans = [view.span for view in self._config.views if view.timed]
        wait = source.basket_wait // MILLISECOND if source.basket else 0
        is_quiet = clock > self._last_basket + wait + QUIET_AFTER
        if not (spans or wait):
            return
        every = max(CLOCK_EVERY, is_quiet * step_of(min(spans, default=2**62)) // 4)
        if clock >= self._last_clock + every:
            self._send_to_all(Pack.empty(clock=clock, input_time=self._input_clock.time))
            self._last_clock = clock

    def send_awaited(self, awaited: Awaited) -> None:
        """Partitions that get none of this reader's baskets must learn of its progress too."""
        self._send_to_all(Pack.empty(awaited=awaited))

    def _send_to_all(self, pack: Pack) -> None:
        value = pack.encode()
        self._write({partition: iter([value]) for partition in range(self._partitions)})

    def _write(self, values: dict[int, Iterator[bytes]]) -> None:
        """One pack a partition is in flight: a later one would lift the marks over a lost one."""
        for wave in zip_longest(*values.values()):
            for partition, value in zip(values, wave, strict=True):
                if value:
                    self._publisher.send(self._config.names.packs, value, partition=partition)
            self._publisher.confirm()
        self._publisher.confirm()


def _encoded(pack: Pack, timestamps: Int64s) -> Iterator[bytes]:
    """The pack in as many records as it takes. The input's limits let one basket always fit."""
    value = replace(pack, time=int(timestamps.max())).encode()
    starts = _record_starts(pack) if len(value) > codec.MAX_RECORD_BYTES else []
    if len(starts) < 2:
        yield value
        return
    pieces = min(len(value) // codec.MAX_RECORD_BYTES + 1, len(starts))
    cuts = [group[0] for group in np.array_split(starts, pieces)]
    for rows in np.split(np.arange(len(pack)), cuts[1:]):
        piece = pack.take(rows)
        if pack.turns is not None and (rest := rows[-1] + 1) < len(pack):
            unsent = [pack.sources[code] for code in np.unique(pack.source_codes[rest:]).tolist()]
            awaited = (pack.awaited or {}) | dict.fromkeys(unsent, int(pack.turns[rest]))
            piece = replace(piece, awaited=awaited)
        yield from _encoded(piece, timestamps[rows])


def _record_starts(pack: Pack) -> list[int]:
    """The rows that one event gives in several views stay together, as they share a mark."""
    events = pack.offsets if pack.events is None else pack.events
    places = np.stack([pack.source_codes, pack.offsets, events])
    return np.flatnonzero(np.diff(places, prepend=-1).any(axis=0)).tolist()
