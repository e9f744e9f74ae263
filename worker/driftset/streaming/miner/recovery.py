"""A shard from its checkpoint and its log, under the settings now in force."""

import logging
from collections.abc import Iterable, Iterator

from driftset.batch import State
from driftset.errors import SettingsError
from driftset.pipeline import LeftOut
from driftset.settings.base import flag
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.worker import ExpirySettings
from driftset.streaming import codec
from driftset.streaming.config import Config, dump_settings, load_settings
from driftset.streaming.miner.shard import Shard
from driftset.streaming.miner.store import Store
from driftset.streaming.pack import Pack
from driftset.streaming.topics.control import WAY_OUT

log = logging.getLogger(__name__)


def shard_settings(config: Config) -> State:
    stored = dump_settings(config.mining, config.drift, config.expiry)
    return stored | {"max_streams": config.input.max_streams}


def restore(store: Store, end: int, config: Config) -> tuple[Shard, list[LeftOut] | None]:
    """If the state has format 1, also the logged baskets that now need a dead letter."""
    checkpoint, settings = store.checkpoint(), shard_settings(config)
    state, outdated = codec.decode(checkpoint), codec.format_of(checkpoint) < codec.FORMAT
    del checkpoint
    groups = (MiningSettings, DriftSettings, ExpirySettings)
    # An option that is newer than the state has had its default so far.
    stored = dump_settings(*(load_settings(group, {}) for group in groups)) | state["terms"]
    changed = [name for name, value in settings.items() if stored[name] != value]

    # The log is replayed under the old settings only as far as they said which baskets count.
    counting = ["max_streams", "stream_expiry", *(["window"] if _is_timed(stored) else [])]
    shard = Shard.load(state | {"terms": settings | {name: stored[name] for name in counting}})
    results = shard.add(decoded(store.logged_packs()))  # all were confirmed before they were logged
    left_out = [result for result in results if outdated and isinstance(result, LeftOut)]
    shard.offset = end

    causes = [f"{flag(name)} changed" for name in changed]
    if any(group.reason == "stray" for group in left_out):
        causes.append("a basket with a wrong clock no longer counts")
    if causes:
        epoch = max(shard.epoch, store.highest_epoch) + 1
        log.info("partition %d begins epoch %d: %s", store.partition, epoch, ", ".join(causes))
        try:
            shard = Shard.load(shard.dump() | {"terms": settings}, epoch)
        except SettingsError as error:
            raise SettingsError(f"{error}: {WAY_OUT}") from None
    return shard, left_out if outdated else None


def _is_timed(settings: State) -> bool:
    return not isinstance(settings["window"], int)


def decoded(values: Iterable[bytes]) -> Iterator[Pack]:
    for value in values:
        try:
            yield Pack.decode(value)
        except codec.MalformedError as error:
            log.error("passing over a record in the pack topic: %s", error)
