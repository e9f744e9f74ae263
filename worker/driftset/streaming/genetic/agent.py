"""The GA agent: from jobs to mining results."""

import asyncio
import logging
from typing import Any

from driftset.streaming import codec
from driftset.streaming.config import Config
from driftset.streaming.faust_app.agent import GroupAgent
from driftset.streaming.faust_app.app import App
from driftset.streaming.genetic.answers import Answers
from driftset.streaming.genetic.jobs import JobQueue, PendingJob
from driftset.streaming.process import metrics
from driftset.streaming.process.turns import Turns
from driftset.streaming.process.watchdog import Watchdog
from driftset.streaming.topics.control import Origin

TICK, TURN = 0.1, 0.5  # seconds
MAX_WAITING_BYTES = 32_000_000  # further jobs wait in Kafka

log = logging.getLogger(__name__)


class GeneticAgent(GroupAgent):
    """The agent queues the jobs, so it sees which are superseded. A thread runs the searches."""

    name = "genetic agent"

    def __init__(
        self, app: App, config: Config, origin: Origin, watchdog: Watchdog, turns: Turns
    ) -> None:
        super().__init__(app, config, origin, watchdog, turns)
        self._queues: dict[int, JobQueue] = {}
        self._answers = Answers(self._publisher, config)
        self._ended = asyncio.Event()
        app.spawn(self._search_in_turn())

    async def drained(self) -> None:
        """The search in hand is given up: its job is still in the topic."""
        await self._ended.wait()

    async def _agent(self, chunks: Any) -> None:
        async for event in chunks.events():
            record = event.message
            if not self.ready or record.generation_id != self._app.consumer_generation_id:
                continue
            try:
                queue = self._queues[record.partition]
                queue.add(record.offset, record.timestamp, record.key, record.value)
            except ValueError as error:
                log.error("passing over a record in the job topic: %s", error)
            self._report_lag()
            while self.ready and self._waiting_bytes() > MAX_WAITING_BYTES:
                await asyncio.sleep(TICK)  # the wait holds back the fetcher

    def _waiting_bytes(self) -> int:
        return sum(queue.waiting_bytes for queue in self._queues.values())

    def _report_lag(self) -> None:
        metrics.LAG.labels("genetic").set(sum(map(len, self._queues.values())))

    async def _resume(self) -> None:
        app, generation = self._app, self._app.rebalancing_count
        spans, committed = await app.spans(), await app.committed_offsets()
        if not app.is_in(generation):
            return
        queues = {}
        for number, span in spans.items():
            start = committed.get(number) or 0
            if start < span.start:
                log.warning("jobs in partition %d were deleted before they were run", number)
            start = start if span.start <= start <= span.stop else span.start
            queue = self._queues.get(number)
            if queue is None or not start <= queue.done_below() <= span.stop:
                queue = JobQueue(self._origin.epoch, start)  # another worker has had it
            queues[number] = queue
        self._queues, self._generation = queues, generation
        await app.read_from({p: queue.next_offset for p, queue in self._queues.items()}, generation)

    async def _search_in_turn(self) -> None:
        while not self._app.closing:
            if any(job and job.superseded for job in map(JobQueue.start, self._queues.values())):
                async with self._turns.one(TURN) as turn:
                    while not turn.done() and await self._search_each(only_superseded=True):
                        pass
            busy = await self._search_each()
            if self._owns_partitions:
                self._beat()
                self._report_lag()
                offsets = {number: queue.done_below() for number, queue in self._queues.items()}
                if offsets != self._committed:
                    await asyncio.to_thread(self._publisher.confirm)
                    await self._commit_if_moved(offsets)
            if not busy:
                await asyncio.sleep(TICK)
        self._ended.set()

    async def _search_each(self, *, only_superseded: bool = False) -> bool:
        """A job of each partition. False if there was none."""
        busy = False
        for number, queue in self._queues.items():
            pending = queue.start() if self.ready else None
            if pending and (pending.superseded or not only_superseded):
                busy = True
                if await asyncio.to_thread(self._search, number, queue, pending):
                    queue.finish()
        return busy

    def _search(self, partition: int, queue: JobQueue, pending: PendingJob) -> bool:
        """Run a job and send its result, unconfirmed. False if it was given up."""

        def cancelled() -> bool:
            self._beat()
            return self._app.closing or self._queues.get(partition) is not queue

        try:
            job, mining = pending.load()
        except codec.NewerFormatError:
            raise
        except Exception:  # it would fail again after every restart, and stop the mining too
            log.exception("passing over an unreadable job of stream %r", pending.label.stream)
            return True
        return self._answers.send(job, mining, partition, cancelled, superseded=pending.superseded)
