"""What the worker's agents do, in one process and without Kafka."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta

from driftset.baskets.decoded import DEFAULT_STREAM, Decoded
from driftset.clocks.ageing import InputClock, wall_clock
from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.pipeline import LeftOut, Reason, Result
from driftset.results.messages import Drift, Message, Snapshot
from driftset.results.related import RelatedTable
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
        self.left_out: Counter[Reason] = Counter()
        self._genetic = genetic
        self._clock = InputClock() if isinstance(mining.window, timedelta) else None
        self._shown: dict[str, tuple[int, int]] = {}  # each stream's last position and revision

    def add(self, decoded: Decoded) -> Iterator[Message]:
        baskets, input_times = decoded.baskets, None
        if self._clock and baskets.times is not None:
            input_times = self._clock.observe(baskets.times, wall_clock())
        results = self.router.add(baskets, decoded.streams, decoded.stream_codes, input_times)
        return self._messages(results)

    def finish(self) -> Iterator[Message]:
        """What the end of the input decides, and each stream's last snapshot if that is new."""
        router = self.router
        if self._clock:
            yield from self._messages(router.pause(self._clock.time))
        for stream, pipeline in sorted(router.pipelines.items()):
            if self._shown.get(stream) != (pipeline.position, pipeline.miner.revision):
                yield from filter(None, [router.snapshot(stream)])
        if not router.pipelines:
            yield from filter(None, [router.snapshot(DEFAULT_STREAM)])

    def related(self, limit: int) -> Iterator[RelatedTable]:
        for stream, pipeline in sorted(self.router.pipelines.items()):
            yield RelatedTable(stream, list(pipeline.miner.companions().table(stream, limit)))

    @property
    def in_windows(self) -> int:
        return sum(len(pipeline.miner) for pipeline in self.router.pipelines.values())

    def _messages(self, results: Iterable[Result]) -> Iterator[Message]:
        for result in results:
            match result:
                case LeftOut():
                    self.left_out[result.reason] += len(result.baskets)
                case Job():
                    yield from filter(None, [run_job(result, self.router.mining, self._genetic)])
                case Snapshot():
                    self._shown[result.stream] = result.position, result.revision
                    yield result
                case Drift():
                    yield result
