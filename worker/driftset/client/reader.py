"""Follows what an application publishes."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, Self, get_args

from driftset.client.assembly import Events, OnExpiry, Snapshots
from driftset.client.opening import connection_of, open_tails, streams_of
from driftset.client.tail import Entry, Tail
from driftset.errors import DriftsetError, SettingsError
from driftset.kafka.names import TopicNames
from driftset.results.messages import Message, Snapshot
from driftset.settings.connection import ConnectionSettings
from driftset.settings.output import Start

_IDLE_SLEEP = 0.01


class Reader:
    """Whole messages from the output topics: parts joined, repeats dropped.

        with Reader("localhost:9092", app="driftset") as reader:
            snapshot = reader.latest("all")
            for message in reader: ...

    All that is published after the reader was made is delivered, and `start` says what comes
    from before. Further keywords are the connection options, such as `tls_ca`. docs/messages.md
    describes them all. A reader serves one thread.
    """

    def __init__(
        self,
        broker: str | ConnectionSettings | None = None,
        app: str | None = None,
        *,
        streams: Iterable[str] | None = None,
        start: Start = "latest",
        timeout: float = 30,
        on_expiry: OnExpiry = lambda stream: None,
        **security: Any,
    ) -> None:
        if start not in get_args(Start):
            raise SettingsError(f"start must be one of {get_args(Start)}, not {start!r}")
        connection = connection_of(broker, app, security)
        names = TopicNames(connection.app)
        topics = [names.itemsets, names.drift, names.mining]
        self._tails = open_tails(connection, topics, timeout, "start a worker first")
        streams = streams_of(streams)
        if start == "now":
            for tail in self._tails[1:]:
                tail.skip_backlog()
        self._replaying = start == "earliest"
        self._snapshots = Snapshots(streams, on_expiry)
        self._events = Events(streams)
        self._turns = deque([self._next_snapshot, self._next_event])  # so that neither starves

    def latest(self, stream: str = "all", *, wait: float = 0) -> Snapshot | None:
        """The stream's newest whole snapshot, or None if it has none within `wait` seconds.

        It calls `catch_up`, and iterating goes on after the snapshot that it returns.
        """
        deadline = time.monotonic() + wait
        self.catch_up()
        while not (snapshot := self._snapshots.take(stream)) and time.monotonic() < deadline:
            time.sleep(10 * _IDLE_SLEEP)
            self.catch_up()
        return snapshot

    def streams(self) -> list[str]:
        """The streams that have a snapshot. It calls `catch_up`."""
        self.catch_up()
        return self._snapshots.streams

    def catch_up(self) -> None:
        """Skip to each stream's newest snapshot. No drift event or mining result is skipped."""
        for entry in self._open()[0].until_now():
            self._snapshots.add(entry.key, entry.value)

    def poll(self, timeout: float = 1) -> Message | None:
        """The next message, or None after `timeout` seconds without one."""
        deadline = time.monotonic() + timeout
        while True:
            for tail in self._tails:
                tail.refresh()
            self._turns.rotate()
            if message := self._turns[0]() or self._turns[1]():
                return message
            if time.monotonic() >= deadline:
                return None
            time.sleep(_IDLE_SLEEP)

    def drain(self) -> Iterator[Message]:
        """The messages published so far: drift events, mining results, then snapshots."""
        itemsets, *others = self._open()
        for tail in others:
            yield from filter(None, (self._events.add(entry.value) for entry in tail.until_now()))
        yield from filter(None, map(self._deliverable, itemsets.until_now()))
        yield from filter(None, map(self._snapshots.take, list(self._snapshots.unread)))

    def __iter__(self) -> Iterator[Message]:
        while self._tails and (message := self.poll(math.inf)):
            yield message

    def close(self) -> None:
        while self._tails:
            self._tails.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> list[Tail]:
        if not self._tails:
            raise DriftsetError("the reader is closed")
        return self._tails

    def _next_snapshot(self) -> Message | None:
        tail, unread = self._open()[0], self._snapshots.unread
        while not (unread and tail.past_backlog):
            if not (entry := tail.read()):
                return None
            if snapshot := self._deliverable(entry):
                return snapshot
        return self._snapshots.take(next(iter(unread)))

    def _deliverable(self, entry: Entry) -> Snapshot | None:
        """The snapshot that the entry completes, unless a newer one may follow in the backlog."""
        stream = self._snapshots.add(entry.key, entry.value)
        if stream is None or not (entry.is_new or self._replaying):
            return None
        return self._snapshots.take(stream)

    def _next_event(self) -> Message | None:
        for tail in self._open()[1:]:
            while entry := tail.read():
                if message := self._events.add(entry.value):
                    return message
            if not tail.past_backlog:  # so that a drift comes before its explanations
                break
        return None
