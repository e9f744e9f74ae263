"""From decoded baskets to the records of the pack topic."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import zip_longest

import numpy as np

from driftset.arrays import Int64s
from driftset.baskets.decoded import Decoded
from driftset.batch import MILLISECOND
from driftset.clocks.ageing import InputClock, step_of, wall_clock
from driftset.kafka.names import partition_of
from driftset.kafka.publisher import Publisher
from driftset.streaming import codec
from driftset.streaming.config import Config
from driftset.streaming.intake.merge import NO_TIMESTAMP, Records
from driftset.streaming.pack import Pack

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
            events=decoded.events if self._config.input.each else None,
        )
        if self._config.timed and self._config.input.stream and decoded.baskets.times is not None:
            input_times = self._input_clock.observe(decoded.baskets.times, now)
            everything = replace(everything, input_times=input_times)
        timestamps = np.minimum(records.turns[decoded.rows], now)
        homes = np.array([partition_of(name, self._partitions) for name in decoded.streams], int)
        partitions = homes[decoded.stream_codes]
        values = {}
        for partition in np.flatnonzero(np.bincount(partitions)).tolist():
            rows = np.flatnonzero(partitions == partition)
            values[partition] = _encoded(everything.take(rows), timestamps[rows])
        self._write(values)

    def send_clock(self, clock: int) -> None:
        """Tell every partition, if it is time to, that all input before `clock` is in packs."""
        if not isinstance(window := self._config.mining.window, timedelta):
            return
        quiet = clock > self._last_basket + QUIET_AFTER
        every = max(CLOCK_EVERY, quiet * step_of(window // MILLISECOND) // 4)
        if clock >= self._last_clock + every:
            value = Pack.clock_record(clock, self._input_clock.time).encode()
            self._write({partition: iter([value]) for partition in range(self._partitions)})
            self._last_clock = clock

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
    if len(value) <= codec.MAX_RECORD_BYTES or len(pack) == 1:
        yield value
        return
    pieces = min(len(value) // codec.MAX_RECORD_BYTES + 1, len(pack))
    for rows in np.array_split(np.arange(len(pack)), pieces):
        yield from _encoded(pack.take(rows), timestamps[rows])
