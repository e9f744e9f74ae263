"""The control topic: the few facts that hold for a whole application.

origin                The epoch and the pack offsets of the last reset
origin/format-N       Nothing. It stops the releases that read only earlier formats
charter/EPOCH/TOKEN   The options that cannot change
views/EPOCH           The same for each view
topics                The input topics
id/EPOCH/TOPIC        The first id of a topic that had none
start/EPOCH/TOKEN     Where `--start latest` began
frontiers/EPOCH       For other readers: the next timestamp in each of a reader's partitions
cursor/EPOCH          The next offset of each input partition, by topic id. The highest counts
"""

import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from driftset.batch import State
from driftset.errors import SettingsError
from driftset.kafka.names import TopicNames
from driftset.kafka.publisher import Publisher
from driftset.settings.base import flag
from driftset.settings.connection import ConnectionSettings
from driftset.settings.views import INPUT_OPTIONS, View
from driftset.streaming import codec
from driftset.streaming.config import Config, dump_settings
from driftset.streaming.topics.offsets import NO_ID, PartitionLookup, Source
from driftset.streaming.topics.scan import place_of, scan

WAY_OUT = "run `driftset reset` to start over, or use another --app"
BASKET_OPTIONS = (
    *("items", "fields", "stream", "time", "exclude", "split", "each"),
    *("where", "target", "bin", "mask", "basket", "session_gap", "id"),
)
_OWN = "each view's own"
FORMAT_KEY = f"origin/format-{codec.FORMAT}"
"""Every release decodes the keys that start with `origin`, and stops at a newer format."""
_KEYS = (b"origin", b"charter/", b"start/", b"cursor/", b"frontiers/", b"id/", b"topics", b"views/")


@dataclass(frozen=True)
class Origin:
    """Where the application last started over. Anything of an earlier epoch is void."""

    epoch: int = 1
    pack_offsets: list[int] = field(default_factory=list)

    def pack_offset(self, partition: int) -> int:
        return self.pack_offsets[partition] if partition < len(self.pack_offsets) else 0


