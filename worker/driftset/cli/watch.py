"""`driftset watch`"""

from contextlib import nullcontext, suppress

from driftset.cli.options import command
from driftset.settings.connection import ConnectionSettings
from driftset.settings.output import OutputSettings, WatchSettings


@command
def watch(connection: ConnectionSettings, watching: WatchSettings, output: OutputSettings) -> None:
    """Follow the output topics in the terminal, until Ctrl-C."""
    from driftset.cli.output import printer
    from driftset.client.changes import Changes
    from driftset.client.reader import Reader
    from driftset.client.recommender import Recommender
    from driftset.results.difference import Comparison
    from driftset.results.messages import Snapshot
    from driftset.results.related import RelatedTable

    changes = Changes()

    def forget(stream: str) -> None:
        changes.forget(stream)
        show.forget(stream)

    streams = watching.only_stream or None
    live = not (watching.once or watching.changes)
    with (
        suppress(KeyboardInterrupt),
        Reader(connection, streams=streams, start=watching.start, on_expiry=forget) as reader,
        printer(output, live=live, note="Ctrl-C ends") as show,
        Recommender(connection, streams=streams) if watching.related else nullcontext() as shop,
    ):
        messages = reader.drain() if watching.once else reader
        for result in changes.of(messages) if watching.changes else messages:
            show(result)
            if shop and isinstance(result, Snapshot | Comparison):
                shop.catch_up()
                show(RelatedTable(result.stream, shop.related(result.stream, watching.related)))
