"""Reads a worker's share of the input partitions as one sequence, in large batches."""

import logging
import time
from dataclasses import replace
from math import inf

from confluent_kafka import KafkaException

from driftset.clocks.ageing import NEVER, wall_clock
from driftset.streaming.config import Config
from driftset.streaming.intake import merge
from driftset.streaming.intake.fetcher import Fetcher
from driftset.streaming.intake.membership import Places
from driftset.streaming.intake.merge import Records
from driftset.streaming.intake.peers import Peers
from driftset.streaming.pack import Awaited
from driftset.streaming.topics.control import Control
from driftset.streaming.topics.cursor import Cursor
from driftset.streaming.topics.offsets import PartitionLookup, Source

BATCH_BYTES = 7_000_000  # about 20,000 small records
LINGER = 0.05  # seconds that a batch may fill when the reader has caught up
ROUND = 0.25  # seconds after which a batch goes with what it has
IDLE_ROUND = 1  # seconds between looks for new partitions while nothing comes
GRACE = 5  # seconds past the session timeout for which a silent reader is waited for

log = logging.getLogger(__name__)


class Input:
    """Each round notes where all partitions end, and merges its own records below those ends."""

    def __init__(self, config: Config, control: Control, assigned: Places) -> None:
        self.paused = False
        """Whether it is so far ahead that it waits for other readers."""
        self._config = config
        self._control = control
        self._assigned = assigned
        self._lookup = PartitionLookup(config.connection)
        self._cursor = Cursor(config.connection, control)
        self._peers = Peers(config.worker.session_timeout.total_seconds() + GRACE)
        self._fetcher = Fetcher(config, {})
        self._sources: list[Source] = []
        self._others: list[Source] = []
        self._ends: dict[Source, int] = {}
        self._goal: tuple[int, dict[Source, int]] | None = None  # a time, and the ends at that time
        self._round_began = 0.0
        self._in_reach = True

    @property
    def alone(self) -> bool:
        return not self._others

    @property
    def lag(self) -> int:
        return sum(max(b.end, b.fetched) - b.position for b in self._fetcher.buffers)

    @property
    def positions(self) -> dict[Source, int]:
        return {buffer.source: buffer.position for buffer in self._fetcher.buffers}

    def read(self) -> Records | None:
        """The next records, if any come within a moment."""
        buffers = self._fetcher.buffers
        if self._others:
            for frontiers in self._cursor.follow():
                self._peers.hear(frontiers, time.monotonic())
        if self.paused:
            time.sleep(LINGER)
        elif all(buffer.position >= buffer.end for buffer in buffers):
            if not self._fetcher.holds_records:
                self._fetcher.fetch(ROUND, most=1)
            if self._fetcher.holds_records:
                self._fetcher.fetch(LINGER)
            elif time.monotonic() < self._round_began + IDLE_ROUND:
                return None
        try:
            records = self._read_round()
        except KafkaException as error:
            if self._in_reach:
                log.warning("waiting for the input: %s", error.args[0].str())
            self._in_reach = self.paused = False
            time.sleep(ROUND)
            return None
        if not self._in_reach:
            log.info("the input is back")
        self._in_reach = True
        return records

    def awaited(self) -> Awaited | None:
        """What miners must wait for, after the records given so far. None if none ever had to."""
        if not (self._ends and self._cursor.shared):
            return None
        own = {str(s): turn for s, turn in self._frontiers().items() if turn != NEVER}
        return dict.fromkeys(map(str, self._awaited_of_others())) | own

    def complete_until(self) -> int | None:
        """A new wall-clock time, if all readers have now given all that was written before it."""
        reached = self._cursor.offsets | self.positions
        if self._goal is None or any(reached.get(s, 0) < end for s, end in self._goal[1].items()):
            return None
        (clock, _), self._goal = self._goal, None
        return clock

    def commit(self) -> None:
        """Record that all that `read` has given is stored."""
        if self._sources:
            frontiers = self._frontiers() if self._others else None
            self._cursor.save(self._sources, self.positions, frontiers)

    def close(self) -> None:
        self._fetcher.close()
        self._cursor.close()

    def _frontiers(self) -> dict[Source, int]:
        """The turn of each partition's next record; NEVER if it has none, as any may come."""
        return {
            b.source: b.frontier if b.position < b.end else NEVER for b in self._fetcher.buffers
        }

    def _awaited_of_others(self) -> dict[Source, int]:
        ends = {source: self._ends[source] for source in self._others}
        return self._peers.awaited(ends, self._cursor.offsets, time.monotonic())

    def _look_up_sources(self) -> list[Source]:
        found = self._lookup.sources(self._config.topics.topic)
        return self._control.as_known(found, self._cursor.offsets)

    def _read_round(self) -> Records | None:
        self._round_began, self.paused = time.monotonic(), False
        buffers = self._fetcher.buffers
        if self._sources:
            self._note_ends()
        while (
            any(buffer.fetched < buffer.end for buffer in buffers)
            and not merge.can_release(buffers, BATCH_BYTES)
            and time.monotonic() < self._round_began + ROUND
        ):
            self._fetcher.fetch(0.005)
        # Asked after fetching: if the ids still hold, every record is of the topic it is filed as.
        if (sources := self._look_up_sources()) != self._sources:
            self._start(sources)
            return None
        for buffer in buffers:
            if buffer.out_of_range:
                self._fetcher.handle_out_of_range(buffer)
                return None
        return self._release() if self._ends else None

    def _release(self) -> Records | None:
        buffers, others = self._fetcher.buffers, self._awaited_of_others()
        next_turn = min((b.frontier for b in buffers if others and b.position < b.end), default=inf)
        if self._peers.must_wait(next_turn, others, self._cursor.offsets):
            self.paused = True
            return None
        if not (records := merge.release(buffers, BATCH_BYTES)):
            return None
        self._peers.note_batch(int(records.turns[-1]), others, records.size)
        return replace(records, awaited=self.awaited())

    def _note_ends(self) -> None:
        try:
            now, ends = wall_clock(), self._lookup.ends(self._sources)
        except KafkaException:
            # Partitions that are gone are for `_start`. One without a leader must be waited for.
            if self._look_up_sources() == self._sources:
                raise
            return
        self._ends = dict(zip(self._sources, ends, strict=True))
        self._goal = self._goal or (now, self._ends)
        for buffer in self._fetcher.buffers:
            buffer.end = self._ends[buffer.source]

    def _start(self, sources: list[Source]) -> None:
        """Start on its share of these, each at the first record that no reader has released."""
        starts = self._cursor.starts(sources, self.positions, self._config.worker.start == "latest")
        own = {s: at for s, at in starts.items() if (s.topic, s.partition) in self._assigned}
        self._fetcher.close()
        self._fetcher = Fetcher(self._config, own)
        self._sources, self._others = sources, [source for source in sources if source not in own]
        self._ends, self._goal = {}, None
        self._cursor.save(sources, starts, self._frontiers() if self._others else None)
