"""Input records that cannot be taken, each with its reason."""

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self, cast

from confluent_kafka import Message

from driftset.kafka.publisher import ANY_PARTITION, Publisher, WriteError
from driftset.streaming.codec import MAX_RECORD_BYTES
from driftset.streaming.process import metrics
from driftset.streaming.topics.scan import place_of

KEPT_WHEN_CUT = 100_000  # bytes of the key and of the value
LOG_EVERY = 10  # seconds

Headers = Sequence[tuple[str, str | bytes | None]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Letter:
    topic: str
    partition: int
    offset: int
    reason: str
    key: bytes | None
    value: bytes | None
    headers: Headers = ()

    @classmethod
    def of(cls, record: Message, reason: str) -> Self:
        try:
            headers = cast(Headers, record.headers() or ())
        except (UnicodeDecodeError, SystemError):  # the client cannot give a name that is not UTF-8
            headers = ()
        return cls(*place_of(record), reason, record.key(), record.value(), headers)

    @property
    def size(self) -> int:
        headers = sum(len(name.encode()) + len(value or "") + 10 for name, value in self.headers)
        return len(self.key or "") + len(self.value or "") + headers

    @property
    def error_headers(self) -> Headers:
        return [
            ("driftset.errors.topic", self.topic),
            ("driftset.errors.partition", str(self.partition)),
            ("driftset.errors.offset", str(self.offset)),
            ("driftset.errors.message", self.reason[:2_000].encode(errors="replace")),
        ]


class DeadLetters:
    def __init__(self, publisher: Publisher, topic: str) -> None:
        self._publisher = publisher
        self._topic = topic
        self._unlogged = 0
        self._next_log = 0.0

    def send(self, letters: Iterable[Letter], *, alone: bool = False) -> None:
        """Send them, unconfirmed. `alone` says that no record near them was a basket."""
        letter = None
        for letter in letters:
            if letter.size <= MAX_RECORD_BYTES:
                self._send_whole(letter)
            else:
                self._send_large(letter)
            metrics.DEAD_LETTERS.inc()
            self._unlogged += 1
        if letter and time.monotonic() >= self._next_log:
            self._log(letter, alone)

    def _send_whole(self, letter: Letter) -> None:
        headers = [*letter.headers, *letter.error_headers]
        self._publisher.send(self._topic, letter.value, letter.key, ANY_PARTITION, headers=headers)

    def _send_large(self, letter: Letter) -> None:
        """A record that the topic will never take must not hold up the stream."""
        self._publisher.confirm()
        try:
            self._send_whole(letter)
            self._publisher.confirm()
        except WriteError as error:
            if not error.too_large:
                raise
            key, value = (part and part[:KEPT_WHEN_CUT] for part in (letter.key, letter.value))
            headers = [*letter.error_headers, ("driftset.errors.truncated", "true")]
            self._publisher.send(self._topic, value, key, ANY_PARTITION, headers=headers)

    def _log(self, letter: Letter, alone: bool) -> None:
        if alone:
            log.error(
                "NO BASKETS: every record just read from %s went to %s: %s. "
                "If an option is wrong, correct it and run `driftset reset` to read them again",
                letter.topic,
                self._topic,
                letter.reason,
            )
        else:
            place = f"{letter.topic} partition {letter.partition} offset {letter.offset}"
            log.warning(
                "%d more record(s) went to %s, the last from %s: %s",
                self._unlogged,
                self._topic,
                place,
                letter.reason,
            )
        self._unlogged = 0
        self._next_log = time.monotonic() + LOG_EVERY
