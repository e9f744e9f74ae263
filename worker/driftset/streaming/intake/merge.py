"""Puts the records of several partitions in the order of their timestamps."""

import time
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd, itemgetter

import numpy as np
from confluent_kafka import Message

from driftset.arrays import Int32s, Int64s
from driftset.batch import MAX_CLOCK_LEAD
from driftset.streaming.pack import Awaited
from driftset.streaming.topics.offsets import Source
from driftset.streaming.topics.scan import place_of

MESSAGE_OVERHEAD = 300  # the bytes that a record takes in memory beside its value
LOOKAHEAD = 31  # records that vote on a timestamp
LOOKAHEAD_BYTES = 64_000  # or as many as fit in this
NO_TIMESTAMP = -1  # as Kafka has it


@dataclass(frozen=True)
class Records:
    """Input records in their final order. Record `i` came from `sources[source_codes[i]]`."""

    messages: list[Message]
    offsets: Int64s
    timestamps: Int64s
    turns: Int64s
    """The timestamps by which they were merged, in which no stray one is left."""
    sources: list[Source]
    source_codes: Int32s
    size: int
    """The bytes that they took in the buffers."""
    awaited: Awaited | None = None
    """What miners must wait for once they have all of these."""

    def take(self, rows: Int64s) -> "Records":
        return replace(
            self,
            messages=np.fromiter(self.messages, object, len(self.messages))[rows].tolist(),
            offsets=self.offsets[rows],
            timestamps=self.timestamps[rows],
            turns=self.turns[rows],
            source_codes=self.source_codes[rows],
        )


class Buffer:
    """The records of one partition that are fetched and wait for their turn."""

    def __init__(self, source: Source, start: int) -> None:
        self.source = source
        self.fetched = start
        """The offset that the next fetch starts at."""
        self.end = start
        """The partition's end when the round began. Only records below it take part."""
        self.out_of_range = False
        self._turn = NO_TIMESTAMP  # of the last record released, while more follow
        self.messages: list[Message] = []
        self.offsets = self.timestamps = self.sizes = np.zeros(0, np.int64)

    @property
    def position(self) -> int:
        """The offset of the first record that has not been released."""
        return int(self.offsets[0]) if self.messages else self.fetched

    @property
    def undecided(self) -> int:
        """How many of the last records wait for further ones to vote on their timestamps."""
        return int(self.sizes[: -LOOKAHEAD - 1 : -1].cumsum().searchsorted(LOOKAHEAD_BYTES))

    @property
    def frontier(self) -> int:
        """No record below `end` that is still to be released has an earlier turn."""
        judged = len(self.messages) > (self.undecided if self.fetched < self.end else 0)
        return (
            max(self._turn, int(credible(self.timestamps[: LOOKAHEAD + 1])[0]))
            if judged
            else self._turn
        )

    def extend(self, messages: list[Message]) -> None:
        count = len(messages)
        first, last = place_of(messages[0])[2], place_of(messages[-1])[2]
        if last - first == count - 1:
            offsets = np.arange(first, last + 1)
        else:
            offsets = np.fromiter(map(Message.offset, messages), np.int64, count)
        stamps = np.fromiter(map(itemgetter(1), map(Message.timestamp, messages)), np.int64, count)
        sizes = np.fromiter(map(len, messages), np.int64, count) + MESSAGE_OVERHEAD
        new = int(offsets.searchsorted(self.fetched))
        self.messages += messages[new:] if new else messages
        self.offsets = np.concatenate([self.offsets, offsets[new:]])
        self.timestamps = np.concatenate([self.timestamps, stamps[new:]])
        self.sizes = np.concatenate([self.sizes, sizes[new:]])
        self.fetched = max(self.fetched, last + 1)

    def turns(self) -> Int64s:
        """The time at which each record that can be judged is due.

        A record cannot pass those before it, so it waits for the latest timestamp so far.
        """
        count = int(self.offsets.searchsorted(self.end))
        if self.fetched < self.end:
            count -= self.undecided
        timestamps = credible(self.timestamps[: count + LOOKAHEAD])[:count]
        return np.maximum.accumulate(np.maximum(timestamps, self._turn))

    def pop(self, turns: Int64s) -> tuple[list[Message], Int64s, Int64s, Int64s]:
        """The first records, which are released with these turns, and their columns."""
        count = len(turns)
        head = self.messages[:count], self.offsets[:count], self.timestamps[:count], turns
        del self.messages[:count]
        self.offsets = self.offsets[count:]
        self.timestamps = self.timestamps[count:]
        self.sizes = self.sizes[count:]
        if count:
            self._turn = int(turns[-1]) if self.position < self.end else NO_TIMESTAMP
        return head


