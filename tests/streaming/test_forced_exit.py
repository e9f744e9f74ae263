import subprocess
import sys

import pytest

from driftset.testing.worker import WorkerProcess

STUCK = """
import time
from driftset.errors import BrokerError
from driftset.streaming.process.watchdog import exit_within

exit_within(0.01, {cause})
time.sleep(60)
"""
NEVER_LEAVING = """
import asyncio
from driftset.cli import main
from driftset.streaming.faust_app.driver import _ConsumerThread

_ConsumerThread.stop = lambda _: asyncio.sleep(0)
main()
"""


@pytest.mark.parametrize(
    ("cause", "status"), [("BrokerError('why')", 2), ("KeyError('why')", 1), ("'why'", 1)]
)
def test_a_shutdown_that_hangs_ends_with_its_cause_and_the_status_of_that(cause, status):
    command = [sys.executable, "-c", STUCK.format(cause=cause)]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, "why" in ended.stderr) == (status, True)


def test_a_consumer_that_does_not_stop_holds_up_no_exit(driftset_broker, driftset_app, tmp_path):
    launcher = [sys.executable, "-c", NEVER_LEAVING]
    with WorkerProcess(driftset_broker, driftset_app, tmp_path, launcher=launcher) as worker:
        assert worker.wait_ready().stop() == 0
    assert "took over" not in worker.log
