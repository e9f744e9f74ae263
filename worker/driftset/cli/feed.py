"""`driftset feed`"""

from itertools import chain

import click

from driftset.cli.options import command
from driftset.cli.progress import file_argument, progress_bar
from driftset.errors import InputError, SettingsError
from driftset.settings.base import flag
from driftset.settings.connection import ConnectionSettings, TopicSettings
from driftset.settings.feed import FeedSettings
from driftset.settings.input import KAFKA_KEY, FileSettings, InputSettings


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

    JSON Lines go as they are. Other files become {"items": [...]}, with the fields "stream", "time"
    and "target" under those options. A missing topic is created.
    """
    from driftset.baskets.files.export import file_records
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
    fed = as_fed(settings)
    if first and not _reads(settings, *first[0]) and _reads(fed, *first[0]):
        paths = {"stream": fed.stream, "time": fed.time, "target": "".join(fed.target)}
        flags = "".join(f" {flag(name)} {path}" for name, path in paths.items() if path)
        click.echo(
            f"The file's column names are gone: give the worker just --topic {topic}{flags}",
            err=True,
        )


def as_fed(source: InputSettings) -> InputSettings:
    """The options that read the records made from a file, whatever its columns were called."""
    return InputSettings(
        stream=source.stream and KAFKA_KEY,
        time=source.time and "time",
        target=["target=true"] if source.target else [],
        **source.model_dump(include={"exclude", "max_streams", "max_future"}),
    )


def _reads(settings: InputSettings, key: bytes | None, value: bytes) -> bool:
    from driftset.baskets.records.decoder import RecordDecoder

    return len(RecordDecoder(settings, timed=False).decode([value], [key]).baskets) > 0
