"""Numba compiles on one core, so other processes fill its cache, a part each."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from numba.core import event

from driftset.compilation.parts import compile_kernels
from driftset.mining.diu.costs import Planner

log = logging.getLogger(__name__)

_MOST_PROCESSES = 3
"""Each takes about 300 MB."""
_COMMAND = [sys.executable, "-P", "-m", "driftset", "compile", "--part"]


def prepare(first: Sequence[str], later: Sequence[str] = ()) -> None:
    """Load these parts. If they have to be compiled, the later ones follow in the background."""
    with in_parallel(first, later) as compilation:
        compile_kernels(first)
        for part in later:
            if not compilation.started:
                compile_kernels([part])


@contextmanager
def in_parallel(first: Sequence[str], later: Sequence[str] = ()) -> Iterator["_Compilation"]:
    """Costs nothing unless a kernel is missing from the cache. Then it waits for `first`."""
    with event.install_listener("numba:compile", compilation := _Compilation(first, later)):
        yield compilation


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class _Compilation(event.Listener):  # type: ignore[misc]
    def __init__(self, first: Sequence[str], later: Sequence[str]) -> None:
        self.started = False
        self._first, self._parts = first, [*first, *later]
        self._missed: object = None
        self._waiting: SimpleQueue[str] = SimpleQueue()
        self._done: SimpleQueue[str] = SimpleQueue()
        self._left = set(self._parts)

    def on_start(self, compilation: Any) -> None:
        if self.started or _cores() == 1:
            return
        self.started, self._missed = True, compilation.data["dispatcher"]
        # The other methods give the same results, so nobody need wait for them.
        Planner.only_rebuild = not self._left.isdisjoint({"slide", "count"} - set(self._first))
        for part in self._parts:
            self._waiting.put(part)
        for _ in range(min(_cores(), _MOST_PROCESSES)):
            threading.Thread(target=self._run_processes, daemon=True).start()

    def on_end(self, compilation: Any) -> None:
        """The kernel that was missed has been compiled here meanwhile."""
        if compilation.data["dispatcher"] is self._missed:
            self._missed = None
            done = filter(self._first.__contains__, iter(self._done.get, None))
            for count in range(1, len(self._first) + 1):
                log.warning("Compiling: %d of %d done (%s)", count, len(self._first), next(done))

    def _run_processes(self) -> None:
        """After a failure, such as Ctrl-C, what is left is compiled where it is first used."""
        failed = False
        with suppress(Empty):
            while part := self._waiting.get_nowait():
                failed = failed or not _compiled_elsewhere(part)
                self._left.remove(part)
                if not self._left:
                    Planner.only_rebuild = False
                self._done.put(part)


def _compiled_elsewhere(part: str) -> bool:
    nowhere = subprocess.DEVNULL
    try:
        return not subprocess.call([*_COMMAND, part], stdin=nowhere, stdout=nowhere, stderr=nowhere)
    except OSError:
        return False
