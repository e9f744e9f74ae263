"""Many baskets in one record, on their way from the intake to a miner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import Batch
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

    def __len__(self) -> int:
        return len(self.offsets)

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
        )

    def encode(self) -> bytes:
        return codec.encode(vars(self) | {"baskets": self.baskets.dump()})

    @classmethod
    def decode(cls, value: bytes) -> Self:
        state = codec.decode(value)
        try:
            return cls(Batch.load(state.pop("baskets")), **state)
        except (KeyError, TypeError) as error:
            raise codec.MalformedError("it is not a pack") from error
