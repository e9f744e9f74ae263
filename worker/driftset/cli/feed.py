"""`driftset feed`"""

from itertools import chain

import click

from driftset.cli.options import command
from driftset.cli.progress import file_argument, progress_bar
from driftset.errors import InputError, SettingsError
from driftset.settings.connection import ConnectionSettings, TopicSettings
from driftset.settings.feed import FeedSettings
from driftset.settings.input import FileSettings, InputSettings


@command
@file_argument
def feed(
    file: str,
    connection: ConnectionSettings,
    topics: TopicSettings,
    pace: FeedSettings,
    settings: InputSettings,
    files: FileSettings,
) -> None:
    """Publish the baskets of FILE, or of standard input for -, keeping each stream's order.

    JSON Lines go as they are. Other files become {"items": [...]}, with the fields "stream" and
    "time" under --stream and --time. A missing topic is created.
    """
    from driftset.baskets.export import file_records
    from driftset.kafka.connection import check_reachable
    from driftset.kafka.feeder import Feeder
    from driftset.kafka.publisher import Publisher
    from driftset.kafka.topics import TopicSpec, ensure_topics

    topic, *others = topics.topic
    if others:
        raise SettingsError("--topic: feed writes to one topic")
    check_reachable(connection)
    with Publisher(connection) as publisher, progress_bar(file) as on_progress:
        portions = file_records(file, settings, files, on_progress)
        first = next(portions, [])  # so that a wrong file or option creates no topic
        partitions = ensure_topics(connection, [TopicSpec(topic)], topics.replication_factor)[topic]
        feeder = Feeder(publisher, topic, partitions, pace.rate)
        try:
            for records in chain([first], portions):
                feeder.send(records)
        except InputError as error:
            raise InputError(f"{error}; the first {feeder.sent:,} baskets are published") from None
    click.echo(f"Published {feeder.sent:,} baskets to {topic}.", err=True)
