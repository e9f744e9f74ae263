"""What the worker's agents do, in one process and without Kafka."""

from collections.abc import Iterator

from driftset.baskets.decoded import DEFAULT_STREAM, Decoded
from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.pipeline import Pipeline
from driftset.results.messages import Message, Snapshot
from driftset.settings.drift import DriftSettings
from driftset.settings.genetic import GeneticSettings
from driftset.settings.mining import MiningSettings


class OfflineRun:
    """A pipeline for each stream, with every genetic search run on the spot."""

    def __init__(
        self,
        mining: MiningSettings,
        drift: DriftSettings,
        genetic: GeneticSettings,
        every: int | None,
    ) -> None:
        self._mining, self._drift, self._genetic, self._every = mining, drift, genetic, every
        self._pipelines: dict[str, Pipeline] = {}
        self._window_sizes: dict[str, int] = {}

    def add(self, decoded: Decoded) -> Iterator[Message]:
        for stream, baskets in decoded.by_stream():
            for result in self._pipeline(stream).add(baskets):
                if isinstance(result, Snapshot):
                    yield self._noted(result)
                elif not isinstance(result, Job):
                    yield result
                elif mined := run_job(result, self._mining, self._genetic):
                    yield mined

    def finish(self) -> Iterator[Snapshot]:
        """The last snapshot of each stream, unless `every` has just given it."""
        for stream in sorted(self._pipelines) or [DEFAULT_STREAM]:
            pipeline = self._pipeline(stream)
            if not (self._every and pipeline.position and pipeline.position % self._every == 0):
                yield self._noted(pipeline.snapshot())

    @property
    def taken(self) -> int:
        return sum(pipeline.position for pipeline in self._pipelines.values())

    @property
    def late(self) -> int:
        return sum(pipeline.late for pipeline in self._pipelines.values())

    @property
    def in_windows(self) -> int:
        """How many baskets the streams' latest snapshots cover."""
        return sum(self._window_sizes.values())

    def _pipeline(self, stream: str) -> Pipeline:
        if stream not in self._pipelines:
            pipeline = Pipeline(self._mining, self._drift, stream=stream, every=self._every)
            self._pipelines[stream] = pipeline
        return self._pipelines[stream]

    def _noted(self, snapshot: Snapshot) -> Snapshot:
        self._window_sizes[snapshot.stream] = snapshot.itemsets.baskets
        return snapshot
