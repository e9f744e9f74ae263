"""What the worker's agents do, in one process and without Kafka."""

from collections.abc import Iterator

from driftset.baskets.decoded import DEFAULT_STREAM, Decoded
from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.results.messages import Message, Snapshot
from driftset.router import Router
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MiningSettings


class OfflineRun:
    """Routes a file's baskets, and runs every genetic search on the spot."""

    def __init__(
        self,
        mining: MiningSettings,
        drift: DriftSettings,
        genetic: GeneticSettings,
        every: int | None,
    ) -> None:
        self.router = Router(mining, drift, every=every)
        self._genetic = genetic

    def add(self, decoded: Decoded) -> Iterator[Message]:
        for result in self.router.add(decoded.baskets, decoded.streams, decoded.stream_codes):
            if not isinstance(result, Job):
                yield result
            elif mined := run_job(result, self.router.mining, self._genetic):
                yield mined

    def finish(self) -> Iterator[Snapshot]:
        """The last snapshot of each stream, unless `every` has just given it."""
        router = self.router
        for stream, pipeline in sorted(router.pipelines.items()):
            if not (router.every and pipeline.position % router.every == 0):
                yield router.snapshot(stream)
        if not router.pipelines:
            yield router.snapshot(DEFAULT_STREAM)

    @property
    def in_windows(self) -> int:
        return sum(len(pipeline.miner) for pipeline in self.router.pipelines.values())
