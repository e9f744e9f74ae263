"""A Faust app in which no record is skipped and no failure goes unnoticed.

Faust runs the consumer groups, the agents and the recovery of the state table. Where an agent
starts and what is committed is decided here, and all writes go through a `Publisher`, because Faust
acknowledges records whose processing or writes have failed.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, cast

import faust
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.types import TP

from driftset.errors import BrokerError
from driftset.streaming.config import Config
from driftset.streaming.faust_app.credentials import faust_options
from driftset.streaming.faust_app.driver import FAUST_LOG, Consumer, Tables, Transport

BUFFERED_RECORDS = 8  # of up to 900 KB each


class App(faust.App):
    """One consumer group that reads one topic."""

    logger = FAUST_LOG

    def __init__(self, group: str, topic: str, config: Config) -> None:
        session = config.worker.session_timeout.total_seconds()
        super().__init__(
            config.names.named(group),
            env={},  # or variables such as BROKER_URL would win over these settings
            **faust_options(config.connection),
            broker_session_timeout=session,
            broker_heartbeat_interval=min(1, session / 4),
            broker_rebalance_timeout=3 * session,
            broker_request_timeout=3 * session + 15,
            broker_max_poll_interval=2 * config.worker.stall_timeout.total_seconds() + 60,
            stream_buffer_maxsize=BUFFERED_RECORDS,
            stream_wait_empty=False,
            key_serializer="raw",
            value_serializer="raw",
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
            TableManager=Tables,
        )
        self.boot_strategy.enable_kafka_producer = False
        self.rack = config.connection.client_properties.get("client.rack")
        self.input = self.topic(topic, acks=False)
        self.partitions: set[int] = set()
        """Those assigned at the end of the last rebalance."""
        self.assigned_at = time.monotonic()
        self.closing = False
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._spawned: set[asyncio.Task[None]] = set()
        self._on_assigned: Callable[[], Awaitable[None]] | None = None
        self.on_partitions_assigned.connect(self._note_assignment)

    def launch(self) -> None:
        async def run() -> None:
            await self.start()
            await self.wait_until_stopped()
            if self.crash_reason:
                raise self.crash_reason

        self.spawn(run())

    def leave(self) -> asyncio.Task[None]:
        """Stop, and leave the group, so that it need not wait for the session to time out."""
        return asyncio.create_task(self.stop())

    def add_agent(self, name: str, channel: Any, agent: Callable[[Any], Awaitable[None]]) -> None:
        async def guarded(stream: Any) -> None:
            await self._guard(agent(stream))

        self.agent(channel, name=name)(guarded)

    def spawn(self, work: Awaitable[None]) -> None:
        task = asyncio.create_task(self._guard(work))
        self._spawned.add(task)
        task.add_done_callback(self._spawned.discard)

    def when_assigned(self, callback: Callable[[], Awaitable[None]]) -> None:
        """Call it after each rebalance, once tables are restored. It must call `read_from`."""
        self._on_assigned = callback

    async def read_from(self, offsets: Mapping[int, int], generation: int) -> None:
        """Let records flow from these offsets, unless another rebalance has begun."""
        starts = {self._tp(partition): offset for partition, offset in offsets.items()}
        if self.is_in(generation):
            try:
                await self.consumer.seek_wait(starts)
            except (KafkaError, AssertionError):
                if self.is_in(generation):
                    raise
        if self.is_in(generation):
            self._own_consumer.let_flow(starts)

    def is_in(self, generation: int) -> bool:
        return not self.rebalancing and generation == self.rebalancing_count

    async def spans(self) -> dict[int, range]:
        """The offsets that each assigned partition holds."""
        tps = list(map(self._tp, sorted(self.partitions)))
        starts = await self.consumer.earliest_offsets(*tps)
        ends = await self.consumer.highwaters(*tps)
        return {tp.partition: range(starts[tp], ends[tp]) for tp in tps}

    async def committed_offsets(self) -> dict[int, int | None]:
        return {p: await self._own_consumer.stored(self._tp(p)) for p in sorted(self.partitions)}

    def end_of(self, partition: int) -> int:
        """The partition's end at the last fetch, or 0 if it is not known."""
        with suppress(KafkaError, AssertionError):
            return self.consumer.highwater(self._tp(partition)) or 0
        return 0

    async def commit_offsets(self, offsets: Mapping[int, int]) -> None:
        """A commit that fails only means work that may be done again."""
        topic = self.input.get_topic_name()
        with suppress(KafkaError):
            await self._own_consumer.store(
                {TopicPartition(topic, p): at for p, at in offsets.items()}
            )

    def on_rebalance_end(self) -> None:
        super().on_rebalance_end()
        self.partitions = {tp.partition for tp in self.consumer.assignment()}
        assert self._on_assigned
        self.spawn(self._on_assigned())

    async def _note_assignment(self, *_: object, **__: object) -> None:
        self.assigned_at = time.monotonic()

    async def _guard(self, work: Awaitable[None]) -> None:
        """Faust would log the exception, and go on with the next record."""
        try:
            await work
        except Exception as error:
            self.closing = True
            if isinstance(error, KafkaError):
                error = BrokerError(f"Kafka failed in group {self.conf.id}: {error}")
            if not self.failure.done():
                self.failure.set_exception(error)

    @property
    def _own_consumer(self) -> Consumer:
        return cast(Consumer, self.consumer)

    def _tp(self, partition: int) -> TP:
        return TP(self.input.get_topic_name(), partition)

    def _new_transport(self) -> Any:
        return Transport(self.conf.broker_consumer, self)

    def _init_fixups(self) -> list[Any]:
        """Faust would set up Django if DJANGO_SETTINGS_MODULE is set."""
        return []

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""


class GeneratorChannel(faust.Channel[Any]):
    """Gives an agent the values of a generator. Unlike a queue, a rebalance leaves it alone."""

    def __init__(self, app: App, generator: Callable[[], AsyncIterator[Any]]) -> None:
        super().__init__(app)
        self._values = generator()
        self.ended = asyncio.Event()

    def clone(self, **_: Any) -> "GeneratorChannel":
        return self

    async def __anext__(self) -> Any:
        async for value in self._values:
            return value
        self.ended.set()
        return await asyncio.Future()
