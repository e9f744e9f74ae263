"""The topics that an application needs, and why each is set up as it is."""

import logging
from collections.abc import Collection
from difflib import get_close_matches

from driftset.errors import SettingsError
from driftset.kafka.topics import TopicSpec, ensure_topics
from driftset.settings.worker import DEFAULT_PARTITIONS
from driftset.streaming.config import Config

# Recovery and late consumers read all that is not yet compacted, so compaction comes early. The
# lag lets a reader reach the end before what it is reading can vanish.
COMPACTED_SOON = {
    "segment.ms": "60000",
    "segment.bytes": str(50 * 2**20),  # the least that Confluent Cloud allows
    "min.cleanable.dirty.ratio": "0.1",
    "min.compaction.lag.ms": "30000",
}
# A tombstone that recovery misses does no harm, and a day's worth would slow it down.
STATE = COMPACTED_SOON | {"delete.retention.ms": "60000"}
SNAPSHOTS = COMPACTED_SOON | {"delete.retention.ms": "600000"}
JOBS = {"retention.bytes": str(2**30), "segment.bytes": str(128 * 2**20)}
DEAD_LETTERS = {"max.message.bytes": str(16 * 2**20)}

log = logging.getLogger(__name__)


def check_input_topics(config: Config, existing: Collection[str]) -> None:
    """A missing topic is allowed, as a worker may start before the producers. It may be a typo."""
    own = config.names.all
    for topic in config.topics.topic:
        if topic in own:
            raise SettingsError(f"--topic: the worker itself writes to {topic}")
        if topic not in existing:
            similar = get_close_matches(topic, set(existing) - own, n=1, cutoff=0.8)
            guess = f" (did you mean {similar[0]}?)" if similar else ""
            log.warning("there is no topic %s%s: creating it, and waiting for input", topic, guess)


def prepare_topics(config: Config) -> int:
    """Create or check every topic, and give the number of partitions that streams spread over."""
    names, asked = config.names, config.worker.partitions
    replicas = config.topics.replication_factor
    packs = TopicSpec(names.packs, asked or DEFAULT_PARTITIONS, bool(asked), "delete")
    partitions = ensure_topics(config.connection, [packs], replicas)[names.packs]
    specs = [
        TopicSpec(names.state, partitions, True, "compact", STATE),
        TopicSpec(names.itemsets, partitions, True, "compact", SNAPSHOTS),
        TopicSpec(names.jobs, partitions, True, "delete", JOBS),
        TopicSpec(names.drift, partitions, True, "delete"),
        TopicSpec(names.mining, partitions, True, "delete"),
        TopicSpec(names.control, 1, False, "compact", STATE),
        TopicSpec(names.dead_letters, 1, False, "delete", DEAD_LETTERS),
    ]
    flat = {names.rows: config.worker.rows, names.related: config.snapshots.related}
    specs += [TopicSpec(n, partitions, True, "compact", COMPACTED_SOON) for n in flat if flat[n]]
    if config.worker.role != "genetic":
        specs += [TopicSpec(topic) for topic in dict.fromkeys(config.topics.topic)]
    ensure_topics(config.connection, specs, replicas)
    return partitions
