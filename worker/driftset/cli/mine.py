"""`driftset mine`: the worker's pipeline on a file."""

from datetime import timedelta

import click

from driftset.cli.options import command
from driftset.cli.progress import file_argument, progress_bar
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.input import FileSettings, InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.output import OutputSettings
from driftset.settings.worker import SnapshotSettings


@command
@file_argument
def mine(
    file: str,
    source: InputSettings,
    files: FileSettings,
    mining: MiningSettings,
    snapshots: SnapshotSettings,
    drift: DriftSettings,
    genetic: GeneticSettings,
    output: OutputSettings,
) -> None:
    """Mine FILE, or standard input for -, as the worker mines a topic.

    Prints drift events and the genetic algorithm's results as they arise, and ends with a snapshot
    of each stream's last window, and with --related its items' companions.
    """
    from driftset.baskets.files.read import read_file
    from driftset.cli.offline import OfflineRun
    from driftset.cli.output import printer

    run = OfflineRun(mining, drift, genetic, snapshots.every)
    timed = isinstance(mining.window, timedelta)
    with printer(output) as show, progress_bar(file) as bar:
        for decoded in read_file(file, source, files, timed=timed, on_progress=bar):
            for message in run.add(decoded):
                bar.clear()
                show(message)
        bar.clear()
        for message in run.finish():
            show(message)
        for table in run.related(snapshots.related) if snapshots.related else ():
            show(table)

    if not run.router.taken:
        _note("The input has no baskets.")
    if run.in_windows < run.router.taken:
        covered = "The last snapshots cover" if source.stream else "The last snapshot covers"
        limit = "--window or --max-window-baskets" if timed else "--window"
        _note(
            f"{covered} only the last {run.in_windows:,} of {run.router.taken:,} baskets. "
            f"Raise {limit} to mine more at once."
        )
    if late := run.left_out["late"]:
        _note(
            f"Late baskets, left out as too old for the window when they came: {late:,}. "
            "Sort the file by time to have none."
        )
    if strays := run.left_out["stray"]:
        _note(
            f"Baskets left out as far ahead in time of those around them: {strays:,}. "
            "If their clocks are right, sort the file by time."
        )


def _note(text: str) -> None:
    click.echo(text, err=True)
