"""Genetic jobs as records, and the queue in which they wait."""

import secrets
import time as clock
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import msgspec

from driftset.genetic.job import Job
from driftset.settings.mining import MiningSettings
from driftset.streaming import codec
from driftset.streaming.config import dump_settings, load_settings

ABANDONED_AFTER = 3_600  # seconds by which the topic has moved on past a job that lacks chunks
LINGER = 2
"""The seconds for which a job waits for a successor, if it came as soon after another job. That is
a backlog, in which most searches would be in vain."""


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
    chunks: dict[int, bytes] = field(default_factory=dict)
    superseded: bool = False
    due: float = 0
    """The monotonic time from which it runs although it is not superseded."""

    @property
    def size(self) -> int:
        return sum(map(len, self.chunks.values()))

    def load(self) -> tuple[Job, MiningSettings]:
        state = codec.decode(b"".join(self.chunks[index] for index in sorted(self.chunks)))
        return Job.load(state["job"]), load_settings(MiningSettings, state["settings"])


class JobQueue:
    """The jobs of one partition, in order. Each is run, though a superseded one only briefly."""

    def __init__(self, first_epoch: int, start: int) -> None:
        self._first_epoch = first_epoch
        self._arriving: dict[Label, PendingJob] = {}
        self._whole: deque[PendingJob] = deque()
        """The first may be running."""
        self._newest: dict[tuple[str, str], PendingJob] = {}
        self._time = 0.0
        self._last_arrival = -inf
        self.next_offset = start
        self.waiting_bytes = 0
        """Of the whole jobs that are not finished."""

    def __len__(self) -> int:
        return len(self._whole)

    def add(self, offset: int, time: float, key: bytes | None, chunk: bytes | None) -> None:
        """Raises ValueError for a record that is no job's, and goes on behind it."""
        if offset < self.next_offset:
            return
        self.next_offset, self._time = offset + 1, time
        label = msgspec.json.decode(key or b"", type=Label)
        if label.epoch < self._first_epoch:
            return
        job = self._arriving.setdefault(label._replace(chunk=0), PendingJob(label, offset, time))
        job.chunks[label.chunk] = chunk or b""
        if len(job.chunks) == label.chunks:
            self._enqueue(job)

    def _enqueue(self, job: PendingJob) -> None:
        slot, rank = job.label.slot, job.label.rank
        # If a writer dies halfway, the stream's next owner sends the job again. This is that copy.
        self._arriving = {
            key: copy
            for key, copy in self._arriving.items()
            if (key.slot, key.rank) != (slot, rank)
        }
        now = clock.monotonic()
        if job.label.trigger != "filled":
            job.due = now + LINGER * (now < self._last_arrival + LINGER)
            self._last_arrival = now
        self._whole.append(job)
        self.waiting_bytes += job.size
        if slot not in self._newest or rank >= self._newest[slot].label.rank:
            self._newest[slot] = job

    def start(self) -> PendingJob | None:
        """The whole job that has waited longest, once it is superseded or due."""
        if not self._whole:
            return None
        job = self._whole[0]
        job.superseded = job.label.rank < self._newest.get(job.label.slot, job).label.rank
        return job if job.superseded or clock.monotonic() >= job.due else None

    def finish(self) -> None:
        job = self._whole.popleft()
        self.waiting_bytes -= job.size
        if self._newest.get(job.label.slot) is job:
            del self._newest[job.label.slot]

    def done_below(self) -> int:
        """The offset at which another worker would have to start."""
        self._arriving = {
            key: job
            for key, job in self._arriving.items()
            if self._time - job.time < ABANDONED_AFTER
        }
        unfinished = [*self._arriving.values(), *self._whole]
        return min((job.offset for job in unfinished), default=self.next_offset)
