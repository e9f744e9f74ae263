"""`driftset dashboard`"""

import signal
import threading
from contextlib import suppress

import click

from driftset.cli.options import command
from driftset.settings.connection import ConnectionSettings
from driftset.settings.output import DashboardSettings


@command
def dashboard(connection: ConnectionSettings, page: DashboardSettings) -> None:
    """Follow the output topics in a browser, until Ctrl-C."""
    from driftset.dashboard.server import serve

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve(connection, page) as url:
        click.echo(f"The dashboard is at {url}", err=True)
        threading.Event().wait()
