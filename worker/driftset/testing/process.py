"""A child process that a test can start, stop, pause and kill."""

import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from driftset.testing.support import wait_for


class Process:
    """It can be started again after it has ended. All its runs write to one log."""

    def __init__(
        self, command: Sequence[str], log_path: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.command = list(command)
        self.log_path = log_path
        self.env = env
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> Self:
        if self.running:
            raise RuntimeError("the process is already running")
        with self.log_path.open("ab") as log:
            self._child = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.env
            )
        return self

    @property
    def child(self) -> "subprocess.Popen[bytes]":
        if self._child is None:
            raise RuntimeError("the process has not been started")
        return self._child

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def log(self) -> str:
        return self.log_path.read_text("utf-8", "replace")

    def wait(self, timeout: float = 120) -> int:
        """The exit status, once the process has ended."""
        return self.child.wait(timeout)

    def wait_until(self, condition: Callable[[], object], what: str, timeout: float = 180) -> None:
        """Wait for something that the process does. If it dies or never does it, show its log."""
        try:
            wait_for(lambda: not self.running or condition(), what, timeout)
        except TimeoutError as error:
            error.add_note(self.log[-4_000:])
            raise
        if not self.running:
            raise RuntimeError(f"exit status {self.wait()} before {what}:\n{self.log[-4_000:]}")

    def stop(self, timeout: float = 120) -> int:
        """Ask the process to end, by SIGTERM, and give its exit status."""
        self.child.terminate()
        return self.wait(timeout)

    def kill(self) -> None:
        if self.running:
            self.child.kill()
            self.child.wait()

    def pause(self) -> None:
        self.child.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.child.send_signal(signal.SIGCONT)
