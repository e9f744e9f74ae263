"""The Faust table that holds all state."""

from collections.abc import Callable, Iterable
from typing import Any

import faust

from driftset.kafka.publisher import Publisher
from driftset.streaming.faust_app.app import App
from driftset.streaming.faust_app.driver import FAUST_LOG


class StateTable(faust.Table[bytes, bytes | None]):
    """A table whose changes can be confirmed, and made from any thread. Keys start `PARTITION/`."""

    logger = FAUST_LOG

    def __init__(self, app: App, topic: str, publisher: Publisher, on_progress: Callable[[], None]):
        async def note_progress(_: object) -> None:
            on_progress()

        super().__init__(
            app,
            name="state",
            beacon=app.tables.beacon,
            key_type=bytes,
            value_type=bytes,
            changelog_topic=app.topic(topic, acks=False, allow_empty=True),
            on_changelog_event=note_progress,
            recovery_buffer_size=16,
        )
        self._topic = topic
        self._publisher = publisher
        app.tables.add(self)

    def __setitem__(self, key: bytes, value: bytes | None) -> None:
        """Only the key is kept. Values are read after a recovery, which fetches this one anyway."""
        self._write(key, value)
        self.data[key] = None

    def on_key_del(self, key: bytes) -> None:
        self._write(key, None)

    def _write(self, key: bytes, value: bytes | None) -> None:
        self._publisher.send(self._topic, value, key, partition=int(key.partition(b"/")[0]))

    def apply_changelog_batch(self, batch: Iterable[faust.EventT[Any]]) -> None:
        """Unlike Faust's store, keep no trace of the keys that were deleted."""
        for record in (event.message for event in batch):
            if record.value is None:
                self.data.pop(record.key, None)
            elif record.key:
                self.data[record.key] = record.value

    def keep_only(self, partitions: set[int]) -> None:
        prefixes = tuple(b"%d/" % partition for partition in partitions)
        for key in [key for key in self.data if not key.startswith(prefixes)]:
            del self.data[key]
