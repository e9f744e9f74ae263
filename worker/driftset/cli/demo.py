"""`driftset demo`"""

import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

import click

from driftset.cli.feed import as_fed
from driftset.cli.logs import configure_logging
from driftset.cli.options import command
from driftset.errors import InputError, SettingsError
from driftset.settings.connection import ConnectionSettings, TopicSettings
from driftset.settings.demo import DemoSettings
from driftset.settings.drift import DriftSettings
from driftset.settings.feed import FeedSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.input import FileSettings, InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.observability import LogSettings
from driftset.settings.output import DashboardSettings, OutputSettings
from driftset.settings.synthetic import SyntheticSettings
from driftset.settings.views import View, ViewSettings
from driftset.settings.worker import ExpirySettings, SnapshotSettings, WorkerSettings

if TYPE_CHECKING:
    from driftset.baskets.files.export import Record

WATCHABLE_RATE = 1_500


@command
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True))
def demo(
    file: str | None,
    synthetic: SyntheticSettings,
    pace: FeedSettings,
    source: InputSettings,
    files: FileSettings,
    mining: MiningSettings,
    snapshots: SnapshotSettings,
    drift: DriftSettings,
    genetic: GeneticSettings,
    output: OutputSettings,
    dashboard: DashboardSettings,
    ending: DemoSettings,
    view_options: ViewSettings,
) -> None:
    """Run the real worker on an embedded broker, with a live view and the dashboard.

    It is fed FILE, or else two generated streams: a shop whose habits change now and then, and a
    log with incidents. It needs neither Docker nor Java, and keeps nothing.
    """
    configure_logging(LogSettings(log_level="warning"))
    from driftset.cli.demo_run import DemoRun
    from driftset.cli.demo_stories import story_options, story_records
    from driftset.cli.output import printer
    from driftset.dashboard.server import serve
    from driftset.kafka.embedded import EmbeddedBroker
    from driftset.streaming.config import Config

    views = view_options.resolve(source, mining, drift)
    records: Iterator[Record]
    if file:
        records = islice(_file_records(file, source, files, views), synthetic.baskets)
        fed, fed_views = _as_fed(source, view_options, views)
    elif any(source.paths) or source.each or source.assembles or view_options.views:
        raise SettingsError(
            "options such as --items, --stream and --where describe a FILE: give one"
        )
    else:
        records = story_records(synthetic, genetic.seed or 0)
        fed, fed_views = story_options(source, mining)
    if (first := next(records, None)) is None:
        raise InputError(f"{file} has no baskets")

    live = sys.stdout.isatty() and not (output.json or output.csv)
    endless = not (file or synthetic.baskets)
    stay = live and not synthetic.baskets if ending.stay is None else ending.stay
    rate = pace.rate or (WATCHABLE_RATE if live or endless or stay else None)
    if live and "rules" not in mining.model_fields_set:
        mining = mining.model_copy(update={"rules": True})

    with EmbeddedBroker() as broker:
        connection = ConnectionSettings(broker=broker.address)
        groups = fed, mining, drift, genetic, snapshots, ExpirySettings(), WorkerSettings()
        run = DemoRun(Config(connection, TopicSettings(), *groups, fed_views))
        with serve(connection, dashboard) as url:
            until = "" if stay or endless else " (it ends with the input; --stay keeps it up)"
            click.echo(f"Broker: {broker.address}  Dashboard: {url}{until}", err=True)
            with printer(output, live=live, note=f"dashboard: {url} · Ctrl-C ends") as show:
                run.run(chain([first], records), rate, show, stay=stay)


def _file_records(
    file: str, source: InputSettings, files: FileSettings, views: list[View]
) -> Iterator["Record"]:
    from driftset.baskets.files.export import records_of
    from driftset.baskets.files.read import read_file

    timed = any(view.timed for view in views)
    for decoded in read_file(file, source, files, timed=timed, views=views):
        yield from records_of(decoded, keyed=bool(source.stream), in_views=bool(views[0].name))


def _as_fed(
    source: InputSettings, options: ViewSettings, views: list[View]
) -> tuple[InputSettings, ViewSettings]:
    """The file's reader has applied each view, so a record only says which one it is for."""
    tables = {}
    for view in filter(lambda view: view.name, views):
        fed = as_fed(view.input).model_dump(include={"stream", "target"})
        tables[view.name] = options.views[view.name] | fed | {"where": f"view={view.name}"}
    return as_fed(source), ViewSettings(views=tables)
