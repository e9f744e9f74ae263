"""Answers carts from what a worker publishes with --related."""

import heapq
import logging
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, Self

import msgspec

from driftset.batch import item_name
from driftset.client.opening import connection_of, open_tails, streams_of
from driftset.client.tail import Entry
from driftset.errors import DriftsetError, InputError
from driftset.kafka.names import TopicNames
from driftset.results.itemsets import item_set
from driftset.results.related import Companion, Related, check_wanted, recommendations
from driftset.results.wire import parse_row_key
from driftset.settings.connection import ConnectionSettings

_FALLBACK_BASKETS = 2
"""The fallback stream weighs as much as this many of the stream's own baskets with an item."""
_MOST_POPULAR = 1_000
_PAUSE = 0.05  # seconds
_READ_AT_ONCE = 20_000

_decode = msgspec.json.Decoder(Related).decode
_log = logging.getLogger(__name__)


class _Stream:
    """Rows stay encoded, which takes a quarter of the memory."""

    def __init__(self) -> None:
        self.rows: dict[str, bytes] = {}
        self.ranks: dict[str, tuple[int, str]] = {}
        self.popular: list[str] = []

    def row(self, item: str) -> Related | None:
        value = self.rows.get(item)
        return _decode(value) if value else None


_NO_STREAM = _Stream()


class Recommender:
    """A copy of APP.related in memory, which a thread of its own keeps current.

        with Recommender("localhost:9092", app="driftset") as shop:
            shop.recommend(["gin", "lime"], 10)

    It is made once it has read the topic. Any thread may ask it, and no answer waits for Kafka:
    during an outage it goes on with the rows that it has. The keywords are those of `Reader`.
    """

    def __init__(
        self,
        broker: str | ConnectionSettings | None = None,
        app: str | None = None,
        *,
        streams: Iterable[str] | None = None,
        timeout: float = 30,
        **security: Any,
    ) -> None:
        connection = connection_of(broker, app, security)
        topic = TopicNames(connection.app).related
        [self._tail] = open_tails(connection, [topic], timeout, "start a worker with --related")
        self._wanted = streams_of(streams)
        self._streams: dict[str, _Stream] = {}
        self._reading = threading.Lock()
        self._closed = threading.Event()
        self._failure: str | None = None
        self.catch_up()
        self._follower = threading.Thread(target=self._follow, name="recommender", daemon=True)
        self._follower.start()

    def recommend(
        self, cart: Iterable[object], n: int = 10, stream: str = "all", fallback: str | None = None
    ) -> list[Companion]:
        """The `n` items that go best with the cart. Popular ones fill gaps.

        The fewer baskets of `stream` hold an item, the more its companions in `fallback` count.
        """
        check_wanted(n)
        items, own, other = item_set(cart), self._stream(stream), self._stream(fallback)
        companions = []
        for item in sorted(items):
            if row := own.row(item):
                companions.append(row.companions)
            if other is not own and (wider := other.row(item)):
                weight = _FALLBACK_BASKETS / (_FALLBACK_BASKETS + (row.count if row else 0))
                companions.append([Companion(c.item, weight * c.score) for c in wider.companions])
        return recommendations(items, n, companions, chain(own.popular, other.popular))

    def companions(self, item: object, stream: str = "all") -> list[Companion]:
        """One item's companions as they were published, the best first."""
        row = self._stream(stream).row(item_name(item))
        return row.companions if row else []

    def related(self, stream: str = "all", n: int | None = None) -> list[Related]:
        """Each item's row with at most `n` companions, the commonest item first."""
        whole = map(_decode, list(self._stream(stream).rows.values()))
        rows = (msgspec.structs.replace(row, companions=row.companions[:n]) for row in whole)
        return sorted(rows, key=lambda row: (-row.count, row.item))

    def streams(self) -> list[str]:
        return sorted(self._streams)

    def catch_up(self) -> None:
        """Return once all that has been published so far is in the answers."""
        with self._reading:
            self._check()
            self._take(self._tail.until_now())

    def close(self) -> None:
        self._closed.set()
        self._follower.join()
        with self._reading:
            self._failure = "the recommender is closed"
            self._tail.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check(self) -> None:
        if self._failure:
            raise DriftsetError(self._failure)

    def _stream(self, name: str | None) -> _Stream:
        self._check()
        return self._streams.get(name or "", _NO_STREAM)

    def _follow(self) -> None:
        try:
            while not self._closed.wait(_PAUSE):
                with self._reading:
                    self._tail.refresh()
                    self._take(islice(iter(self._tail.read, None), _READ_AT_ONCE))
        except Exception as error:  # or the answers would grow old without a word
            self._failure = f"the recommender has stopped following its topic: {error}"

    def _take(self, entries: Iterator[Entry]) -> None:
        for name in set(filter(None, map(self._apply, entries))):
            stream = self._streams[name]
            commonest = heapq.nsmallest(_MOST_POPULAR, stream.ranks.values())
            stream.popular = [item for _, item in commonest]
            if not stream.rows:
                del self._streams[name]

    def _apply(self, entry: Entry) -> str | None:
        """Take a record, and name its stream."""
        try:
            name, item = parse_row_key(entry.key or b"")
            if self._wanted is not None and name not in self._wanted:
                return None
            count = 0 if entry.value is None else _decode(entry.value).count
        except (InputError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            _log.warning("Skipped a record that is no row of related items: %s", error)
            return None
        stream = self._streams.get(name) or self._streams.setdefault(name, _Stream())
        if entry.value:
            stream.rows[item], stream.ranks[item] = entry.value, (-count, item)
        elif stream.rows.pop(item, None):
            del stream.ranks[item]
        return name
