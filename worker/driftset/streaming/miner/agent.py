"""The miner agent: from packs to state, snapshots, drift events and jobs."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from faust.types import Message

from driftset.errors import BrokerError
from driftset.streaming.config import Config
from driftset.streaming.faust_app.agent import GroupAgent
from driftset.streaming.faust_app.app import App
from driftset.streaming.miner.flat.checks import CHECK_EVERY, Checks
from driftset.streaming.miner.pace import Pace
from driftset.streaming.miner.partition import Partition
from driftset.streaming.miner.table import StateTable
from driftset.streaming.process import metrics
from driftset.streaming.process.turns import Turns
from driftset.streaming.process.watchdog import Watchdog
from driftset.streaming.topics.control import WAY_OUT, Origin
from driftset.streaming.topics.loss import report_loss
from driftset.streaming.topics.offsets import PartitionLookup, Source
from driftset.streaming.topics.scan import live_keys

# Packs are mined in batches. A stream has a fixed cost in each, so more streams get larger ones.
BATCH_BYTES, STREAM_BYTES, MAX_BATCH_BYTES = 3_000_000, 16_000, 24_000_000
STREAM_LINGER = 0.002  # seconds
TICK = 0.02  # seconds
REPORT_EVERY = 1  # seconds
SNAPSHOT_SHARE = 0.25  # of the time, while packs keep coming
SLICE, LAST_SLICE = 0.25, 15  # seconds of snapshots at a stretch, and when the worker stops
QUIET_AFTER = 0.25  # seconds without packs
TURN = 2  # seconds; with several views, a batch in a backlog outlasts a shorter turn

Outcome = TypeVar("Outcome")

log = logging.getLogger(__name__)


class MinerAgent(GroupAgent):
    """Partitions are worked on in a thread, by one task at a time, and never during a rebalance."""

    name = "miner"

    def __init__(
        self, app: App, config: Config, origin: Origin, watchdog: Watchdog, turns: Turns
    ) -> None:
        super().__init__(app, config, origin, watchdog, turns)
        self._table = StateTable(app, config.names.state, self._publisher, self._beat)
        self._partitions: dict[int, Partition] = {}
        self._waiting: list[Message] = []
        self._waiting_bytes = 0
        self._arrived = asyncio.Event()
        self._worked = asyncio.Event()  # so there may be something to publish
        self._lock = asyncio.Lock()
        self._last_mined = 0.0
        self._pace = Pace(config.worker.interval.total_seconds())
        self._checks = Checks(config.connection)
        app.on_partitions_revoked.connect(self._pause)
        app.spawn(self._mine_regularly())
        app.spawn(self._publish_regularly())
        app.spawn(self._report_regularly())
        app.spawn(self._check_regularly())

    async def drained(self) -> None:
        """Finish the packs in hand, once the app is closing, and publish what they changed."""
        async with self._lock:
            if self._owns_partitions:
                await asyncio.to_thread(self._publish, Pace(0), LAST_SLICE)
                await self._app.commit_offsets(self._offsets())

    async def _agent(self, packs: Any) -> None:
        async for event in packs.events():
            self._waiting.append(event.message)
            self._waiting_bytes += len(event.message.value or b"")
            self._arrived.set()
            if self._waiting_bytes > min(
                MAX_BATCH_BYTES, BATCH_BYTES + STREAM_BYTES * self._streams
            ):
                await self._mine()  # the wait holds back the fetcher

    async def _mine_regularly(self) -> None:
        interval = self._config.worker.interval.total_seconds()
        while True:
            await self._arrived.wait()
            await asyncio.sleep(min(interval, STREAM_LINGER * self._streams))
            await self._mine()

    async def _mine(self) -> None:
        async with self._lock:
            generation = self._app.consumer_generation_id
            batch = [record for record in self._waiting if record.generation_id == generation]
            self._waiting, self._waiting_bytes = [], 0
            self._arrived.clear()
            if batch and self.ready:
                await self._work(self._take, batch)
                self._last_mined = time.monotonic()

    @property
    def _streams(self) -> int:
        return sum(
            len(partition.shard.router.pipelines) for partition in list(self._partitions.values())
        )

    async def _work(self, step: Callable[..., Outcome], *arguments: object) -> Outcome:
        try:
            async with self._turns.one(TURN):
                return await asyncio.to_thread(step, *arguments)
        except Exception:
            self._generation = -1  # before the next task's turn: a shard may be half changed
            self._app.closing = True
            raise
        finally:
            self._worked.set()

    def _take(self, records: list[Message]) -> None:
        batches: defaultdict[int, list[bytes]] = defaultdict(list)
        for record in records:
            partition, batch = self._partitions[record.partition], batches[record.partition]
            expected = partition.shard.offset + len(batch)
            if record.offset > expected:
                partition.take(batch)
                batch.clear()
                self._check_deleted(record.partition, record.offset)
                self._skip_lost(partition, record.offset)
            if record.offset >= expected:
                batch.append(record.value or b"")
        for number, batch in batches.items():
            self._partitions[number].take(batch)
            self._beat()

    def _check_deleted(self, number: int, below: int) -> None:
        """Packs that the client has skipped are not lost: the next start reads them."""
        source = Source(self._config.names.packs, number, "")
        if PartitionLookup(self._config.connection).starts([source])[0] < below:
            raise BrokerError(f"records of {source.topic} partition {number} came out of turn")

    def _skip_lost(self, partition: Partition, start: int) -> None:
        topic, needed = self._config.names.packs, partition.shard.offset
        report_loss(topic, partition.number, needed, start, self._config.worker)
        partition.skip_to(start)

    async def _pause(self, *_: object, **__: object) -> None:
        async with self._lock:  # the step in hand ends before the group moves on
            self._generation = -1

    async def _resume(self) -> None:
        app, generation = self._app, self._app.rebalancing_count
        async with self._lock:
            if not app.is_in(generation) or app.closing:
                return
            spans = await app.spans()
            await self._work(self._recover, spans)
            self._generation = generation
        await app.read_from(self._offsets(), generation)
        metrics.RECOVERY_SECONDS.observe(time.monotonic() - app.assigned_at)
        log.info("mining partitions %s", ", ".join(map(str, sorted(spans))) or "(none)")
        await self._adopt_stale_snapshots()

    def _recover(self, spans: dict[int, range]) -> None:
        self._table.keep_only(set(spans))
        for number in list(self._partitions):
            if number not in spans or not self._partitions[number].is_current():
                metrics.forget_streams(self._partitions.pop(number).shard.router.pipelines)
        for number, span in spans.items():
            if number not in self._partitions:
                self._partitions[number] = Partition(
                    number, self._config, self._origin, self._table, self._publisher, self._beat
                )
            partition = self._partitions[number]
            if partition.shard.offset < span.start:
                self._skip_lost(partition, span.start)
            elif partition.shard.offset > span.stop:
                raise BrokerError(
                    f"{self._config.names.packs} partition {number} ends at offset {span.stop}, "
                    f"but the state has reached {partition.shard.offset}: {WAY_OUT}"
                )
            self._beat()
        self._checks = Checks(self._config.connection)
        self._check_flat_topics()

    async def _check_regularly(self) -> None:
        while not self._app.closing:
            await asyncio.sleep(CHECK_EVERY)
            async with self._lock:
                if self.ready:
                    await self._work(self._check_flat_topics)

    def _check_flat_topics(self) -> None:
        self._publisher.confirm()
        self._checks.run(topic for p in self._partitions.values() for topic in p.flat_topics)
        for partition in self._partitions.values():
            partition.tidy()

    async def _adopt_stale_snapshots(self) -> None:
        """Find the keys that a crash, or a worker that had lost its partition, left undeleted."""
        config = self._config
        for partition in list(self._partitions.values()):
            if not self.ready:
                return
            where = config.names.itemsets, partition.number
            try:
                keys = await asyncio.to_thread(live_keys, config.connection, *where)
            except BrokerError as error:
                log.warning("old snapshots may stay until the next rebalance: %s", error)
                return
            async with self._lock:
                partition.snapshots.adopt(keys)
                self._worked.set()

    async def _publish_regularly(self) -> None:
        interval = self._config.worker.interval.total_seconds()
        while not self._app.closing:
            if not (self.ready and any(p.has_news for p in self._partitions.values())):
                self._worked.clear()
                await self._worked.wait()
                continue
            async with self._lock:
                started = time.monotonic()
                finished = not self.ready or await self._work(self._publish, self._pace, SLICE)
            rested = started + (time.monotonic() - started) / SNAPSHOT_SHARE
            await asyncio.sleep(started + interval * finished - time.monotonic())
            while time.monotonic() < rested and self._is_busy():
                await asyncio.sleep(TICK)

    def _is_busy(self) -> bool:
        recent = time.monotonic() < self._last_mined + QUIET_AFTER
        return recent or self._lock.locked() or bool(self._waiting)

    def _publish(self, pace: Pace, seconds: float) -> bool:
        """Give snapshots to the streams that are due, for about this long. True if all got one."""
        started = before = time.monotonic()
        homes = {s: p for p in self._partitions.values() for s in p.shard.router.changed}
        positions = {s: home.shard.router.pipelines[s].position for s, home in homes.items()}
        for stream in pace.due(positions, started):
            if before > started + seconds:
                break
            if stream in homes[stream].shard.router.changed:  # not if it has failed meanwhile
                cpu = time.thread_time()  # a busy machine must not make a stream seem costly
                size = homes[stream].publish(stream)
                pace.sent(stream, size, time.thread_time() - cpu, started)
                before = time.monotonic()
        for partition in self._partitions.values():
            partition.tidy()
        self._publisher.confirm()
        return before <= started + seconds

    async def _report_regularly(self) -> None:
        """The committed offsets only serve tools that show lag: the state says where to go on."""
        while not self._app.closing:
            await asyncio.sleep(REPORT_EVERY)
            if self.ready:
                offsets = self._offsets()
                lag = sum(max(0, self._app.end_of(p) - offset) for p, offset in offsets.items())
                metrics.LAG.labels("miner").set(lag)
                routers = [partition.shard.router for partition in self._partitions.values()]
                metrics.OPEN_BASKETS.set(sum(router.open_baskets for router in routers))
                if not lag and not self._lock.locked():
                    self._beat()
                await self._commit_if_moved(offsets)

    def _offsets(self) -> dict[int, int]:
        return {number: partition.shard.offset for number, partition in self._partitions.items()}
