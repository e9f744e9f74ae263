"""Follows the drift topic for one destination, and keeps its progress in a consumer group."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from threading import Event
from typing import cast

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from driftset.alerts.alert import Alert
from driftset.alerts.destinations import DeliveryError, Destination
from driftset.alerts.partition import PartitionAlerts
from driftset.client.assembly import Events
from driftset.errors import BrokerError
from driftset.kafka.connection import REQUEST_TIMEOUT, open_client
from driftset.kafka.names import TopicNames
from driftset.results.messages import Drift
from driftset.settings.connection import ConnectionSettings

REPEAT_EVERY = 15  # seconds
LONGEST_PAUSE = 30  # seconds between attempts

log = logging.getLogger(__name__)


class _Stopped(Exception):  # noqa: N818
    pass


class Forwarder:
    """Progress is stored after each confirmed alert, so a crash repeats at most one."""

    def __init__(
        self,
        connection: ConnectionSettings,
        destination: Destination,
        close_after: timedelta,
        stop: Event,
    ) -> None:
        self._names = TopicNames(connection.app)
        self._destination = destination
        self._close_after = close_after
        self._stop = stop
        config = {
            "group.id": self._names.named(f"alert.{destination.digest}"),  # it is never joined
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
        }
        self._consumer = open_client(Consumer, connection, config)
        self._events = Events()
        self._partitions: dict[int, PartitionAlerts] = {}
        self._first_time: set[int] = set()
        """Partitions that have never been read for this destination."""
        self._behind: set[int] = set()

    def run(self) -> None:
        """Return once `stop` is set."""
        try:
            with closing(self._consumer), suppress(_Stopped):
                self._resume()
                self._follow()
        except KafkaException as error:
            raise BrokerError(f"cannot follow {self._names.drift}: {error.args[0].str()}") from None

    def _resume(self) -> None:
        topic = self._names.drift
        for attempt in count():
            found = self._consumer.list_topics(topic, REQUEST_TIMEOUT).topics[topic]
            if found.partitions:
                break
            if not attempt:
                log.warning(
                    "waiting for a worker to create %s: %s",
                    topic,
                    found.error and found.error.str(),
                )
            self._pause(1)
        starts = [TopicPartition(topic, number, OFFSET_BEGINNING) for number in found.partitions]
        self._consumer.assign(starts)
        for stored in self._consumer.committed(starts, REQUEST_TIMEOUT):
            alerts = PartitionAlerts(max(stored.offset, 0), int(stored.metadata or 0))
            self._partitions[stored.partition] = alerts
            if stored.offset < 0:
                self._first_time.add(stored.partition)
            elif stored.offset < self._consumer.get_watermark_offsets(stored, REQUEST_TIMEOUT)[0]:
                log.error("retention has deleted events in %s that were not forwarded", topic)
        self._behind = set(self._partitions)

    def _follow(self) -> None:
        next_repeat = 0.0
        while not self._stop.is_set():
            if (record := self._consumer.poll(0.2)) is not None:
                self._take(record)
            elif not self._behind:  # or an unread event might have ended one of the alerts
                self._close_overdue()
            if not self._behind and time.monotonic() >= next_repeat:
                self._store(*self._partitions)  # Kafka forgets offsets that are not renewed
                if not next_repeat:
                    log.info("forwarding %s to %s", self._names.drift, self._destination.name)
                firing = [alert for each in self._partitions.values() for alert in each.firing]
                self._deliver(partial(self._destination.repeat, firing))
                next_repeat = time.monotonic() + REPEAT_EVERY

    def _take(self, record: Message) -> None:
        number, offset = cast(tuple[int, int], (record.partition(), record.offset()))
        if error := record.error():
            if error.code() == KafkaError._PARTITION_EOF:
                self._behind.discard(number)
                self._first_time.discard(number)
            elif error.code() not in (KafkaError._TRANSPORT, KafkaError._ALL_BROKERS_DOWN):
                raise KafkaException(error)
            return
        self._behind.add(number)
        if not isinstance(event := self._events.add(record.value()), Drift):
            return
        now = datetime.now(UTC)
        published = datetime.fromtimestamp(min(record.timestamp()[1] / 1_000, now.timestamp()), UTC)
        alert = Alert(self._names.app, event, published, published + self._close_after)
        if number in self._first_time and alert.deadline <= now:
            self._partitions[number].skip(offset)
            return
        self._first_time.discard(number)
        if news := self._partitions[number].add(offset, alert):
            self._send(number, news)

    def _close_overdue(self) -> None:
        for number, alerts in self._partitions.items():
            while closed := alerts.close_overdue(datetime.now(UTC)):
                self._send(number, closed)

    def _send(self, number: int, alert: Alert) -> None:
        self._deliver(partial(self._destination.send, alert))
        self._store(number)
        log.info("sent to %s: %s", self._destination.name, alert.summary)

    def _deliver(self, request: Callable[[], None]) -> None:
        """A wrong address or token is waited out like an outage, so that no alert is lost to it."""
        pause = 0.5
        while True:
            try:
                return request()
            except DeliveryError as error:
                log.warning("%s failed, and is tried again: %s", self._destination.name, error)
            self._pause(pause := min(2 * pause, LONGEST_PAUSE))

    def _store(self, *numbers: int) -> None:
        offsets = [
            TopicPartition(self._names.drift, number, alerts.sent_below, str(alerts.closed_below))
            for number, alerts in self._partitions.items()
            if number in numbers
        ]
        try:
            self._consumer.commit(offsets=offsets, asynchronous=False)
        except KafkaException as error:
            if "AUTHORIZATION" in error.args[0].name():
                raise
            log.warning("cannot store the progress for now: %s", error.args[0].str())

    def _pause(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise _Stopped
