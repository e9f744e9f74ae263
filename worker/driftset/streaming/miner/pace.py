"""When a changed stream gets its next snapshot, so that large results crowd out nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

BYTES_PER_SECOND = 200_000  # of JSON, for one stream; compression leaves about a fifth
LONGEST_WAIT = 50  # seconds
MEMORY = 3_600  # seconds for which an idle stream is remembered, at least
QUIET = 2  # seconds without a change after which a stream's last word may come early


@dataclass
class _Stream:
    sent_at: float = -inf
    due: float = -inf
    """When the bytes sent so far are paid for."""
    wait: float = 0
    """What the last snapshot added to `due`."""
    seconds: float | None = None
    """How long the last snapshot took."""
    position: int = -1
    changed_at: float = 0
    waiting_since: float = inf


class Pace:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._streams: dict[str, _Stream] = {}
        self._swept_at = -inf
        self._first_seconds = 0.01  # what a new stream is taken to cost: as much as the last one

    def due(self, changed: Mapping[str, int], now: float) -> list[str]:
        """Of the changed streams, given with their positions, those to publish now.

        The longest wait for the least work comes first, so costly streams hold up no cheap one.
        """
        if now > self._swept_at + MEMORY:  # streams come and go
            self._streams = {n: s for n, s in self._streams.items() if s.due > self._swept_at}
            self._swept_at = now
        urgency = {}
        for name, position in changed.items():
            stream = self._streams.setdefault(name, _Stream())
            if stream.position != position:
                stream.position, stream.changed_at = position, now
            early = stream.wait if now >= stream.changed_at + QUIET else 0
            paid = min(stream.due - early, stream.sent_at + LONGEST_WAIT)
            if now >= max(paid, stream.sent_at + self._interval):
                stream.waiting_since = min(stream.waiting_since, now)
                waited = now - stream.waiting_since + self._interval
                urgency[name] = waited / (stream.seconds or self._first_seconds)
        return sorted(urgency, key=urgency.__getitem__, reverse=True)

    def sent(self, name: str, size: int, seconds: float, now: float) -> None:
        """Note a snapshot of `size` bytes. `now` is what `due` was called with."""
        stream, seconds = self._streams[name], max(seconds, 1e-4)
        if stream.seconds is None:
            self._first_seconds = seconds
        stream.wait = min(size / BYTES_PER_SECOND, LONGEST_WAIT)
        stream.due = min(max(stream.due, now), now + LONGEST_WAIT) + stream.wait
        stream.sent_at, stream.seconds, stream.waiting_since = now, seconds, inf
