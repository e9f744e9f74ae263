"""The streams of one pack partition: a function of the packs so far, with no I/O."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import numpy as np

from driftset.baskets.decoded import by_stream
from driftset.batch import Batch, State
from driftset.genetic.job import Job
from driftset.pipeline import Pipeline
from driftset.results.messages import Drift, Snapshot
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.worker import ExpirySettings
from driftset.streaming.config import load_settings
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


Result = Snapshot | Drift | Job | Refused | Expired


class Shard:
    def __init__(self, terms: State, epoch: int, offset: int) -> None:
        self.terms = terms
        """The settings that the results depend on."""
        self.epoch = epoch
        """What a new stream gets. It rises when streams expire, as they may come back."""
        self.offset = offset
        """The offset of the next pack."""
        self.pipelines: dict[str, Pipeline] = {}
        self.changed: set[str] = set()
        """Streams that have taken baskets since this was last cleared."""
        self.baskets = self.late = 0
        """For the metrics: counted since these were last set to 0."""
        self.mining = load_settings(MiningSettings, terms)
        self._drift = load_settings(DriftSettings, terms)
        self._expiry = load_settings(ExpirySettings, terms).stream_expiry
        self._marks: dict[str, int] = {}  # the highest offset taken from each input partition
        self._last_seen: dict[str, int] = {}
        self._clock = 0

    def add(self, packs: Iterable[Pack], every: int | None = None) -> Iterator[Result]:
        """Take the next packs. How they are grouped into calls changes no stream's results."""
        accepted: list[Pack] = []
        joined = 0
        for pack in packs:
            # In a backlog one pack may span more than the expiry, so its own streams are not idle.
            idle = sorted(self._advance_clock(pack.time).difference(pack.streams))
            if idle or joined > JOINED_BASKETS + JOINED_PER_STREAM * len(self._last_seen):
                yield from self._mine(accepted, every)
                accepted, joined = [], 0
            if idle:
                yield self._expire(idle)
            taken, refused = self._admit(self._without_repeats(pack))
            accepted.append(taken)
            joined += len(taken)
            if refused:
                yield Refused(refused)
        yield from self._mine(accepted, every)

    def _without_repeats(self, pack: Pack) -> Pack:
        marks = np.array([self._marks.get(source, -1) for source in pack.sources], np.int64)
        fresh = np.flatnonzero(pack.offsets > marks[pack.source_codes])
        np.maximum.at(marks, pack.source_codes, pack.offsets)
        self._marks.update(zip(pack.sources, marks.tolist(), strict=True))
        return pack.take(fresh)

    def _admit(self, pack: Pack) -> tuple[Pack, Pack | None]:
        """Split off the streams past the limit. Those that came first get the places."""
        codes, first_rows = np.unique(pack.stream_codes, return_index=True)
        admitted = np.zeros(len(pack.streams), np.bool_)
        for code in codes[first_rows.argsort()].tolist():
            stream = pack.streams[code]
            if stream in self._last_seen or len(self._last_seen) < self.terms["max_streams"]:
                self._last_seen[stream] = self._clock
                admitted[code] = True
        if (rows := admitted[pack.stream_codes]).all():
            return pack, None
        return pack.take(np.flatnonzero(rows)), pack.take(np.flatnonzero(~rows))

    def _mine(self, packs: list[Pack], every: int | None) -> Iterator[Result]:
        for stream, batch in _by_stream([pack for pack in packs if pack]):
            if (pipeline := self.pipelines.get(stream)) is None:
                pipeline = Pipeline(self.mining, self._drift, stream=stream, epoch=self.epoch)
                self.pipelines[stream] = pipeline
            position, late = pipeline.position, pipeline.late
            pipeline.every = every
            yield from pipeline.add(batch)
            self.baskets += pipeline.position - position
            self.late += pipeline.late - late
            if pipeline.position > position:
                self.changed.add(stream)

    def _advance_clock(self, time: int) -> set[str]:
        """Give the streams that have been idle for too long; looked for a few times an expiry."""
        before, self._clock = self._clock, max(self._clock, time)
        if self._expiry is None:
            return set()
        expiry = self._expiry / timedelta(milliseconds=1)
        if before * SWEEPS_PER_EXPIRY // expiry == self._clock * SWEEPS_PER_EXPIRY // expiry:
            return set()
        return {stream for stream, seen in self._last_seen.items() if self._clock - seen > expiry}

    def _expire(self, streams: list[str]) -> Expired:
        for stream in streams:
            del self.pipelines[stream], self._last_seen[stream]
        self.changed.difference_update(streams)
        self.epoch += 1
        return Expired(streams)

    def dump(self) -> State:
        streams = {
            stream: {
                "epoch": pipeline.epoch,
                "last_seen": self._last_seen[stream],
                "pipeline": pipeline.dump(),
            }
            for stream, pipeline in self.pipelines.items()
        }
        shard = {"terms": self.terms, "epoch": self.epoch, "offset": self.offset}
        return shard | {"marks": self._marks, "clock": self._clock, "streams": streams}

    @classmethod
    def load(cls, state: State, new_terms: State | None = None) -> Self:
        """Under new terms, every stream goes on in a new epoch."""
        if new_terms:
            shard = cls(new_terms, state["epoch"] + 1, state["offset"])
        else:
            shard = cls(state["terms"], state["epoch"], state["offset"])
        shard._marks, shard._clock = dict(state["marks"]), state["clock"]
        for stream, stored in state["streams"].items():
            epoch = shard.epoch if new_terms else stored["epoch"]
            shard._last_seen[stream] = stored["last_seen"]
            shard.pipelines[stream] = Pipeline.load(
                stored["pipeline"], shard.mining, shard._drift, stream=stream, epoch=epoch
            )
        shard.changed = {stream for stream, p in shard.pipelines.items() if p.position}
        return shard


def _by_stream(packs: list[Pack]) -> Iterator[tuple[str, Batch]]:
    """Each stream's baskets in one batch, since a call to a pipeline has a fixed cost."""
    if not packs:
        return
    index: dict[str, int] = {}
    codes = []
    for pack in packs:
        recode = [index.setdefault(stream, len(index)) for stream in pack.streams]
        codes.append(np.array(recode, np.int32)[pack.stream_codes])
    baskets = Batch.join([pack.baskets for pack in packs])
    yield from by_stream(baskets, list(index), np.concatenate(codes))
