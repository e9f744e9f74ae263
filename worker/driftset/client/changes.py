"""A run of snapshots as what changed between them."""

from collections.abc import Iterable, Iterator

from driftset.results.difference import Comparison
from driftset.results.messages import Message, Snapshot


def as_changes(messages: Iterable[Message]) -> Iterator[Message | Comparison]:
    """The messages, with all but a stream's first snapshot as its difference from the last."""
    last: dict[str, Snapshot] = {}
    for message in messages:
        if not isinstance(message, Snapshot):
            yield message
            continue
        earlier, last[message.stream] = last.get(message.stream), message
        if earlier is None:
            yield message
        elif found := message.diff(earlier):
            yield Comparison(
                message.stream, message.epoch, message.position, earlier.position, found
            )
