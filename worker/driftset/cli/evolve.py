"""`driftset evolve`: the genetic algorithm alone, on a file."""

from collections import deque

import click

from driftset.cli.options import command
from driftset.cli.progress import file_argument, read_with_progress
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import EvolveSettings, GeneticSettings
from driftset.settings.input import FileSettings, InputSettings
from driftset.settings.mining import MAX_WINDOW_BASKETS, MiningSettings
from driftset.settings.output import OutputSettings
from driftset.settings.views import ViewSettings, view_of


@command
@file_argument
def evolve(
    file: str,
    comparison: EvolveSettings,
    source: InputSettings,
    files: FileSettings,
    mining: MiningSettings,
    genetic: GeneticSettings,
    output: OutputSettings,
    view_options: ViewSettings,
) -> None:
    """Search the last window of FILE, or of standard input for -, with the genetic algorithm.

    With --before it names the causes of the change, and with --target what those baskets have in
    common, by default in the whole file. Then it lists closed itemsets of two or more items whose
    support is above --min-support times --min-confidence. Every count is exact, but the search may
    miss itemsets.
    """
    from driftset.baskets.decoded import DEFAULT_STREAM, of_view
    from driftset.cli.output import printer
    from driftset.clocks.gate import Pause
    from driftset.genetic.windows import search_window
    from driftset.mining.miner import Miner
    from driftset.pipeline import Pipeline

    if source.target and "window" not in mining.model_fields_set:  # rare failures need every row
        mining = mining.model_copy(update={"window": MAX_WINDOW_BASKETS})
    views = view_options.resolve(source, mining, DriftSettings())
    by_name, timed = {view.name: view for view in views}, any(view.timed for view in views)

    def windows(path: str) -> dict[str, Miner]:
        pipelines: dict[str, Pipeline] = {}  # unlike miners, they tell wrong clocks
        for decoded in read_with_progress(path, source, files, timed=timed, views=views):
            for stream, baskets in decoded.by_stream():
                view = view_of(stream, by_name)
                if stream not in pipelines:
                    pipelines[stream] = Pipeline(view.mining, DriftSettings(detector="off"))
                deque(pipelines[stream].run(of_view(view, baskets)), maxlen=0)
        for pipeline in pipelines.values():
            deque(pipeline.run(None, Pause(final=True)), maxlen=0)
        if strays := sum(pipeline.strays for pipeline in pipelines.values()):
            click.echo(f"Baskets left out as far ahead of those around them: {strays:,}.", err=True)
        miners = {stream: pipeline.miner for stream, pipeline in pipelines.items()}
        if not miners:
            click.echo(f"{'The input' if path == file else '--before'} has no baskets.", err=True)
        return miners or {DEFAULT_STREAM: Miner(mining)}

    earlier = windows(comparison.before) if comparison.before else {}
    latest = windows(file)
    with printer(output) as show:
        for stream in sorted(latest):
            show(search_window(stream, latest[stream], earlier.get(stream), genetic))

    searched, taken = sum(map(len, latest.values())), sum(m.position for m in latest.values())
    if searched < taken:
        note = f"Only the last {searched:,} of {taken:,} baskets were searched"
        click.echo(f"{note}. Raise --window to search more at once.", err=True)
