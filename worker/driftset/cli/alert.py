"""`driftset alert`"""

import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Event

from driftset.cli.logs import configure_logging
from driftset.cli.options import command
from driftset.settings.alerts import AlertSettings
from driftset.settings.connection import ConnectionSettings
from driftset.settings.observability import LogSettings


@command
def alert(connection: ConnectionSettings, alerts: AlertSettings, logs: LogSettings) -> None:
    """Forward drift events to Alertmanager or a webhook, as firing and resolved alerts.

    It retries until each is delivered, and after a restart goes on where it stopped.
    """
    configure_logging(logs)
    from driftset.alerts.destinations import Alertmanager, Webhook
    from driftset.alerts.forwarder import Forwarder
    from driftset.kafka.connection import check_reachable

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    check_reachable(connection)
    stop = Event()
    forwarders = [
        Forwarder(connection, kind(url, number), alerts.close_after, stop)
        for kind, urls in [(Alertmanager, alerts.alertmanager), (Webhook, alerts.webhook)]
        for number, url in enumerate(dict.fromkeys(urls), 1)
    ]
    # A thread each, so that one destination's outage does not delay the others.
    with ThreadPoolExecutor(len(forwarders)) as threads:
        with suppress(KeyboardInterrupt):
            runs = [threads.submit(forwarder.run) for forwarder in forwarders]
            wait(runs, return_when="FIRST_COMPLETED")
        stop.set()
    for run in runs:
        run.result()
