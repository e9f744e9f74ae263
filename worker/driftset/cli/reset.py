"""`driftset reset`."""

import sys

import click

from driftset.cli.options import command
from driftset.settings.connection import ConnectionSettings


@command
@click.option("--yes", "-y", is_flag=True, help="Do not ask, even in a terminal.")
def reset(connection: ConnectionSettings, yes: bool) -> None:
    """Discard an app's windows and snapshots, so that it starts over in a new epoch.

    Stop its workers first. The next ones read the input from its start, or with --start latest from
    its end, and may change any option but --partitions. Drift events, mining results and dead
    letters stay.
    """
    from driftset.streaming.topics.reset import start_over

    if not yes and sys.stdin.isatty():
        click.confirm(f"Discard the state of {connection.app}?", abort=True, err=True)
    epoch = start_over(connection)
    click.echo(f"{connection.app} starts over in epoch {epoch}", err=True)
