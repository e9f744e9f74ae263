"""One pack partition's shard, and the order in which its results and its state are stored."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from driftset.genetic.job import Job
from driftset.kafka.publisher import Publisher
from driftset.pipeline import LeftOut
from driftset.results import wire
from driftset.results.messages import Drift, Snapshot
from driftset.streaming import codec
from driftset.streaming.config import Config
from driftset.streaming.miner.dispatcher import Dispatcher
from driftset.streaming.miner.flat.itemsets import ItemsetRows
from driftset.streaming.miner.flat.related import RelatedRows
from driftset.streaming.miner.flat.topic import FlatTopic
from driftset.streaming.miner.recovery import decoded, restore, shard_settings
from driftset.streaming.miner.refusals import letters_for
from driftset.streaming.miner.shard import Expired, Result, Shard
from driftset.streaming.miner.snapshots import SnapshotLog
from driftset.streaming.miner.store import Store, Table
from driftset.streaming.process import metrics
from driftset.streaming.topics.control import Origin
from driftset.streaming.topics.dead_letters import DeadLetters


class Partition:
    def __init__(
        self,
        number: int,
        config: Config,
        origin: Origin,
        table: Table,
        publisher: Publisher,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        """Recover from the table, under the settings now in force."""
        self.number = number
        self._config = config
        self._publisher = publisher
        self._on_progress = on_progress
        self._store = Store(table, number)
        self._dead_letters = DeadLetters(publisher, config.names.dead_letters)
        self._jobs = Dispatcher(publisher, config, number)
        self.snapshots = SnapshotLog(publisher, config.names.itemsets, number)
        flat, limit = partial(FlatTopic, publisher, number, on_progress), config.snapshots.related
        self.flat_topics = [
            flat(config.names.rows, ItemsetRows, wanted=config.worker.rows),
            flat(config.names.related, partial(RelatedRows, limit or 0), wanted=bool(limit)),
        ]

        if (end := self._store.open(origin.epoch)) is None:
            epoch = max(origin.epoch, self._store.highest_epoch + 1)
            self.shard = Shard(shard_settings(config), epoch, origin.pack_offset(number))
            self._checkpoint()
            return
        self.shard, unreported = restore(self._store, end, config)
        if unreported:
            self._send(unreported)
            self._publisher.confirm()
        if unreported is not None or self._needs_checkpoint:
            self._checkpoint()

    @property
    def has_news(self) -> bool:
        return bool(self.shard.router.changed or self.snapshots.untidy)

    def is_current(self) -> bool:
        """Whether the table shows that no other worker has had the partition meanwhile."""
        epoch = self._store.epoch
        return self._store.open(epoch) == self.shard.offset and self._store.epoch == epoch

    def take(self, packs: list[bytes]) -> None:
        """Mine the next packs. Wherever this is cut short, doing it again gives the same."""
        shard, first, taken = self.shard, self.shard.offset, self.shard.router.taken
        passed_over = shard.router.passed_over

        # 1. The results. Recovery does not repeat those of stored packs, so they go first.
        self._send(shard.add(decoded(packs), self._config.snapshots.every))
        self._publisher.confirm()

        # 2. The packs become part of the state, and with them their high-water marks.
        shard.offset += len(packs)
        if self._store.has_room_for(packs) and not self._needs_checkpoint:
            self._store.log(first, packs)
        else:
            self._checkpoint()

        # 3. What they have made obsolete.
        self.tidy()
        metrics.BASKETS.inc(shard.router.taken - taken)
        metrics.PASSED_OVER.inc(shard.router.passed_over - passed_over)

    def publish(self, stream: str) -> int:
        """Send a snapshot, unconfirmed, and give its size in bytes."""
        snapshot = self.shard.router.snapshot(stream)
        self._on_progress()
        if snapshot is None:
            self._checkpoint()
            return 0
        for topic in self.flat_topics:
            topic.send(snapshot, self.shard.router.pipelines[stream].miner)
        return self.snapshots.send(snapshot)

    def tidy(self) -> None:
        """Confirm all that was sent, and then delete what is superseded or has expired."""
        self._publisher.confirm()
        router = self.shard.router
        self.snapshots.tidy(router.pipelines, self.shard.epoch)
        for topic in self.flat_topics:
            topic.keep_only(router.pipelines)
            router.changed |= topic.unsettled.intersection(router.pipelines)
            topic.unsettled.clear()

    def skip_to(self, offset: int) -> None:
        """Go on behind packs that are lost. A new epoch tells consumers of the gap."""
        epoch = max(self.shard.epoch, self._store.highest_epoch) + 1
        self.shard = Shard.load(self.shard.dump() | {"offset": offset}, epoch)
        self._checkpoint()

    @property
    def _needs_checkpoint(self) -> bool:
        return self.shard.epoch != self._store.epoch or bool(self.shard.router.failed)

    def _checkpoint(self) -> None:
        """A failure need not recur in a replay, so its stream comes back only after this."""
        # Revisions depend on --every, so the log that follows must be replayed under the same.
        shard, every = self.shard, {"every": self._config.snapshots.every}
        value = codec.encode(shard.dump() | every)
        while shard.router.failed:
            metrics.FAILED_STREAMS.inc(len(shard.router.failed))
            self.snapshots.expire(shard.expire(sorted(shard.router.failed)).streams)
            value = codec.encode(shard.dump() | every)
        self._store.write_checkpoint(shard.epoch, shard.offset, value)
        self._publisher.confirm()
        self._store.delete_superseded()

    def _send(self, results: Iterable[Result]) -> None:
        names = self._config.names
        left_out: list[LeftOut] = []
        for result in results:
            self._on_progress()  # under a small --every, a few packs may take many minutes
            match result:
                case Snapshot():
                    self.snapshots.send(result)
                case Drift():
                    key = wire.record_key(result)
                    self._publisher.send(names.drift, _within_a_record(result), key, self.number)
                    metrics.DRIFT_EVENTS.inc()
                    metrics.DRIFT_ALARMS.inc(result.resolves is None)
                case Job():
                    self._jobs.add(result, self.shard.router.view_of(result.stream).mining)
                case LeftOut():
                    left_out.append(result)
                    metrics.LATE_BASKETS.inc(len(result.baskets) * (result.reason == "late"))
                case Expired():
                    self.snapshots.expire(result.streams)
                    self._store.reserve(self.shard.epoch)  # before any message names it
                    self._publisher.confirm()
        self._jobs.flush()
        self._dead_letters.send(letters_for(left_out, self.shard.marks.sources, self._config))


def _within_a_record(drift: Drift) -> bytes:
    """With enormous item names, the least of the changes are left out."""
    while len(value := wire.encode(drift)) > codec.MAX_RECORD_BYTES:
        drift = replace(drift, changes=drift.changes[:-1])
    return value
