"""Many baskets in one record, on their way from the intake to a miner."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from driftset.arrays import Flags, Int32s, Int64s
from driftset.baskets.assembly.keys import Keys
from driftset.baskets.columns import one_each
from driftset.baskets.decoded import join_baskets
from driftset.batch import Batch
from driftset.clocks.ageing import NEVER
from driftset.streaming import codec

Awaited = dict[str, int | None]
"""Input partitions with unread records. For its own, a reader gives the next one's turn."""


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
    turns: Int64s | None = None
    """With several readers: the timestamps by which the baskets are merged with the others'."""
    awaited: Awaited | None = None

    @classmethod
    def empty(cls, **given: Any) -> Self:
        """A record without baskets, such as a clock record."""
        codes, offsets = np.zeros(0, np.int32), np.zeros(0, np.int64)
        return cls(Batch.of([]), [], codes, [], codes, offsets, 0, **given)

    @classmethod
    def join(cls, packs: Sequence[Self]) -> Self:
        """One or more packs, end to end."""
        if len(packs) == 1:
            return packs[0]
        joined: dict[str, Any] = {"time": max(pack.time for pack in packs)}
        for name, column in packs[0]._columns().items():
            parts = [getattr(pack, name) for pack in packs]
            if any(part is None for part in parts):
                joined[name] = None
            else:
                join = join_baskets if isinstance(column, Batch) else np.concatenate
                joined[name] = join(parts)
        for names, codes in (("streams", "stream_codes"), ("sources", "source_codes")):
            index: dict[str, int] = {}
            recoded = []
            for pack in packs:
                recode = [index.setdefault(name, len(index)) for name in getattr(pack, names)]
                recoded.append(np.array(recode, np.int32)[getattr(pack, codes)])
            joined |= {names: list(index), codes: np.concatenate(recoded)}
        return replace(packs[0], **joined)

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
        is_run = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        pack = self._slice(rows[0], rows[-1] + 1) if is_run else self.reordered(rows)
        streams = one_each(self.streams, pack.stream_codes).compact()
        return replace(pack, streams=streams.names, stream_codes=streams.codes)

    def reordered(self, rows: Int64s) -> Self:
        columns: dict[str, Any] = {
            name: column.take(rows) if isinstance(column, Batch) else column[rows]
            for name, column in self._columns().items()
        }
        return replace(self, **columns)

    def _slice(self, start: int, end: int) -> Self:
        columns: dict[str, Any] = {
            name: column.slice(start, end) if isinstance(column, Batch) else column[start:end]
            for name, column in self._columns().items()
        }
        return replace(self, **columns)

    def _columns(self) -> dict[str, Any]:
        """The fields that have a value for each basket."""
        return {
            n: value for n, value in vars(self).items() if isinstance(value, Batch | np.ndarray)
        }

    def encode(self) -> bytes:
        batches = {name: v.dump() for name, v in vars(self).items() if isinstance(v, Batch)}
        return codec.encode(vars(self) | batches)

    @classmethod
    def decode(cls, value: bytes) -> Self:
        """A field with a default may be missing, and one that is not known is passed over."""
        state = codec.decode(value)
        known = {field.name: state[field.name] for field in fields(cls) if field.name in state}
        try:
            batches = [n for n, v in known.items() if isinstance(v, dict) and n != "awaited"]
            known |= {name: Batch.load(known[name]) for name in batches}
            return cls(**known)
        except (KeyError, TypeError) as error:
            raise codec.MalformedError("it is not a pack") from error
