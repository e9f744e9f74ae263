"""Many streams from baskets to results, with no I/O. `driftset mine` and the worker share it."""

from collections.abc import Iterable, Iterator, Sequence

from driftset.arrays import Int32s
from driftset.baskets.decoded import by_stream
from driftset.batch import Batch, State
from driftset.genetic.job import Job
from driftset.pipeline import Pipeline
from driftset.results.messages import Drift, Snapshot
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings

Result = Snapshot | Drift | Job


class Router:
    """Gives each stream's baskets to that stream's pipeline."""

    def __init__(
        self, mining: MiningSettings, drift: DriftSettings, epoch: int = 1, every: int | None = None
    ) -> None:
        self.mining, self._drift, self.every = mining, drift, every
        self.epoch = epoch
        """What a new stream gets. It rises when streams are removed, as they may come back."""
        self.pipelines: dict[str, Pipeline] = {}
        self.changed: set[str] = set()
        """The streams whose window has changed since their last `snapshot`."""
        self.taken = self.late = 0
        """How many baskets this object has put into windows, and left out as late."""

    def add(self, baskets: Batch, streams: Sequence[str], stream_codes: Int32s) -> Iterator[Result]:
        """Take baskets as the results are read. Basket `i` is of `streams[stream_codes[i]]`."""
        for stream, batch in by_stream(baskets, streams, stream_codes):
            pipeline = self._pipeline(stream)
            position, late = pipeline.position, pipeline.late
            pipeline.every = self.every
            yield from pipeline.run(batch)
            self.taken += pipeline.position - position
            self.late += pipeline.late - late
            if pipeline.position > position:
                self.changed.add(stream)

    def snapshot(self, stream: str) -> Snapshot:
        self.changed.discard(stream)
        return self._pipeline(stream).snapshot()

    def remove(self, streams: Iterable[str]) -> None:
        for stream in streams:
            del self.pipelines[stream]
            self.changed.discard(stream)
        self.epoch += 1

    def _pipeline(self, stream: str) -> Pipeline:
        if stream not in self.pipelines:
            pipeline = Pipeline(self.mining, self._drift, stream=stream, epoch=self.epoch)
            self.pipelines[stream] = pipeline
        return self.pipelines[stream]

    def dump(self) -> State:
        return {
            stream: {"epoch": pipeline.epoch, "pipeline": pipeline.dump()}
            for stream, pipeline in self.pipelines.items()
        }

    def load(self, state: State, *, new_epoch: bool = False) -> None:
        """Take over the streams of a dump, in their own epochs or all in the router's."""
        for stream, stored in state.items():
            epoch = self.epoch if new_epoch else stored["epoch"]
            self.pipelines[stream] = pipeline = Pipeline.load(
                stored["pipeline"], self.mining, self._drift, stream=stream, epoch=epoch
            )
            if pipeline.position:
                self.changed.add(stream)
