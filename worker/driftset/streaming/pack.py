"""Many baskets in one record, on their way from the intake to a miner."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s
from driftset.baskets.assembly.keys import Keys
from driftset.batch import Batch
from driftset.clocks.ageing import NEVER
from driftset.streaming import codec


@dataclass(frozen=True)
class Pack:
    """Basket `i` is of stream `streams[stream_codes[i]]`, and was read from the input partition
    `sources[source_codes[i]]` at `offsets[i]`.
    """

    baskets: Batch
    streams: Sequence[str]
    stream_codes: Int32s
    sources: Sequence[str]
    source_codes: Int32s
    offsets: Int64s
    time: int
    """The newest Kafka timestamp of its baskets' records: the clock of stream expiry."""
    events: Int64s | None = None
    """Where a record holds several baskets: each one's index in its record."""
    input_times: Int64s | None = None
    """For a time window: the time that the whole input had reached at each basket."""
    basket_keys: Batch | None = None
    ids: Batch | None = None
    removed: Flags | None = None
    """These three are the `keys` of rows that the miner has yet to assemble into baskets."""
    clock: int | None = None
    """Makes this a clock record: all input written before this wall-clock time is in packs."""
    input_time: int = NEVER
    """In a clock record: the time that the whole input has reached."""

    @classmethod
    def clock_record(cls, clock: int, input_time: int) -> Self:
        codes, offsets = np.zeros(0, np.int32), np.zeros(0, np.int64)
        return cls(
            Batch.of([]), [], codes, [], codes, offsets, 0, clock=clock, input_time=input_time
        )

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def keys(self) -> Keys | None:
        return None if self.removed is None else Keys(self.basket_keys, self.ids, self.removed)

    def with_keys(self, keys: Keys | None) -> Self:
        if keys is None:
            return self
        return replace(self, basket_keys=keys.baskets, ids=keys.ids, removed=keys.removed)

    def take(self, rows: Int64s) -> Self:
        """The baskets at these rising indices, and only the streams that they are of."""
        if len(rows) == len(self):
            return self
        used, stream_codes = np.unique(self.stream_codes[rows], return_inverse=True)
        return replace(
            self,
            baskets=self.baskets.take(rows),
            streams=[self.streams[code] for code in used.tolist()],
            stream_codes=stream_codes.astype(np.int32),
            source_codes=self.source_codes[rows],
            offsets=self.offsets[rows],
            events=None if self.events is None else self.events[rows],
            input_times=None if self.input_times is None else self.input_times[rows],
        ).with_keys(self.keys and self.keys.take(rows))

    def encode(self) -> bytes:
        batches = {name: v.dump() for name, v in vars(self).items() if isinstance(v, Batch)}
        return codec.encode(vars(self) | batches)

    @classmethod
    def decode(cls, value: bytes) -> Self:
        """A field with a default may be missing, and one that is not known is passed over."""
        state = codec.decode(value)
        known = {field.name: state[field.name] for field in fields(cls) if field.name in state}
        try:
            known |= {name: Batch.load(v) for name, v in known.items() if isinstance(v, dict)}
            return cls(**known)
        except (KeyError, TypeError) as error:
            raise codec.MalformedError("it is not a pack") from error
