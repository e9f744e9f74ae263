"""A run of snapshots as what changed between them."""

from collections.abc import Iterable, Iterator

from driftset.results.difference import Comparison
from driftset.results.messages import Message, Snapshot


class Changes:
    """Keeps each stream's last snapshot, to compare the next one with."""

    def __init__(self) -> None:
        self._last: dict[str, Snapshot] = {}

    def of(self, messages: Iterable[Message]) -> Iterator[Message | Comparison]:
        """The messages, with all but a stream's first snapshot as its difference from the last."""
        for message in messages:
            if not isinstance(message, Snapshot):
                yield message
                continue
            earlier = self._last.get(message.stream)
            self._last[message.stream] = message
            if earlier is None:
                yield message
            elif found := message.diff(earlier):
                yield Comparison(
                    message.stream, message.epoch, message.position, earlier.position, found
                )

    def forget(self, stream: str) -> None:
        self._last.pop(stream, None)
