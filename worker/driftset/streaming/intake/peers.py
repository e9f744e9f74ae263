"""What one reader knows of the others, and whether it is too far ahead of them. No I/O here."""

from collections import deque
from collections.abc import Mapping
from math import inf

from driftset.clocks.ageing import NEVER
from driftset.streaming.topics.offsets import Source

LEAD_BYTES = 64_000_000  # of input that miners may have to hold for one reader; 180,000 records

Offsets = Mapping[Source, int]


class Peers:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._frontiers: dict[Source, int] = {}
        self._heard_at: dict[Source, float] = {}
        self._batches: deque[tuple[int, Offsets, int]] = deque()  # last turn, ends, bytes

    def hear(self, frontiers: Mapping[Source, int], now: float) -> None:
        """A reader has reported the turn of the next record in each of its partitions."""
        self._frontiers |= frontiers
        self._heard_at |= dict.fromkeys(frontiers, now)

    def awaited(self, ends: Offsets, cursor: Offsets, now: float) -> dict[Source, int]:
        """Of the others' partitions, those with unread records, unless their reader is silent."""
        unread = {source: end for source, end in ends.items() if cursor.get(source, 0) < end}
        self._heard_at = {source: self._heard_at.get(source, now) for source in unread}
        return {s: end for s, end in unread.items() if now < self._heard_at[s] + self._patience}

    def note_batch(self, last_turn: int, awaited: Offsets, size: int) -> None:
        self._batches.append((last_turn, awaited, size))

    def must_wait(self, next_turn: float, awaited: Offsets, cursor: Offsets) -> bool:
        """The reader that is furthest behind never waits, so one always goes on."""
        while self._batches:
            last_turn, ends, _ = self._batches[0]
            unread = [s for s in ends.keys() & awaited if cursor.get(s, 0) < ends[s]]
            if last_turn > self._horizon(unread):
                break
            self._batches.popleft()
        ahead = sum(size for *_, size in self._batches)
        return ahead > LEAD_BYTES and next_turn > self._horizon(list(awaited))

    def _horizon(self, sources: list[Source]) -> float:
        return min((self._frontiers.get(source, NEVER) for source in sources), default=inf)
