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
from driftset.streaming.intake.membership import Membership, Places
from driftset.streaming.intake.merge import Records
from driftset.streaming.intake.packer import Packer
from driftset.streaming.intake.reader import Input
from driftset.streaming.process import metrics
from driftset.streaming.process.watchdog import Watchdog
from driftset.streaming.topics.control import Control
from driftset.streaming.topics.dead_letters import DeadLetters, Letter

REPORT_EVERY, REPORT_ALONE = 0.2, 1  # seconds
REGISTRY_RETRY = 1  # seconds
LONG_RUN = 100  # bad records in a row that point to a wrong option

log = logging.getLogger(__name__)


class IntakeAgent:
    """Reads the input partitions that its group assigns to this worker.

    Two readers of a partition do no harm: each sends an unbroken sequence, and miners drop the
    repeats.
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
        self._membership = Membership(config, on_revoked=self._close)
        self._opened: Places | None = None
        self._reported: object = None
        self._next_report = 0.0
        self._batch_in_hand = False
        self._took_baskets = False
        self._channel = GeneratorChannel(app, self._batches)
        app.add_agent("intake", self._channel, self._agent)

    @property
    def ready(self) -> bool:
        return self._membership.assigned is not None

    def leave(self) -> asyncio.Task[None]:
        """So that the group need not wait for the session to time out."""
        return asyncio.create_task(asyncio.to_thread(self._membership.leave))

    async def drained(self) -> None:
        """Wait, once the app is closing, until the batch in hand is stored."""
        await self._channel.ended.wait()

    async def _agent(self, batches: AsyncIterator[Records]) -> None:
        async for records in batches:
            await asyncio.to_thread(self._forward, records)

    async def _batches(self) -> AsyncIterator[Records]:
        while records := await asyncio.to_thread(self._next):
            yield records
        await asyncio.to_thread(self._close)
        await self.leave()

    def _next(self) -> Records | None:
        """None once the app is closing."""
        while not self._app.closing:
            if records := self._read():
                return records
        return None

    def _read(self) -> Records | None:
        self._membership.poll(0 if self._input else 0.2)
        if self._input is None and not self._open():
            if self.ready:
                self._watchdog.beat("intake")
            return None
        assert self._input
        if time.monotonic() > self._next_report:
            self._report(self._input)
        if clock := self._input.complete_until():
            self._packer.send_clock(clock)
        records = self._input.read()
        metrics.LAG.labels("intake").set(lag := self._input.lag)
        if records or not lag or self._input.paused:
            self._watchdog.beat("intake")
        return records

    def _open(self) -> bool:
        """Take up a new assignment. False if there is nothing to read."""
        if (assigned := self._membership.assigned) is None or assigned is self._opened:
            return False
        self._control.check_topics(self._config)
        self._opened, self._reported = assigned, None
        places = ", ".join(f"{topic}/{number}" for topic, number in sorted(assigned))
        log.info("reading %s", places or "nothing: the input has no partition left to share")
        if assigned:
            self._input = Input(self._config, self._control, assigned)
        return bool(assigned)

    def _report(self, reader: Input) -> None:
        """Tell the miners and the other readers how far this one is."""
        positions, awaited = reader.positions, reader.awaited()
        if (positions, awaited) != self._reported:
            if awaited is not None:
                self._packer.send_awaited(awaited)
            self._membership.show(positions)
            self._reported = positions, awaited
        reader.commit()
        self._next_report = time.monotonic() + (REPORT_ALONE if reader.alone else REPORT_EVERY)

    def _close(self) -> None:
        if reader := self._input:
            if not self._batch_in_hand:
                reader.commit()
                self._membership.show(reader.positions)
            reader.close()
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
            self._batch_in_hand = True  # so the cursor must not pass it if the reader is closed
            self._membership.poll()
            if self._app.closing:
                self._close()
            self._batch_in_hand = False
            if self._input is None:
                break
            self._watchdog.beat("intake")  # a restart would not help
            time.sleep(REGISTRY_RETRY)
        return None
