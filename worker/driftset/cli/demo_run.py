"""The demo's three parts in one process: a feed, the worker, and a reader of its results."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from confluent_kafka import Consumer, TopicPartition
from prometheus_client import REGISTRY

from driftset.baskets.files.export import Record
from driftset.client.reader import Reader
from driftset.errors import BrokerError
from driftset.kafka.connection import REQUEST_TIMEOUT, open_client
from driftset.kafka.embedded import PARTITION_BYTES
from driftset.kafka.feeder import Feeder
from driftset.kafka.publisher import Publisher
from driftset.results.messages import Message, Snapshot
from driftset.settings.observability import HttpSettings
from driftset.streaming.config import Config
from driftset.streaming.process.worker import Worker
from driftset.streaming.topics.specs import prepare_topics

# At most two portions are unread at a time, so the embedded broker never drops one.
PORTION_BYTES = PARTITION_BYTES // 8
RECORD_OVERHEAD = 20
PATIENCE = 120  # seconds without a message, once all is fed
TICK = 0.05


class DemoRun:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._partitions = prepare_topics(config)
        self._fed: int | None = None
        self._positions: dict[str, int] = {}
        self._ending = threading.Event()
        self._failures: list[BaseException] = []

    def run(
        self,
        records: Iterable[Record],
        rate: float | None,
        show: Callable[[Message], None],
        *,
        stay: bool,
    ) -> None:
        """Return on Ctrl-C or, unless told to stay, once all that the records give is shown."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        feeder = self._in_background(lambda: self._feed(records, rate))
        follower = self._in_background(lambda: self._follow(show, stay))
        try:
            Worker(self._config).run(HttpSettings(http="off"))  # signals need the main thread
        finally:
            self._ending.set()
            follower.join()
            feeder.join(1)  # it may be waiting for standard input
        if self._failures:
            raise self._failures[0]

    def _in_background(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except BaseException as error:  # rich raises SystemExit when a pipe closes
                self._failures.append(error)
                self._stop_worker()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def _stop_worker(self) -> None:
        if not self._ending.is_set():
            self._ending.set()
            signal.raise_signal(signal.SIGTERM)

    def _feed(self, records: Iterable[Record], rate: float | None) -> None:
        while not _metric("recovery_seconds_count"):
            if self._ending.wait(TICK):
                return
        with Publisher(self._config.connection) as publisher:
            feeder = Feeder(publisher, self._config.topics.topic[0], self._partitions, rate)
            previous_start = 0
            for portion in _portions(records, rate):
                while _handled() < previous_start and not self._ending.wait(TICK):
                    pass
                if self._ending.is_set():
                    return
                previous_start = feeder.sent
                feeder.send(portion)
        self._fed = feeder.sent

    def _follow(self, show: Callable[[Message], None], stay: bool) -> None:
        with Reader(self._config.connection, start="earliest") as reader:
            heard = time.monotonic()
            while not self._ending.is_set():
                if message := reader.poll(2 * TICK):
                    show(message)
                    if isinstance(message, Snapshot):
                        self._positions[message.stream] = message.position
                if message or stay or self._fed is None:
                    heard = time.monotonic()
                elif self._all_published():
                    for message in reader.drain():
                        show(message)
                    self._stop_worker()
                elif time.monotonic() > heard + PATIENCE:
                    raise BrokerError(
                        "the last results did not come, perhaps as they outgrow the embedded "
                        "broker's 5 MB: use `driftset mine`, or a smaller --window"
                    )

    def _all_published(self) -> bool:
        """Whether snapshots cover all that was fed, and no genetic search is left to run."""
        if sum(self._positions.values()) + _left_out() != self._fed:
            return False
        names = self._config.names
        group = {"group.id": names.named("genetic")}
        with closing(open_client(Consumer, self._config.connection, group)) as consumer:
            jobs = [TopicPartition(names.jobs, number) for number in range(self._partitions)]
            return all(
                max(done.offset, 0) >= consumer.get_watermark_offsets(done, REQUEST_TIMEOUT)[1]
                for done in consumer.committed(jobs, REQUEST_TIMEOUT)
            )


def _portions(records: Iterable[Record], rate: float | None) -> Iterator[list[Record]]:
    portion: list[Record] = []
    size = 0
    for record in records:
        portion.append(record)
        size += len(record[0] or b"") + len(record[1]) + RECORD_OVERHEAD
        if size >= PORTION_BYTES or (rate and len(portion) >= rate / 4):
            yield portion
            portion, size = [], 0
    yield portion


def _handled() -> float:
    return _metric("baskets_total") + _left_out()


def _left_out() -> float:
    return _metric("dead_letters_total")  # late baskets are among them


def _metric(name: str) -> float:
    return REGISTRY.get_sample_value(f"driftset_{name}") or 0
