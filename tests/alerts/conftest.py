from contextlib import ExitStack

import pytest

from driftset.testing.process import Process
from driftset.testing.worker import DRIFTSET
from tests.alerts.receivers import RealAlertmanager, Receiver


@pytest.fixture
def webhook():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def alertmanager(tmp_path):
    with Receiver() as receiver, RealAlertmanager(tmp_path, receiver) as process:
        yield process


@pytest.fixture
def start_forwarder(driftset_kafka, driftset_app, tmp_path):
    def start(*flags):
        command = [*DRIFTSET, "alert", "--broker", driftset_kafka.address, "--app", driftset_app]
        forwarder = stack.enter_context(Process([*command, *flags], tmp_path / "alert.log"))
        stack.callback(lambda: print(forwarder.log))
        return forwarder

    with ExitStack() as stack:
        yield start
