"""What the worker's agents do, in one process and without Kafka."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

from driftset.baskets.decoded import DEFAULT_STREAM, Decoded
from driftset.clocks.ageing import InputClock, wall_clock
from driftset.compilation import cores
from driftset.genetic.job import Job
from driftset.genetic.search import run_job
from driftset.pipeline import LeftOut, Reason, Result
from driftset.results.messages import Drift, Message, Mining, Snapshot
from driftset.results.related import RelatedTable
from driftset.router import Router
from driftset.settings.genetic import GeneticSettings
from driftset.settings.views import View, prefix_of

_SEARCHES = min(cores(), 4)


class OfflineRun:
    """Routes a file's baskets, and runs every genetic search on the spot."""

    def __init__(self, views: list[View], genetic: GeneticSettings, every: int | None) -> None:
        self.router = Router(views, every=every)
        self.left_out: Counter[Reason] = Counter()
        self._genetic = genetic
        self._clock = InputClock() if any(view.timed for view in views) else None
        self._shown: dict[str, tuple[int, int]] = {}  # each stream's last position and revision

    def add(self, decoded: Decoded) -> Iterator[Message]:
        times = decoded.input_times(self._clock, wall_clock()) if self._clock else None
        streams = decoded.streams, decoded.stream_codes
        results = self.router.add(decoded.baskets, *streams, times, decoded.keys)
        return self._messages(results)

    def finish(self) -> Iterator[Message]:
        """What the end of the input decides, and each stream's last snapshot if that is new."""
        router = self.router
        if self._clock:
            yield from self._messages(router.pause(self._clock.time))
        for stream, pipeline in sorted(router.pipelines.items()):
            if self._shown.get(stream) != (pipeline.position, pipeline.miner.revision):
                yield from filter(None, [router.snapshot(stream)])
        for view in [] if router.pipelines else router.views:
            yield from filter(None, [router.snapshot(prefix_of(view) + DEFAULT_STREAM)])

    def related(self, limit: int) -> Iterator[RelatedTable]:
        for stream, pipeline in sorted(self.router.pipelines.items()):
            yield RelatedTable(stream, list(pipeline.miner.companions().table(stream, limit)))

    @property
    def in_windows(self) -> int:
        """The baskets that have not left their windows, withdrawn or not."""
        return sum(pipeline.miner.places for pipeline in self.router.pipelines.values())

    def _messages(self, results: Iterable[Result]) -> Iterator[Message]:
        """In their order, though a few searches run side by side."""
        waiting: deque[Message | Future[Mining | None]] = deque()
        ended = Event()
        with ThreadPoolExecutor(_SEARCHES) as threads:
            try:
                for result in results:
                    match result:
                        case LeftOut():
                            self.left_out[result.reason] += len(result.baskets)
                        case Job():
                            settings = self.router.view_of(result.stream).mining, self._genetic
                            waiting.append(threads.submit(run_job, result, *settings, ended.is_set))
                        case Snapshot():
                            self._shown[result.stream] = result.position, result.revision
                            waiting.append(result)
                        case Drift():
                            waiting.append(result)
                    yield from _ready(waiting, most=2 * _SEARCHES)
                yield from _ready(waiting, most=0)
            finally:
                ended.set()  # so that Ctrl-C need not wait for a search


def _ready(waiting: deque[Message | Future[Mining | None]], most: int) -> Iterator[Message]:
    """Take from the front, and wait for searches until no more than `most` are left."""
    while waiting and (len(waiting) > most or not isinstance(waiting[0], Future)):
        first = waiting.popleft()
        yield from filter(None, [first.result() if isinstance(first, Future) else first])
