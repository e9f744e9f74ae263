"""Changes to Faust's Kafka driver. They use its internals: see tests/streaming/test_driver.py."""

import asyncio
import logging
from collections.abc import Iterable, Mapping
from typing import Any, cast

from aiokafka import TopicPartition
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as stock
from faust.types import TP
from mode.threads import WorkerThread

FETCH_WAIT_MS, QUIET_FETCH_WAIT_MS = 100, 800
QUIET_BYTES = 64_000  # in a poll
POLL_SECONDS = 0.5

FAUST_LOG = logging.getLogger("faust")  # or subclasses would log under driftset's name


class Tables(TableManager):
    logger = FAUST_LOG

    async def sleep(self, *_: Any, **__: Any) -> None:
        """Faust waits a second at its start for tables that are declared late. None is."""


class _DaemonThread(WorkerThread):
    """A consumer that Faust has not stopped in time must not hold up the exit."""

    def start(self) -> None:
        self.daemon = True
        super().start()


class _ConsumerThread(stock.AIOKafkaConsumerThread):
    logger = FAUST_LOG
    Worker = _DaemonThread

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> Any:
        consumer = super()._create_consumer(loop)
        consumer._fetch_max_wait_ms = FETCH_WAIT_MS
        consumer._client_rack = cast(Any, self.app).rack
        return consumer

    async def getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        """A seek, or a partition whose buffer has drained, waits for the fetch in flight.

        So fetches are short, except while little comes. Then they are most of what a worker does.
        """
        records = await super().getmany(active_partitions, timeout)
        size = sum(len(record.value or b"") for some in records.values() for record in some)
        is_quiet = size < QUIET_BYTES and not self.app.rebalancing
        wait = QUIET_FETCH_WAIT_MS if is_quiet else FETCH_WAIT_MS
        self._ensure_consumer()._fetcher._fetch_max_wait_ms = wait
        return records


class Consumer(stock.Consumer):
    """After a rebalance, every partition stays paused until it has been given its offset.

    Faust resumes them before it seeks and empties its queues afterwards, which can drop records.
    """

    logger = FAUST_LOG

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._fetching = asyncio.Lock()
        super().__init__(*arguments, **options)

    async def seek_wait(self, partitions: Mapping[TP, int]) -> None:
        """A fetch from before the pause would take the first records, and Faust would drop them."""
        async with self._fetching:
            await super().seek_wait(partitions)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        """Faust hands over its own set, and to aiokafka one that has become empty means all."""
        async with self._fetching:
            wanted = set(active_partitions or ())
            return await super()._getmany(wanted, POLL_SECONDS) if wanted else {}

    def _set_active_tps(self, tps: set[TP]) -> set[TP]:
        return super()._set_active_tps(set())

    def resume_partitions(self, tps: Iterable[TP]) -> None:
        super().resume_partitions(set(filter(self._is_changelog_tp, tps)))

    def let_flow(self, tps: Iterable[TP]) -> None:
        super().resume_partitions(set(tps))

    async def perform_seek(self) -> None:
        """The committed offsets do not say where to go on."""

    def on_buffer_full(self, tp: TP) -> None:
        """A full queue holds back the fetcher as it is. Faust would also pause for a second."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check expects its own commits. The watchdog does this job."""

    async def _wait_next_records(self, timeout: float) -> Any:
        if self.flow_active and not self._get_active_partitions():
            await asyncio.sleep(FETCH_WAIT_MS / 1000)
            return None, None
        return await super()._wait_next_records(timeout)

    async def stored(self, tp: TP) -> Any:
        return await self._thread.call_thread(self._thread._ensure_consumer().committed, tp)

    async def store(self, offsets: Mapping[TopicPartition, int]) -> None:
        await self._thread.call_thread(self._thread._ensure_consumer().commit, offsets)

    def _new_consumer_thread(self) -> Any:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class Transport(stock.Transport):
    Consumer = Consumer
