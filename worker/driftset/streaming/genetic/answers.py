"""Runs jobs, and sends their results."""

import logging
from collections.abc import Callable

from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.kafka.publisher import Publisher
from driftset.results import wire
from driftset.settings.mining import MiningSettings
from driftset.streaming import codec
from driftset.streaming.config import Config
from driftset.streaming.process import metrics

log = logging.getLogger(__name__)


class Answers:
    def __init__(self, publisher: Publisher, config: Config) -> None:
        self._publisher = publisher
        self._config = config

    def send(
        self,
        job: Job,
        mining: MiningSettings,
        partition: int,
        cancelled: Callable[[], bool] = lambda: False,
        *,
        superseded: bool,
    ) -> bool:
        """The result is left unconfirmed. False if the search was cancelled."""
        settings = mining, self._config.genetic
        try:
            with metrics.GA_SECONDS.time():
                result = run_job(job, *settings, cancelled, superseded=superseded)
        except Exception:  # it would fail again after every restart, and stop the mining too
            log.exception("passing over a job of stream %r that failed", job.stream)
            return True
        if result is None:
            return False
        for part, value in enumerate(wire.encode_parts(result, codec.MAX_RECORD_BYTES)):
            key = wire.record_key(result, part)
            self._publisher.send(self._config.names.mining, value, key, partition)
        return True
