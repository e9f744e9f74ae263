"""Many streams from baskets to results, with no I/O. `driftset mine` and the worker share it."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.baskets.decoded import by_stream
from driftset.batch import Batch, State
from driftset.clocks.ageing import NEVER, Silence
from driftset.clocks.gate import Pause
from driftset.errors import SettingsError
from driftset.pipeline import LeftOut, Pipeline, Result
from driftset.results.messages import Snapshot
from driftset.settings.drift import DriftSettings
from driftset.settings.mining import MiningSettings

log = logging.getLogger(__name__)


class Router:
    """Gives each stream's baskets to that stream's pipeline, and ages the quiet streams.

    If `isolating`, a stream that raises is set aside in `failed`, and the others go on.
    """

    def __init__(
        self,
        mining: MiningSettings,
        drift: DriftSettings,
        epoch: int = 1,
        every: int | None = None,
        *,
        isolating: bool = False,
    ) -> None:
        self.mining, self._drift, self.every, self._isolating = mining, drift, every, isolating
        self.epoch = epoch
        """What a new stream gets. It rises when streams are removed, as they may come back."""
        self.pipelines: dict[str, Pipeline] = {}
        self.changed: set[str] = set()
        """The streams whose window has changed since their last `snapshot`."""
        self.failed: set[str] = set()
        """Their windows are gone, and their baskets are left out until they are removed."""
        self.taken = 0
        """How many baskets this object has put into windows."""
        self._silences: defaultdict[str, Silence] = defaultdict(Silence)
        self._input_time = NEVER
        self._now: int | None = None

    def add(
        self,
        baskets: Batch,
        streams: Sequence[str],
        stream_codes: Int32s,
        input_times: Int64s | None = None,
    ) -> Iterator[Result]:
        """Take baskets as the results are read.

        Basket `i` is of `streams[stream_codes[i]]`, and came at `input_times[i]` of an InputClock.
        """
        if input_times is not None:
            latest = np.full(len(streams), self._input_time)
            np.maximum.at(latest, stream_codes, input_times)
            for stream, time in zip(streams, latest.tolist(), strict=True):
                self._silences[stream].input_time = time
        for stream, batch in by_stream(baskets, streams, stream_codes):
            if stream not in self.failed:
                pipeline = self._pipeline(stream)
                yield from self._run(pipeline, pipeline.run(batch), batch)
            else:
                yield LeftOut(stream, batch, "failed")

    def pause(self, input_time: int, now: int | None = None) -> Iterator[Result]:
        """All input so far has been added: decide on the baskets that wait, and age the windows.

        `now` is the wall clock. Without it, the input has ended.
        """
        passed = max(0, now - self._now) if now and self._now else 0
        self._now = now and max(now, self._now or 0)
        self._input_time = max(self._input_time + passed, input_time)
        for pipeline in list(self.pipelines.values()):
            yield from self._run(pipeline, self._pause(pipeline, now, passed))

    def _pause(self, pipeline: Pipeline, now: int | None, passed: int) -> Iterator[Result]:
        if not (gate := pipeline.gate):
            return
        silence = self._silences[pipeline.stream]
        expected = None if gate.newest is None else gate.newest + silence.length + passed
        yield from pipeline.run(None, Pause(now, expected))
        if gate.newest is not None:
            due = silence.extend(
                pipeline.position, gate.newest, passed, self._input_time, gate.span
            )
            if due and pipeline.advance(gate.newest + silence.length):
                self.changed.add(pipeline.stream)

    def _run(
        self, pipeline: Pipeline, results: Iterator[Result], batch: Batch | None = None
    ) -> Iterator[Result]:
        stream, position = pipeline.stream, pipeline.position
        held = pipeline.gate and pipeline.gate.held
        pipeline.every = self.every
        with self._isolated(stream):
            yield from results
            if pipeline.position > position:
                self.taken += pipeline.position - position
                self.changed.add(stream)
        if stream in self.failed:
            yield from (LeftOut(stream, lost, "failed") for lost in (held, batch) if lost)

    def snapshot(self, stream: str) -> Snapshot | None:
        """None if the stream fails."""
        self.changed.discard(stream)
        with self._isolated(stream):
            return self._pipeline(stream).snapshot(decide=False)
        return None

    def remove(self, streams: Iterable[str]) -> None:
        for stream in list(streams):
            self._forget(stream)
            self.failed.discard(stream)
        self.epoch += 1

    def _forget(self, stream: str) -> None:
        self.pipelines.pop(stream, None)
        self._silences.pop(stream, None)
        self.changed.discard(stream)

    def _pipeline(self, stream: str) -> Pipeline:
        if stream not in self.pipelines:
            pipeline = Pipeline(self.mining, self._drift, stream=stream, epoch=self.epoch)
            self.pipelines[stream] = pipeline
        return self.pipelines[stream]

    @contextmanager
    def _isolated(self, stream: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._isolating or isinstance(error, SettingsError):
                raise
            log.exception("stream %r failed, and starts again with an empty window", stream)
            self._forget(stream)
            self.failed.add(stream)

    def dump(self) -> State:
        streams = {}
        for stream, pipeline in list(self.pipelines.items()):
            with self._isolated(stream):
                stored = {"epoch": pipeline.epoch, "silence": dict(vars(self._silences[stream]))}
                streams[stream] = stored | {"pipeline": pipeline.dump()}
        return {"streams": streams, "input_time": self._input_time, "now": self._now}

    def load(self, state: State, *, new_epoch: bool = False) -> None:
        """Take over the streams of a dump, in their own epochs or all in the router's."""
        self._input_time, self._now = state.get("input_time", NEVER), state.get("now")
        for stream, stored in state["streams"].items():
            epoch = self.epoch if new_epoch else stored["epoch"]
            with self._isolated(stream):
                self._silences[stream] = Silence(**stored.get("silence", {}))
                self.pipelines[stream] = pipeline = Pipeline.load(
                    stored["pipeline"], self.mining, self._drift, stream=stream, epoch=epoch
                )
                if pipeline.position:
                    self.changed.add(stream)