def credible(timestamps: Int64s) -> Int64s:
    """A timestamp that is ahead of the next two, or of most that follow, counts as none.

    Otherwise one wrong clock would hold up its partition until the others had caught up with it.
    """
    latest = 1_000 * (time.time() + MAX_CLOCK_LEAD.total_seconds())
    stray = timestamps > latest
    if (timestamps[1:] < timestamps[:-1]).any():
        earlier, asked = np.zeros((2, len(timestamps)), np.int8)
        for step in range(1, LOOKAHEAD + 1):
            earlier[:-step] += timestamps[step:] < timestamps[:-step]
            asked[:-step] += 1
            if step in (2, LOOKAHEAD):
                stray |= earlier > asked // 2
    return np.where(stray, NO_TIMESTAMP, timestamps)


def can_release(buffers: list[Buffer], size: int) -> bool:
    """Whether `release` could give so many bytes."""
    if sum(buffer.sizes.sum() for buffer in buffers) < size:  # far quicker to tell
        return False
    return sum(int(buffer.sizes[: len(turns)].sum()) for buffer, turns in _ready(buffers)) >= size


def release(buffers: list[Buffer], max_bytes: int) -> Records | None:
    """Take the next records out of the buffers. Ties go to the earlier buffer."""
    if not (ready := _ready(buffers)):
        return None
    turns = np.concatenate([own for _, own in ready])
    codes = np.arange(len(ready), dtype=np.int32).repeat([len(own) for _, own in ready])
    sizes = np.concatenate([buffer.sizes[: len(own)] for buffer, own in ready])
    order = turns.argsort(kind="stable")
    order = order[: sizes[order].cumsum().searchsorted(max_bytes) + 1]

    counts = np.bincount(codes[order], minlength=len(ready))
    heads = [buffer.pop(own[:count]) for (buffer, own), count in zip(ready, counts, strict=True)]
    messages, offsets, timestamps, taken = zip(*heads, strict=True)
    records = Records(
        reduce(iadd, messages),
        np.concatenate(offsets),
        np.concatenate(timestamps),
        np.concatenate(taken),
        [buffer.source for buffer, _ in ready],
        np.arange(len(ready), dtype=np.int32).repeat(counts),
        int(sizes[order].sum()),
    )
    return records.take(records.turns.argsort(kind="stable")) if len(ready) > 1 else records


def _ready(buffers: list[Buffer]) -> list[tuple[Buffer, Int64s]]:
    """The turns of the records that no record still to be fetched can come before."""
    unfinished = [index for index, buffer in enumerate(buffers) if buffer.fetched < buffer.end]
    if any(len(buffers[index].messages) == buffers[index].undecided for index in unfinished):
        return []
    turns = {index: buffer.turns() for index, buffer in enumerate(buffers) if buffer.messages}
    if unfinished:
        horizon, slowest = min((turns[index][-1], index) for index in unfinished)
        for index, own in turns.items():
            turns[index] = own[: own.searchsorted(horizon, "right" if index <= slowest else "left")]
    return [(buffers[index], own) for index, own in turns.items() if len(own)]
