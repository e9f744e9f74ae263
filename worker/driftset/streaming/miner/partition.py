"""One pack partition's shard, its recovery, and the order in which its results are stored."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from driftset.batch import State
from driftset.errors import SettingsError
from driftset.genetic.job import Job
from driftset.kafka.publisher import Publisher
from driftset.results import wire
from driftset.results.messages import Drift, Snapshot
from driftset.settings.base import flag
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.worker import ExpirySettings
from driftset.streaming import codec
from driftset.streaming.config import Config, dump_settings, load_settings
from driftset.streaming.genetic.jobs import job_records
from driftset.streaming.miner.refusals import letters_for
from driftset.streaming.miner.shard import Expired, Refused, Result, Shard
from driftset.streaming.miner.snapshots import SnapshotLog
from driftset.streaming.miner.store import Store, Table
from driftset.streaming.pack import Pack
from driftset.streaming.process import metrics
from driftset.streaming.topics.control import WAY_OUT, Origin
from driftset.streaming.topics.dead_letters import DeadLetters

log = logging.getLogger(__name__)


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
        self.snapshots = SnapshotLog(publisher, config.names.itemsets, number)

        settings = shard_settings(config)
        if (end := self._store.open(origin.epoch)) is None:
            epoch = max(origin.epoch, self._store.highest_epoch + 1)
            self.shard = Shard(settings, epoch, origin.pack_offset(number))
        else:
            self.shard = _with_settings(_restore(self._store, end), settings, number)
        if end is None or self.shard.epoch != self._store.epoch:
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
        shard, first = self.shard, self.shard.offset
        shard.router.taken = shard.router.late = 0

        # 1. The results. Recovery does not repeat those of stored packs, so they go first.
        self._send(shard.add(_decoded(packs), self._config.snapshots.every))
        self._publisher.confirm()

        # 2. The packs become part of the state, and with them their high-water marks.
        shard.offset += len(packs)
        if self._store.has_room_for(packs) and shard.epoch == self._store.epoch:
            self._store.log(first, packs)
            self._publisher.confirm()
        else:
            self._checkpoint()

        # 3. What they have made obsolete.
        self.snapshots.tidy(shard.router.pipelines, shard.epoch)
        metrics.BASKETS.inc(shard.router.taken)
        metrics.LATE_BASKETS.inc(shard.router.late)

    def publish(self) -> None:
        """Give each stream that has changed a snapshot."""
        for stream in list(self.shard.router.changed):
            self.snapshots.send(self.shard.router.snapshot(stream))
            self._on_progress()
        self._publisher.confirm()
        self.snapshots.tidy(self.shard.router.pipelines, self.shard.epoch)

    def skip_to(self, offset: int) -> None:
        """Go on behind packs that are lost. A new epoch tells consumers of the gap."""
        self.shard = Shard.load(self.shard.dump() | {"offset": offset}, self.shard.settings)
        self._checkpoint()

    def _checkpoint(self) -> None:
        shard = self.shard
        self._store.write_checkpoint(shard.epoch, shard.offset, codec.encode(shard.dump()))
        self._publisher.confirm()
        self._store.delete_superseded()

    def _send(self, results: Iterable[Result]) -> None:
        names = self._config.names
        refused: list[Pack] = []
        for result in results:
            self._on_progress()  # under a small --every, a few packs may take many minutes
            match result:
                case Snapshot():
                    self.snapshots.send(result)
                case Drift():
                    key = wire.record_key(result)
                    self._publisher.send(names.drift, _within_a_record(result), key, self.number)
                    metrics.DRIFT_EVENTS.inc()
                case Job():
                    for key, chunk in job_records(result, self.shard.router.mining):
                        self._publisher.send(names.jobs, chunk, key, self.number)
                case Refused():
                    refused.append(result.pack)
                case Expired():
                    self.snapshots.expire(result.streams)
        self._dead_letters.send(letters_for(refused, self._config))


def shard_settings(config: Config) -> State:
    stored = dump_settings(config.mining, config.drift, config.expiry)
    return stored | {"max_streams": config.input.max_streams}


def _restore(store: Store, end: int) -> Shard:
    shard = Shard.load(codec.decode(store.checkpoint()))
    for _ in shard.add(_decoded(store.logged_packs())):
        pass  # these results were confirmed before their packs were logged
    shard.offset = end
    return shard


def _with_settings(shard: Shard, settings: State, partition: int) -> Shard:
    groups = (MiningSettings, DriftSettings, ExpirySettings)
    # An option that is newer than the state has had its default so far.
    stored = dump_settings(*(load_settings(group, {}) for group in groups)) | shard.settings
    changed = [name for name, value in settings.items() if stored[name] != value]
    if not changed:
        return shard
    flags = ", ".join(map(flag, changed))
    log.info("partition %d begins epoch %d, as %s changed", partition, shard.epoch + 1, flags)
    try:
        return Shard.load(shard.dump(), settings)
    except SettingsError as error:
        raise SettingsError(f"{error}: {WAY_OUT}") from None


def _decoded(values: Iterable[bytes]) -> Iterator[Pack]:
    for value in values:
        try:
            yield Pack.decode(value)
        except codec.MalformedError as error:
            log.error("passing over a record in the pack topic: %s", error)


def _within_a_record(drift: Drift) -> bytes:
    """With enormous item names, the least of the changes are left out."""
    while len(value := wire.encode(drift)) > codec.MAX_RECORD_BYTES:
        drift = replace(drift, changes=drift.changes[:-1])
    return value
