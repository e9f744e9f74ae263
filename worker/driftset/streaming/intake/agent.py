"""The intake agent: from input records to packs and dead letters."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from itertools import count
from typing import Any

import numpy as np
from confluent_kafka import Message

from driftset.baskets.decoded import Decoded
from driftset.baskets.records.decoder import RecordDecoder, RegistryUnavailable
from driftset.baskets.records.hints import Hints
from driftset.kafka.publisher import Publisher
from driftset.streaming.config import Config
from driftset.streaming.faust_app.app import App, GeneratorChannel
from driftset.streaming.intake.merge import Records
from driftset.streaming.intake.packer import Packer
from driftset.streaming.intake.reader import Input
from driftset.streaming.process import metrics
from driftset.streaming.process.watchdog import Watchdog
from driftset.streaming.topics.control import Control
from driftset.streaming.topics.dead_letters import DeadLetters, Letter

COMMIT_EVERY = 1  # seconds
REGISTRY_RETRY = 1  # seconds
LONG_RUN = 100  # bad records in a row that point to a wrong option

log = logging.getLogger(__name__)


class IntakeAgent:
    """Only the worker that owns the first pack partition reads, so that there is one order.

    Two readers at once do no harm: each sends an unbroken sequence, and miners drop the repeats.
    """

    def __init__(
        self, app: App, config: Config, control: Control, partitions: int, watchdog: Watchdog
    ) -> None:
        self._app = app
        self._config = config
        self._control = control
        self._watchdog = watchdog
        self._decoder = RecordDecoder(config.input, timed=config.timed, views=config.views)
        self._hints = Hints(config.input)
        publisher = Publisher(config.connection, patient=True)
        self._packer = Packer(publisher, config, partitions)
        self._dead_letters = DeadLetters(publisher, config.names.dead_letters)
        self._input: Input | None = None
        self._next_commit = 0.0
        self._took_baskets = False
        self._channel = GeneratorChannel(app, self._batches)
        app.add_agent("intake", self._channel, self._agent)

    async def drained(self) -> None:
        """Wait, once the app is closing, until the batch in hand is stored."""
        await self._channel.ended.wait()

    async def _agent(self, batches: AsyncIterator[Records]) -> None:
        async for records in batches:
            await asyncio.to_thread(self._forward, records)

    async def _batches(self) -> AsyncIterator[Records]:
        generation = -1
        while not self._app.closing:
            if generation != self._app.rebalancing_count:
                generation = self._app.rebalancing_count
                await asyncio.to_thread(self._control.check_topics, self._config)
            if 0 not in self._app.partitions:
                await asyncio.to_thread(self._close)
                self._watchdog.beat("intake")
                await asyncio.sleep(0.05)
            elif records := await asyncio.to_thread(self._read):
                yield records
        await asyncio.to_thread(self._close)

    def _read(self) -> Records | None:
        if self._input is None:
            log.info("reading %s", ", ".join(self._config.topics.topic))
            self._input = Input(self._config, self._control)
        elif time.monotonic() > self._next_commit:
            self._input.commit()
            self._next_commit = time.monotonic() + COMMIT_EVERY
        if clock := self._input.complete_until():
            self._packer.send_clock(clock)
        records = self._input.read()
        metrics.LAG.labels("intake").set(lag := self._input.lag)
        if records or not lag:
            self._watchdog.beat("intake")
        return records

    def _close(self, *, commit: bool = True) -> None:
        if self._input:
            if commit:
                self._input.commit()
            self._input.close()
            self._input = None
            metrics.LAG.labels("intake").set(0)

    def _forward(self, records: Records) -> None:
        """Return once each record is stored in a pack or as a dead letter."""
        metrics.RECORDS.inc(len(records.messages))
        values: list[Any] = list(map(Message.value, records.messages))
        if not self._config.input.has_ids and not all(values) and None in values:
            self._hints.see_tombstone()
            records = records.take(np.flatnonzero([value is not None for value in values]))
            values = [value for value in values if value is not None]
        if not values:
            return
        if (decoded := self._decode(records, values)) is None:
            self._close(commit=False)
            return

        self._hints.see(values, int(decoded.baskets.lengths.max(initial=0)))
        metrics.FILTERED_RECORDS.inc(len(decoded.left_out))
        self._took_baskets |= len(decoded.baskets) > 0
        none_good = not (len(decoded.baskets) or len(decoded.left_out))
        alone = none_good and (len(values) >= LONG_RUN or not self._took_baskets)
        letters = (Letter.of(records.messages[row], reason) for row, reason in decoded.rejected)
        self._dead_letters.send(letters, alone=alone)
        self._packer.send(records, decoded)

    def _decode(self, records: Records, values: list[bytes]) -> Decoded | None:
        """Wait out an outage of the registry. None if this worker stops reading meanwhile."""
        keys = list(map(Message.key, records.messages)) if self._decoder.needs_keys else None
        for attempt in count():
            try:
                return self._decoder.decode(values, keys, records.timestamps)
            except RegistryUnavailable as error:
                if attempt % 30 == 0:
                    log.warning("intake is paused: %s", error)
            if self._app.closing or 0 not in self._app.partitions:
                break
            self._watchdog.beat("intake")  # a restart would not help
            time.sleep(REGISTRY_RETRY)
        return None
