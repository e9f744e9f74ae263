"""Numba compiles on one core, so other processes fill its cache, part by part."""

import logging
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen

from driftset.collector import collector_paused
from driftset.compilation.parts import compile_kernels
from driftset.jit.cache import KernelCache
from driftset.mining.diu.costs import Planner

log = logging.getLogger(__name__)

_MOST_PROCESSES = 3
"""Each takes up to 500 MB."""
_INTAKE = "window", "input"
_EARLY = "scan", *_INTAKE
"""The longest part starts at once, beside those that are needed first."""
_COMMAND = [sys.executable, "-P", "-m", "driftset", "compile", "--serve"]


def prepare(first: Sequence[str], later: Sequence[str] = (), *, hurry: bool = False) -> None:
    """Load these parts. If they have to be compiled, the later ones follow in the background.

    With `hurry`, so do all but those that it takes to read and store baskets.
    """
    compilation, awaited = Compilation(first, later), _INTAKE if hurry else first
    for part in sorted([*first, *later], key=lambda part: part not in awaited):
        if part in awaited or not compilation.started:
            compile_kernels([part])


def serve() -> None:
    """Compile each part that standard input names, and answer when it is cached."""
    for line in sys.stdin:
        with collector_paused():
            compile_kernels([line.strip()])
            print("done", flush=True)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Compilation:
    """Costs nothing until a kernel is missing from the cache. Then it compiles all these parts.

    From then on, whoever needs a kernel waits for just that one. Progress is told for `first`.
    """

    def __init__(self, first: Sequence[str], later: Sequence[str] = ()) -> None:
        self.started = False
        self._first, self._parts = set(first), dict.fromkeys([*first, *later])
        self._waiting: SimpleQueue[str] = SimpleQueue()
        self._done: SimpleQueue[str] = SimpleQueue()
        self._unfinished, self._unreported = set(self._parts), set(self._parts)
        KernelCache.wait_for_more = self._wait_for_part

    def _wait_for_part(self) -> bool:
        """Numba lets one thread in at a time."""
        if not self.started:
            self._start()
        if not self._unreported:
            return False
        self._unreported.remove(part := self._done.get())
        if part in self._first:
            done = len(self._first - self._unreported)
            log.warning("Compiling: %d of %d done (%s)", done, len(self._first), part)
        return True

    def _start(self) -> None:
        self.started = True
        # The other methods give the same results, so nobody need wait for them.
        Planner.only_rebuild = bool({"slide", "count"} & self._unfinished - self._first)
        for part in sorted(self._parts, key=lambda part: part not in _EARLY):
            self._waiting.put(part)
        for _ in range(min(cores(), _MOST_PROCESSES)):
            threading.Thread(target=self._run_process, daemon=True).start()

    def _run_process(self) -> None:
        """After a failure, such as Ctrl-C, what is left is compiled where it is first used."""
        with (
            suppress(OSError),
            Popen(_COMMAND, 0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child,
        ):
            self._hand_out(child)
        self._hand_out(None)

    def _hand_out(self, process: Popen[bytes] | None) -> None:
        with suppress(Empty):
            while part := self._waiting.get_nowait():
                try:
                    if process and process.stdin and process.stdout:
                        process.stdin.write(f"{part}\n".encode())
                        process.stdout.readline()
                finally:
                    self._unfinished.remove(part)
                    Planner.only_rebuild &= bool(self._unfinished)
                    self._done.put(part)
