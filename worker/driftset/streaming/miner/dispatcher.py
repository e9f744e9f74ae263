"""Hands one partition's jobs to the GA agents."""

from driftset.genetic.job import Job
from driftset.kafka.publisher import Publisher
from driftset.settings.mining import MiningSettings
from driftset.streaming.config import Config
from driftset.streaming.genetic.answers import Answers
from driftset.streaming.genetic.jobs import job_records


class Dispatcher:
    """A job that has suspects and is superseded needs no genetic search, only its causes.

    The way through Kafka costs as much as finding those. So a worker that has a GA agent, and would
    pay for both, answers it on the spot.
    """

    def __init__(self, publisher: Publisher, config: Config, partition: int) -> None:
        self._publisher = publisher
        self._topic = config.names.jobs
        self._partition = partition
        self._answers = Answers(publisher, config) if config.worker.role == "all" else None
        self._held: dict[tuple[str, str], tuple[Job, MiningSettings]] = {}

    def add(self, job: Job, mining: MiningSettings) -> None:
        """It may be held until `flush`, in case a newer one comes."""
        slot = job.stream, job.trigger
        if self._answers and slot in self._held:
            self._answers.send(*self._held.pop(slot), self._partition, superseded=True)
        if self._answers and job.suspects:
            self._held[slot] = job, mining
        else:
            self._send(job, mining)

    def flush(self) -> None:
        """Send the jobs that nothing has superseded, unconfirmed."""
        held, self._held = self._held, {}
        for job, mining in held.values():
            self._send(job, mining)

    def _send(self, job: Job, mining: MiningSettings) -> None:
        for key, chunk in job_records(job, mining):
            self._publisher.send(self._topic, chunk, key, self._partition)
