"""Genetic jobs as records, and the queue in which newer jobs supersede older ones."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from driftset.genetic.job import Job
from driftset.settings.mining import MiningSettings
from driftset.streaming import codec
from driftset.streaming.config import dump_settings, load_settings

ABANDONED_AFTER = 3_600  # seconds by which the topic has moved on past a job that lacks chunks


class Label(NamedTuple):
    """The key of one chunk, as a JSON array. The token keeps two workers' copies apart."""

    stream: str
    trigger: str
    epoch: int
    end: int
    token: str
    chunk: int
    chunks: int

    @property
    def slot(self) -> tuple[str, str]:
        return self.stream, self.trigger

    @property
    def rank(self) -> tuple[int, int]:
        """Of two jobs in one slot, the one of higher rank supersedes the other."""
        return self.epoch, self.end


def job_records(job: Job, mining: MiningSettings) -> Iterator[tuple[bytes, bytes]]:
    state = {"job": job.bounded().dump(), "settings": dump_settings(mining)}
    chunks = codec.chunks_of(codec.encode(state))
    token = secrets.token_hex(4)
    for index, chunk in enumerate(chunks):
        label = Label(job.stream, job.trigger, job.epoch, job.end, token, index, len(chunks))
        yield msgspec.json.encode(label), bytes(chunk)


@dataclass(eq=False)
class PendingJob:
    """A job whose chunks are arriving or have arrived."""

    label: Label
    offset: int
    time: float
    copies: dict[str, dict[int, bytes]] = field(default_factory=dict)
    value: bytes | None = None

    def load(self) -> tuple[Job, MiningSettings]:
        state = codec.decode(self.value or b"")
        return Job.load(state["job"]), load_settings(MiningSettings, state["settings"])


class JobQueue:
    """The jobs of one partition. A stream has at most one waiting for each trigger."""

    def __init__(self, first_epoch: int, start: int) -> None:
        self._first_epoch = first_epoch
        self._waiting: dict[tuple[str, str], PendingJob] = {}
        self._running: PendingJob | None = None
        self.next_offset = start
        self.waiting_bytes = 0
        """Of the jobs that are whole."""
        self._time = 0.0

    def __len__(self) -> int:
        """The jobs that are not finished."""
        return len(self._waiting) + bool(self._running)

    def add(self, offset: int, time: float, key: bytes | None, chunk: bytes | None) -> None:
        """Raises ValueError for a record that is no job's, and goes on behind it."""
        if offset < self.next_offset:
            return
        self.next_offset, self._time = offset + 1, time
        label = msgspec.json.decode(key or b"", type=Label)
        if label.epoch < self._first_epoch:
            return
        pending = self._waiting.get(label.slot)
        if pending is None or label.rank > pending.label.rank:
            self.waiting_bytes -= len((pending and pending.value) or b"")
            # Should its writer die halfway, the next owner of the stream sends it again.
            pending = self._waiting[label.slot] = PendingJob(label, offset, time)
        if label.rank == pending.label.rank and pending.value is None:
            copy = pending.copies.setdefault(label.token, {})
            copy[label.chunk] = chunk or b""
            if len(copy) == label.chunks:
                pending.value = b"".join(copy[index] for index in sorted(copy))
                pending.copies.clear()
                self.waiting_bytes += len(pending.value)

    def start(self) -> PendingJob | None:
        """The whole job that has waited longest. It is no longer superseded, or none might end."""
        for slot, pending in self._waiting.items():
            if pending.value is not None:
                self._running = self._waiting.pop(slot)
                self.waiting_bytes -= len(pending.value)
                return pending
        return None

    def finish(self) -> None:
        self._running = None

    def done_below(self) -> int:
        """The offset at which another worker would have to start."""
        self._waiting = {
            slot: pending
            for slot, pending in self._waiting.items()
            if pending.value is not None or self._time - pending.time < ABANDONED_AFTER
        }
        unfinished = filter(None, [*self._waiting.values(), self._running])
        return min((pending.offset for pending in unfinished), default=self.next_offset)
