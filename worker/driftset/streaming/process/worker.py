"""Starts the agents of a worker, and ends them on a signal or at the first failure."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

from confluent_kafka import KafkaException

from driftset.compilation import parts_for, prepare
from driftset.errors import BrokerError
from driftset.kafka.connection import check_reachable
from driftset.kafka.embedded import is_embedded
from driftset.settings.observability import HttpSettings
from driftset.streaming.config import Config
from driftset.streaming.faust_app.agent import GroupAgent
from driftset.streaming.faust_app.app import App
from driftset.streaming.genetic.agent import GeneticAgent
from driftset.streaming.intake.agent import IntakeAgent
from driftset.streaming.miner.agent import MinerAgent
from driftset.streaming.process.health import HealthServer
from driftset.streaming.process.memory import tune_allocator
from driftset.streaming.process.turns import Turns
from driftset.streaming.process.watchdog import Watchdog, exit_within
from driftset.streaming.topics.control import Control
from driftset.streaming.topics.offsets import PartitionLookup
from driftset.streaming.topics.specs import check_input_topics, prepare_topics

LEAVING_SECONDS = 5
GRACE_SECONDS = 25  # Kubernetes waits for 30
EMBEDDED_SESSION = timedelta(seconds=3)

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._apps: list[App] = []
        self._consumers: list[GroupAgent] = []
        self._intake: IntakeAgent | None = None

    def run(self, http: HttpSettings) -> None:
        """Return after SIGTERM or SIGINT. Any failure is raised, and the process must then end."""
        tune_allocator()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with HealthServer(http, ready=self._ready), suppress(KeyboardInterrupt):
            try:
                control, partitions = self._prepare()
            except KafkaException as error:
                raise BrokerError(f"cannot start: {error.args[0].str()}") from None
            asyncio.run(self._serve(control, partitions))

    def _ready(self) -> bool:
        agents = filter(None, [self._intake, *self._consumers])
        return bool(self._consumers) and all(agent.ready for agent in agents)

    def _prepare(self) -> tuple[Control, int]:
        """Check the settings and compile the kernels before joining a group, which would wait."""
        config = self._config
        cluster = check_reachable(config.connection)
        if config.worker.role != "genetic":
            check_input_topics(config, cluster.topics)
        if is_embedded(cluster):
            # It holds up every rebalance for about the session timeout.
            worker = config.worker.model_copy(update={"session_timeout": EMBEDDED_SESSION})
            self._config = replace(config, worker=worker)
        partitions = prepare_topics(config)
        control = Control(config.connection)
        if config.worker.role != "genetic":
            control.agree(config, PartitionLookup(config.connection).sources([config.names.packs]))
        prepare(*_kernel_parts(config), hurry=is_embedded(cluster))  # nobody else waits there
        gc.freeze()  # all is loaded, and stays
        return control, partitions

    async def _serve(self, control: Control, partitions: int) -> None:
        self._assemble(control, partitions)
        signalled = asyncio.Event()
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            try:
                loop.add_signal_handler(number, signalled.set)
            except NotImplementedError:  # on Windows
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(signalled.set))
        try:
            await self._unless_failed(signalled.wait())
            log.info("stopping")
            exit_within(GRACE_SECONDS, "a signal")
            for app in self._apps:
                app.closing = True
            await self._unless_failed(self._drain())
        finally:
            exit_within(2 * LEAVING_SECONDS, sys.exception() or "a signal")
            for app in self._apps:
                app.closing = True
            members = filter(None, [self._intake, *self._apps])
            await asyncio.wait([member.leave() for member in members], timeout=LEAVING_SECONDS)

    def _assemble(self, control: Control, partitions: int) -> None:
        config, origin = self._config, control.origin
        watchdog, turns = Watchdog(config.worker.stall_timeout), Turns()
        consumers: list[GroupAgent] = []
        # Two groups, so that genetic workers come and go without a pause in mining.
        if config.worker.role != "genetic":
            self._apps.append(app := App("miner", config.names.packs, config))
            consumers.append(MinerAgent(app, config, origin, watchdog, turns))
            self._intake = IntakeAgent(app, config, control, partitions, watchdog)
        if config.worker.role != "miner":
            self._apps.append(app := App("genetic", config.names.jobs, config))
            consumers.append(GeneticAgent(app, config, origin, watchdog, turns))
        self._consumers = consumers
        for app in self._apps:
            app.launch()

    async def _drain(self) -> None:
        for part in filter(None, [self._intake, *self._consumers]):
            await part.drained()

    async def _unless_failed(self, work: Awaitable[Any]) -> None:
        failures = [app.failure for app in self._apps]
        await asyncio.wait([asyncio.ensure_future(work), *failures], return_when="FIRST_COMPLETED")
        for failure in failures:
            if failure.done():
                failure.result()


def _kernel_parts(config: Config) -> tuple[list[str], list[str]]:
    """What the first result needs, and what else this role may come to use."""
    if config.worker.role == "genetic":
        return ["genetic", "causes"], []
    first = [*parts_for(config.views, config.snapshots.related), "input"]
    later = ["genetic"] * (config.worker.role != "miner") + ["causes", "slide", "count", "edits"]
    return first, [part for part in later if part not in first]
