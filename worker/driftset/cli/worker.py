"""`driftset worker`."""

from driftset.cli.logs import configure_logging
from driftset.cli.options import command
from driftset.settings.connection import ConnectionSettings, TopicSettings
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.input import InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.observability import HttpSettings, LogSettings
from driftset.settings.views import ViewSettings
from driftset.settings.worker import ExpirySettings, SnapshotSettings, WorkerSettings


@command
def worker(
    connection: ConnectionSettings,
    topics: TopicSettings,
    input: InputSettings,
    mining: MiningSettings,
    snapshots: SnapshotSettings,
    drift: DriftSettings,
    genetic: GeneticSettings,
    expiry: ExpirySettings,
    process: WorkerSettings,
    http: HttpSettings,
    logs: LogSettings,
    view_options: ViewSettings,
) -> None:
    """Mine Kafka topics and publish itemsets and drift events.

    Start more workers with the same options to share the streams. After a restart or a crash they
    carry on exactly where the stored state ends.
    """
    configure_logging(logs)
    from driftset.streaming.config import Config
    from driftset.streaming.process.worker import Worker

    groups = input, mining, drift, genetic, snapshots, expiry, process, view_options
    config = Config(connection, topics, *groups)
    Worker(config).run(http)
