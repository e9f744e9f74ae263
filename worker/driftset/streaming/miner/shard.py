"""The streams of one pack partition: a function of the packs so far, with no I/O."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Self

import numpy as np

from driftset import pipeline
from driftset.arrays import Int64s
from driftset.baskets.assembly.keys import adding
from driftset.baskets.decoded import by_stream
from driftset.batch import MILLISECOND, State
from driftset.clocks.ageing import NEVER
from driftset.router import Router
from driftset.settings.worker import ExpirySettings
from driftset.streaming.config import load_settings, load_view, views_in
from driftset.streaming.miner.marks import HighWaterMarks
from driftset.streaming.miner.merger import Merger
from driftset.streaming.miner.names import SharedNames
from driftset.streaming.pack import Pack

SWEEPS_PER_EXPIRY = 4
# Packs are joined before they are mined, but not the whole log of a large window at a recovery.
JOINED_BASKETS, JOINED_PER_STREAM = 100_000, 1_000


@dataclass(frozen=True)
class Expired:
    streams: list[str]


Result = pipeline.Result | Expired


class Shard:
    """Drops repeats, limits the number of streams and expires them. The router does the rest."""

    def __init__(self, settings: State, epoch: int, offset: int) -> None:
        self.settings = settings
        """Those that the results depend on, in their stored form."""
        self.offset = offset
        """The offset of the next pack."""
        views = list(starmap(load_view, views_in(settings).items()))
        self.router = Router(views, epoch, isolating=True)
        self._expiry = load_settings(ExpirySettings, settings).stream_expiry
        self.marks = HighWaterMarks()
        self._merger = Merger()
        self._names = SharedNames()
        self._last_seen: dict[str, int] = {}
        self.time = 0
        """The newest Kafka timestamp of the input."""
        self.clock = 0
        """The wall clock of the last clock record: all input written before then has been taken."""

    @property
    def epoch(self) -> int:
        return self.router.epoch

    def add(self, packs: Iterable[Pack], every: int | None = None) -> Iterator[Result]:
        """Take the next packs. How they are grouped into calls changes no stream's results."""
        self.router.every = every
        accepted: list[Pack] = []
        joined = 0
        for pack in self._in_order(packs):
            # In a backlog one pack may span more than the expiry, so its own streams are not idle.
            idle = sorted(self._advance_time(pack.time).difference(pack.streams))
            if (
                idle
                or pack.clock
                or joined > JOINED_BASKETS + JOINED_PER_STREAM * len(self._last_seen)
            ):
                yield from self._mine(accepted)
                accepted, joined = [], 0
            if idle:
                yield self.expire(idle)
            if pack.clock:
                # After an outage, baskets from long after the record's clock may have come first.
                self.clock = max(self.clock, pack.clock, self.time)
                yield from self.router.pause(pack.input_time, self.clock)
                continue
            taken, refused = self._admit(pack)
            if taken.keys:  # one at a time, as each has its own moment
                yield from self._assemble(taken)
            else:
                accepted.append(taken)
                joined += len(taken)
            if refused:
                baskets = self.marks.with_origins(refused)
                for stream, batch in by_stream(baskets, refused.streams, refused.stream_codes):
                    yield pipeline.LeftOut(stream, batch, "no room")
        yield from self._mine(accepted)

    def _in_order(self, packs: Iterable[Pack]) -> Iterator[Pack]:
        for pack in packs:
            yield from self._merger.add(self.marks.without_repeats(pack))

    def _admit(self, pack: Pack) -> tuple[Pack, Pack | None]:
        """Split off the streams past the limit. Those that came first get the places."""
        known = np.array(list(map(self.router.serves, pack.streams)), np.bool_)
        pack = pack.take(np.flatnonzero(known[pack.stream_codes]))
        adds = adding(pack.keys, len(pack))
        codes, first_rows = np.unique(pack.stream_codes[adds], return_index=True)
        admitted = np.zeros(len(pack.streams), np.bool_)
        for code in codes[first_rows.argsort()].tolist():
            stream = pack.streams[code]
            if stream in self._last_seen or len(self._last_seen) < self.settings["max_streams"]:
                self._last_seen[stream] = self.time
                admitted[code] = True
        if (rows := admitted[pack.stream_codes] | ~adds).all():
            return pack, None
        return pack.take(np.flatnonzero(rows)), pack.take(np.flatnonzero(~rows))

    def _assemble(self, pack: Pack) -> Iterator[Result]:
        rows, clock = self.marks.with_origins(pack), max(self.time, self.clock)
        streams = pack.streams, pack.stream_codes
        yield from self.router.add(rows, *streams, pack.input_times, pack.keys, clock)

    def _mine(self, packs: list[Pack]) -> Iterator[Result]:
        """All in one batch, since a call to a pipeline has a fixed cost."""
        if not (packs := [pack for pack in packs if pack]):
            return
        if any(pack.input_times is not None for pack in packs):  # those of format 1 have none
            packs = [replace(pack, input_times=_input_times(pack)) for pack in packs]
        pack = self._names.join(packs)
        baskets = self.marks.with_origins(pack)
        yield from self.router.add(baskets, pack.streams, pack.stream_codes, pack.input_times)

    def _advance_time(self, time: int) -> set[str]:
        """Give the streams that have been idle for too long; looked for a few times an expiry."""
        before, self.time = self.time, max(self.time, time)
        if self._expiry is None:
            return set()
        expiry = self._expiry / MILLISECOND
        if before * SWEEPS_PER_EXPIRY // expiry == self.time * SWEEPS_PER_EXPIRY // expiry:
            return set()
        return {stream for stream, seen in self._last_seen.items() if self.time - seen > expiry}

    def expire(self, streams: list[str]) -> Expired:
        self.router.remove(streams)
        for stream in streams:
            del self._last_seen[stream]
        return Expired(streams)

    def dump(self) -> State:
        state = self.router.dump() | self.marks.dump() | {"merger": self._merger.dump()}
        for stream, stored in state["streams"].items():
            stored["last_seen"] = self._last_seen[stream]
        shard = {"terms": self.settings, "epoch": self.epoch, "offset": self.offset}
        return state | shard | {"clock": self.time, "wall_clock": self.clock}

    @classmethod
    def load(
        cls, state: State, new_epoch: int | None = None, renewed: Container[str] | None = None
    ) -> Self:
        """With a new epoch, the streams of the `renewed` views, or else of all, go on in it."""
        shard = cls(state["terms"], new_epoch or state["epoch"], state["offset"])
        shard.marks, shard.time = HighWaterMarks.load(state), state["clock"]
        shard._merger = Merger.load(state.get("merger"))
        shard.clock = state.get("wall_clock", 0)
        for stream, stored in state["streams"].items():
            if shard.router.serves(stream):
                shard._last_seen[stream] = stored["last_seen"]
        renewed = shard.router.views if renewed is None else renewed
        shard.router.load(state, renewed if new_epoch else ())
        if "wall_clock" not in state:  # format 1, whose timestamps never passed the present
            for gate in filter(None, (p.gate for p in shard.router.pipelines.values())):
                gate.doubt_if_ahead_of(shard.time)
        return shard


def _input_times(pack: Pack) -> Int64s:
    return np.full(len(pack), NEVER) if pack.input_times is None else pack.input_times