class Control:
    """Holds the format, the origin, and for its epoch the fixed options and the input's cursor."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self._connection = connection
        self._topic = TopicNames(connection.app).control
        self._publisher = Publisher(connection, patient=True)
        self._records: dict[str, State] = {}
        self.next_offset = 0
        self.refresh()

    def refresh(self) -> list[tuple[str, bytes]]:
        """Read the topic, and give driftset's records in their order."""
        records = []
        for record in scan(self._connection, self._topic, 0):
            self.next_offset = place_of(record)[2] + 1
            if (key := record.key()) and key.startswith(_KEYS) and (value := record.value()):
                records.append((key.decode(), value))
        self._records = {key: codec.decode(value) for key, value in dict(records).items()}
        return records

    @property
    def origin(self) -> Origin:
        return Origin(**self._records.get("origin", {}))

    def start_over(self, origin: Origin) -> None:
        self.write("origin", vars(origin))

    def first_of(self, prefix: str, mine: State) -> State:
        """The first worker's record counts, also if two write theirs at once."""
        if not any(key.startswith(prefix) for key in self._records):
            self.write(prefix + secrets.token_hex(8), mine)
            self.refresh()
        return next(value for key, value in self._records.items() if key.startswith(prefix))

    def as_known(self, found: list[Source], known: Iterable[Source]) -> list[Source]:
        """The partitions under the ids that the state knows them by.

        A topic that was first seen without an id keeps that name when an upgrade of the brokers
        gives it one. Only an id after that one means that it was created again.
        """
        known_ids = {source.topic: source.topic_id for source in known}
        names = {}
        for topic, topic_id in {source.topic: source.topic_id for source in found}.items():
            key = f"id/{self.origin.epoch}/{topic}"
            if topic_id != NO_ID and known_ids.get(topic) == NO_ID and key not in self._records:
                self.write(key, {"id": topic_id})
            if topic_id == NO_ID:
                names[topic] = known_ids.get(topic, NO_ID)
            else:
                names[topic] = NO_ID if self._records.get(key) == {"id": topic_id} else topic_id
        return [replace(source, topic_id=names[source.topic]) for source in found]

    def agree(self, config: Config, packs: list[Source]) -> None:
        """Refuse settings under which the stored baskets would mean something else."""
        options = dump_settings(config.input)
        mine = {name: options[name] for name in BASKET_OPTIONS} | {
            "window": "a duration" if config.timed else "a count",
            "envelope": config.input.envelope if config.input.is_debezium else None,
            "partitions": len(packs),
            "packs": packs[0].topic_id,
        }
        if config.view_options.views:
            mine |= dict.fromkeys([*INPUT_OPTIONS, "window"], _OWN)
        fixed = self.first_of(f"charter/{self.origin.epoch}/", mine)
        [known] = self.as_known(packs[:1], [replace(packs[0], topic_id=fixed["packs"])])
        mine["packs"] = known.topic_id
        if (fixed["window"] == _OWN) != (mine["window"] == _OWN):
            raise SettingsError(f"streams are named differently with views than without: {WAY_OUT}")
        for name in mine:
            stored = fixed.get(name)  # an option that is newer than the state was unset
            if (mine[name] or stored) and mine[name] != stored:
                subject = f"the id of topic {packs[0].topic}" if name == "packs" else flag(name)
                raise SettingsError(
                    f"{subject} was {_shown(stored)} when the state was built, "
                    f"and cannot become {_shown(mine[name])}: {WAY_OUT}"
                )
        self._claim_topics(config)
        self._agree_on_views(config)
        self._mark_format()

    def _agree_on_views(self, config: Config) -> None:
        """Views may come and go, but one that stays must keep its meaning."""
        key = f"views/{self.origin.epoch}"
        stored = self._records.get(key, {})
        mine = {view.name: _meaning(view) for view in config.views if view.name}
        for view in sorted(mine.keys() & stored):
            for name, was in stored[view].items():
                if mine[view][name] != was:
                    raise SettingsError(
                        f"views.{view}: {name} was {_shown(was)} when its state was built, and "
                        f"cannot become {_shown(mine[view][name])}: give the view a new name"
                    )
        if mine != stored:
            self.write(key, mine)

    def check_topics(self, config: Config) -> None:
        """Of two workers that started at once with different topics, one stops here."""
        self.refresh()
        if self._topics != sorted(set(config.topics.topic)):
            raise self._other_topics(config)

    def _claim_topics(self, config: Config) -> None:
        """The topics may change only while no worker runs. A killed one takes a session to go."""
        if self._topics == (topics := sorted(set(config.topics.topic))):
            return
        deadline = time.monotonic() + config.worker.session_timeout.total_seconds() + 1
        while self._topics and PartitionLookup(self._connection).has_members(
            config.names.named("miner")
        ):
            if time.monotonic() > deadline:
                raise self._other_topics(config)
            time.sleep(0.5)
        self.write("topics", {"topics": topics})

    @property
    def _topics(self) -> list[str]:
        return list(self._records.get("topics", {}).get("topics", []))

    def _other_topics(self, config: Config) -> SettingsError:
        return SettingsError(
            f"--topic: other workers of {config.connection.app} read {', '.join(self._topics)}: "
            "use another --app, or stop them all to change the topics"
        )

    def _mark_format(self) -> None:
        if FORMAT_KEY not in self._records:
            self.write(FORMAT_KEY, {})

    def write(self, key: str, state: State) -> None:
        if key != FORMAT_KEY:
            self._mark_format()
        self._publisher.send(self._topic, codec.encode(state), key.encode())
        self._publisher.confirm()
        self._records[key] = state


def _meaning(view: View) -> State:
    options = dump_settings(view.input)
    kind = "a duration" if view.timed else "a count"
    return {name: options[name] for name in INPUT_OPTIONS} | {"window": kind}


def _shown(value: object) -> str:
    return repr(value) if value else "unset"
