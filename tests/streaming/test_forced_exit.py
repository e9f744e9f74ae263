import subprocess
import sys

import pytest

STUCK = """
import time
from driftset.errors import BrokerError
from driftset.streaming.process.watchdog import exit_within

exit_within(0.01, {cause})
time.sleep(60)
"""


@pytest.mark.parametrize(
    ("cause", "status"), [("BrokerError('why')", 2), ("KeyError('why')", 1), ("'why'", 1)]
)
def test_a_shutdown_that_hangs_ends_with_its_cause_and_the_status_of_that(cause, status):
    command = [sys.executable, "-c", STUCK.format(cause=cause)]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, "why" in ended.stderr) == (status, True)
