"""`driftset mine`: the worker's pipeline on a file."""

import click

from driftset.cli.options import command
from driftset.cli.progress import file_argument, progress_bar
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.input import FileSettings, InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.output import OutputSettings
from driftset.settings.views import ViewSettings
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
    view_options: ViewSettings,
) -> None:
    """Mine FILE, or standard input for -, as the worker mines a topic.

    Prints drift events and the genetic algorithm's results as they arise, and ends with a snapshot
    of each stream's last window, and with --related its items' companions.
    """
    from driftset.baskets.files.read import read_file
    from driftset.cli.offline import OfflineRun
    from driftset.cli.output import printer
    from driftset.compilation import Compilation, parts_for

    views = view_options.resolve(source, mining, drift)
    run = OfflineRun(views, genetic, snapshots.every)
    timed = any(view.timed for view in views)
    searches = ["genetic", "causes"] * any(view.drift.detector != "off" for view in views)
    Compilation([*parts_for(views, snapshots.related), "input", *searches])
    with printer(output) as show, progress_bar(file) as bar:
        for decoded in read_file(
            file, source, files, timed=timed, on_progress=bar, views=views, versions=True
        ):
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
        covered = (
            "The last snapshots cover"
            if len(run.router.pipelines) > 1
            else "The last snapshot covers"
        )
        limit = "--window or --max-window-baskets" if timed else "--window"
        _note(
            f"{covered} only the last {run.in_windows:,} of {run.router.taken:,} baskets. "
            f"Raise {limit} to mine more at once."
        )
    if passed_over := run.router.passed_over:
        _note(f"Changes passed over, as their baskets had left the window: {passed_over:,}.")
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
