"""A shard from its checkpoint and its log, under the settings now in force."""

import logging
from collections.abc import Iterable, Iterator

from driftset.batch import State
from driftset.errors import SettingsError
from driftset.pipeline import LeftOut
from driftset.settings.base import flag
from driftset.settings.views import View
from driftset.streaming import codec
from driftset.streaming.config import Config, dump_settings, dump_view, load_view, views_in
from driftset.streaming.miner.shard import Shard
from driftset.streaming.miner.store import Store
from driftset.streaming.pack import Pack
from driftset.streaming.topics.control import WAY_OUT

log = logging.getLogger(__name__)


def shard_settings(config: Config) -> State:
    shared = dump_view(View("", config.input, config.mining, config.drift))
    views = {view.name: dump_view(view) for view in config.views if view.name}
    return shared | dump_settings(config.expiry) | {"views": views}


def restore(store: Store, end: int, config: Config) -> tuple[Shard, list[LeftOut] | None]:
    """If it must be stored anew, also the logged baskets that now need a dead letter."""
    checkpoint, settings = store.checkpoint(), shard_settings(config)
    state, outdated = codec.decode(checkpoint), codec.format_of(checkpoint) == 1
    del checkpoint
    # An option that is newer than the state has had its default so far.
    stored = dump_view(load_view("", {})) | state["terms"]
    before, now = views_in(stored), views_in(settings)
    changed = {
        view: [name for name, value in now[view].items() if before[view].get(name) != value]
        for view in now.keys() & before
    }

    # The log is replayed under the old settings only as far as they said which baskets count.
    replayed = settings | _counting(stored)
    if settings["views"]:
        replayed["views"] = {v: now.get(v, old) | _counting(old) for v, old in before.items()}
    shard = Shard.load(state | {"terms": replayed})
    every, shard.router.replaying = state.get("every", config.snapshots.every), True
    results = shard.add(decoded(store.logged_packs()), every)  # all were confirmed, then logged
    left_out = [result for result in results if outdated and isinstance(result, LeftOut)]
    shard.offset, shard.router.replaying = end, False

    renewed = {view for view, names in changed.items() if names}
    causes = [f"{flag(name)} changed" for name in sorted(set().union(*changed.values()))]
    causes += [f"the view {view} came or went" for view in sorted(now.keys() ^ before)]
    if any(group.reason == "stray" for group in left_out):
        causes.append("a basket with a wrong clock no longer counts")
        renewed.update(now)
    if causes:
        epoch = max(shard.epoch, store.highest_epoch) + 1
        log.info("partition %d begins epoch %d: %s", store.partition, epoch, ", ".join(causes))
        try:
            shard = Shard.load(shard.dump() | {"terms": settings}, epoch, renewed)
        except SettingsError as error:
            raise SettingsError(f"{error}: {WAY_OUT}") from None
    return shard, left_out if outdated or every != config.snapshots.every else None


def _counting(stored: State) -> State:
    names = ["max_streams", "stream_expiry", "basket_wait"]
    is_timed = not isinstance(stored["window"], int)
    return {name: stored.get(name) for name in names + ["window"] * is_timed}


def decoded(values: Iterable[bytes]) -> Iterator[Pack]:
    for value in values:
        try:
            yield Pack.decode(value)
        except codec.MalformedError as error:
            log.error("passing over a record in the pack topic: %s", error)
