"""Makes an application start over. It needs no rights beyond a worker's."""

from contextlib import suppress

from confluent_kafka import KafkaException

from driftset.errors import BrokerError, InputError, SettingsError
from driftset.kafka.connection import connect
from driftset.kafka.names import TopicNames
from driftset.kafka.publisher import Publisher
from driftset.results.wire import SnapshotKey
from driftset.settings.connection import ConnectionSettings
from driftset.streaming.miner.store import parse_keys
from driftset.streaming.topics.control import Control, Origin
from driftset.streaming.topics.offsets import PartitionLookup
from driftset.streaming.topics.scan import live_keys


def start_over(connection: ConnectionSettings) -> int:
    """Discard the state and the snapshots, and give the epoch that comes next."""
    try:
        return _start_over(connection)
    except KafkaException as error:
        raise BrokerError(f"cannot reset {connection.app}: {error.args[0].str()}") from None


def _start_over(connection: ConnectionSettings) -> int:
    names = TopicNames(connection.app)
    _, cluster = connect(connection)
    if names.control not in cluster.topics:
        raise SettingsError(f"there is no application {connection.app!r} on {connection.broker}")
    lookup = PartitionLookup(connection)
    if any(lookup.has_members(names.named(group)) for group in ("miner", "genetic")):
        raise SettingsError(
            f"workers of {connection.app} are running: stop them first "
            "(one that was killed counts until its --session-timeout has passed)"
        )

    control = Control(connection)
    keys = {
        (topic, partition): live_keys(connection, topic, partition)
        for topic in cluster.topics.keys()
        & {names.state, names.itemsets, names.rows, names.related}
        for partition in cluster.topics[topic].partitions
    }
    epochs = [control.origin.epoch]
    for found in keys.values():
        epochs += [key.epoch for key in parse_keys(found)]
        for key in found:
            with suppress(InputError):
                epochs.append(SnapshotKey.parse(key).epoch)
    ends = lookup.ends(lookup.sources([names.packs])) if names.packs in cluster.topics else []

    # This one record is the reset. Should the rest be cut short, the next workers clean up.
    control.start_over(Origin(max(epochs) + 1, ends))
    with Publisher(connection) as publisher:
        for (topic, partition), found in keys.items():
            for key in found:
                publisher.send(topic, None, key, partition)
    return control.origin.epoch
