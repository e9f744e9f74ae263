"""The streams of one pack partition: a function of the packs so far, with no I/O."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from driftset import router
from driftset.batch import MILLISECOND, Batch, State
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.worker import ExpirySettings
from driftset.streaming.config import load_settings
from driftset.streaming.miner.marks import HighWaterMarks
from driftset.streaming.pack import Pack

SWEEPS_PER_EXPIRY = 4
# Packs are joined before they are mined, but not the whole log of a large window at a recovery.
JOINED_BASKETS, JOINED_PER_STREAM = 100_000, 1_000


@dataclass(frozen=True)
class Refused:
    """Baskets of streams that there was no room for."""

    pack: Pack


@dataclass(frozen=True)
class Expired:
    streams: list[str]


Result = router.Result | Refused | Expired


class Shard:
    """Drops repeats, limits the number of streams and expires them. The router does the rest."""

    def __init__(self, settings: State, epoch: int, offset: int) -> None:
        self.settings = settings
        """Those that the results depend on, in their stored form."""
        self.offset = offset
        """The offset of the next pack."""
        mining = load_settings(MiningSettings, settings)
        self.router = router.Router(mining, load_settings(DriftSettings, settings), epoch)
        self._expiry = load_settings(ExpirySettings, settings).stream_expiry
        self._marks = HighWaterMarks()
        self._last_seen: dict[str, int] = {}
        self._clock = 0

    @property
    def epoch(self) -> int:
        return self.router.epoch

    def add(self, packs: Iterable[Pack], every: int | None = None) -> Iterator[Result]:
        """Take the next packs. How they are grouped into calls changes no stream's results."""
        self.router.every = every
        accepted: list[Pack] = []
        joined = 0
        for pack in packs:
            # In a backlog one pack may span more than the expiry, so its own streams are not idle.
            idle = sorted(self._advance_clock(pack.time).difference(pack.streams))
            if idle or joined > JOINED_BASKETS + JOINED_PER_STREAM * len(self._last_seen):
                yield from self._mine(accepted)
                accepted, joined = [], 0
            if idle:
                yield self._expire(idle)
            taken, refused = self._admit(self._marks.without_repeats(pack))
            accepted.append(taken)
            joined += len(taken)
            if refused:
                yield Refused(refused)
        yield from self._mine(accepted)

    def _admit(self, pack: Pack) -> tuple[Pack, Pack | None]:
        """Split off the streams past the limit. Those that came first get the places."""
        codes, first_rows = np.unique(pack.stream_codes, return_index=True)
        admitted = np.zeros(len(pack.streams), np.bool_)
        for code in codes[first_rows.argsort()].tolist():
            stream = pack.streams[code]
            if stream in self._last_seen or len(self._last_seen) < self.settings["max_streams"]:
                self._last_seen[stream] = self._clock
                admitted[code] = True
        if (rows := admitted[pack.stream_codes]).all():
            return pack, None
        return pack.take(np.flatnonzero(rows)), pack.take(np.flatnonzero(~rows))

    def _mine(self, packs: list[Pack]) -> Iterator[Result]:
        """All in one batch, since a call to a pipeline has a fixed cost."""
        if not (packs := [pack for pack in packs if pack]):
            return
        index: dict[str, int] = {}
        codes = []
        for pack in packs:
            recode = [index.setdefault(stream, len(index)) for stream in pack.streams]
            codes.append(np.array(recode, np.int32)[pack.stream_codes])
        baskets = Batch.join([pack.baskets for pack in packs])
        yield from self.router.add(baskets, list(index), np.concatenate(codes))

    def _advance_clock(self, time: int) -> set[str]:
        """Give the streams that have been idle for too long; looked for a few times an expiry."""
        before, self._clock = self._clock, max(self._clock, time)
        if self._expiry is None:
            return set()
        expiry = self._expiry / MILLISECOND
        if before * SWEEPS_PER_EXPIRY // expiry == self._clock * SWEEPS_PER_EXPIRY // expiry:
            return set()
        return {stream for stream, seen in self._last_seen.items() if self._clock - seen > expiry}

    def _expire(self, streams: list[str]) -> Expired:
        self.router.remove(streams)
        for stream in streams:
            del self._last_seen[stream]
        return Expired(streams)

    def dump(self) -> State:
        streams = self.router.dump()
        for stream, stored in streams.items():
            stored["last_seen"] = self._last_seen[stream]
        shard = {"terms": self.settings, "epoch": self.epoch, "offset": self.offset}
        return shard | self._marks.dump() | {"clock": self._clock, "streams": streams}

    @classmethod
    def load(cls, state: State, new_settings: State | None = None) -> Self:
        """Under new settings, every stream goes on in a new epoch."""
        epoch = state["epoch"] + bool(new_settings)
        shard = cls(new_settings or state["terms"], epoch, state["offset"])
        shard._marks, shard._clock = HighWaterMarks.load(state), state["clock"]
        shard._last_seen = {name: stored["last_seen"] for name, stored in state["streams"].items()}
        shard.router.load(state["streams"], new_epoch=bool(new_settings))
        return shard
