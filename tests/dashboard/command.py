"""`driftset dashboard` in a process of its own."""

import re
from contextlib import contextmanager

from driftset.testing.process import Process
from driftset.testing.worker import DRIFTSET


@contextmanager
def dashboard_process(broker, app, folder):
    flags = [f"--broker={broker.address}", f"--app={app}", "--listen=127.0.0.1:0"]
    with Process([*DRIFTSET, "dashboard", *flags], folder / "dashboard.log") as process:
        process.wait_until(lambda: "http://" in process.log, "it serves")
        yield process, re.search(r"http://\S+", process.log)[0]
