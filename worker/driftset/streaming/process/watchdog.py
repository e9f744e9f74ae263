"""Ends a process that has work and makes no progress, so that it can be started again."""

import logging
import os
import threading
import time
from datetime import timedelta

from driftset.errors import DriftsetError

TICK = 0.5  # seconds

log = logging.getLogger(__name__)


class Watchdog:
    """Each task must call `beat` when it has made progress, or finds that it has nothing to do.

    Time is counted in ticks of a thread, so a process that was paused is not ended when it wakes.
    """

    def __init__(self, timeout: timedelta) -> None:
        self._timeout = timeout.total_seconds()
        self._silence: dict[str, float] = {}
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def beat(self, task: str) -> None:
        self._silence[task] = 0

    def _watch(self) -> None:
        while True:
            time.sleep(TICK)
            for task in list(self._silence):
                self._silence[task] += TICK
                if self._silence[task] > self._timeout:
                    log.critical("the %s made no progress for %g s: exiting", task, self._timeout)
                    os._exit(1)  # a stuck thread would hold up any orderly exit


def exit_within(seconds: float, cause: object) -> None:
    """Bound a shutdown that may be waiting for a broker. All that is unconfirmed is done again."""

    def give_up() -> None:
        log.error("exiting, as the shutdown took over %g s; its cause: %s", seconds, cause)
        os._exit(2 if isinstance(cause, DriftsetError) else 1)  # as after an orderly end

    timer = threading.Timer(seconds, give_up)
    timer.daemon = True
    timer.start()
