"""Real worker processes that start in a fraction of a second, being forked from a warm one."""

import multiprocessing
import os
import signal
import subprocess
import sys

from driftset.cli import main
from driftset.testing.worker import WorkerProcess

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.streaming.warm"])


class ForkedWorker(WorkerProcess):
    """`patch` is called in the new process before the command runs."""

    def __init__(self, *arguments, patch=None, **options):
        super().__init__(*arguments, launcher=["driftset"], **options)
        self.patch = patch

    def start(self):
        assert not self.running
        self.log_path.touch()
        self._child = _Child(target=_run, args=(self.command, self.env, self.log_path, self.patch))
        self._child.start()
        return self


class _Child(_context.Process):
    """With as much of Popen's interface as WorkerProcess uses."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        if self.exitcode is None:
            raise subprocess.TimeoutExpired("driftset worker", timeout)
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)


def _run(command, env, log_path, patch):
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND)
    os.dup2(log, sys.stdout.fileno())
    os.dup2(log, sys.stderr.fileno())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = command
    if patch:
        patch()
    main()
