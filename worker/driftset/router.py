"""Many streams from baskets to results, with no I/O. `driftset mine` and the worker share it."""

import logging
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from driftset.amendments import Amender
from driftset.arrays import Int32s, Int64s
from driftset.baskets.assembly.keys import Keys, adding
from driftset.baskets.assembly.views import distribute
from driftset.baskets.decoded import by_stream, of_view
from driftset.batch import Batch, State
from driftset.clocks.ageing import NEVER, Silence
from driftset.clocks.gate import Pause
from driftset.errors import SettingsError
from driftset.pipeline import LeftOut, Pipeline, Result
from driftset.results.messages import Snapshot
from driftset.settings.views import View, view_of

log = logging.getLogger(__name__)


class Router:
    """Gives each stream's baskets to that stream's pipeline, and ages the quiet streams.

    If `isolating`, a stream that raises is set aside in `failed`, and the others go on.
    """

    def __init__(
        self,
        views: Sequence[View],
        epoch: int = 1,
        every: int | None = None,
        *,
        isolating: bool = False,
    ) -> None:
        self.views = {view.name: view for view in views}
        self.every, self._isolating = every, isolating
        self.replaying = False
        """If so, `every` still orders additions and amendments, but gives no snapshots."""
        self._amenders = {view.name: Amender(view) for view in views if view.input.assembles}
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

    def serves(self, stream: str) -> bool:
        """False for a stream whose view has been removed."""
        return "" in self.views or stream.partition("/")[0] in self.views

    def view_of(self, stream: str) -> View:
        return view_of(stream, self.views)

    @property
    def passed_over(self) -> int:
        """How many changes this object has met to baskets that had left their windows."""
        return sum(amender.assembler.passed_over for amender in self._amenders.values())

    @property
    def open_baskets(self) -> int:
        return sum(len(amender.assembler.store.open) for amender in self._amenders.values())

    def add(
        self,
        baskets: Batch,
        streams: Sequence[str],
        stream_codes: Int32s,
        input_times: Int64s | None = None,
        keys: Keys | None = None,
        clock: int = 0,
    ) -> Iterator[Result]:
        """Take baskets as the results are read.

        Basket `i` is of `streams[stream_codes[i]]`, and came at `input_times[i]` of an InputClock.
        With `keys`, they are rows that are yet to be assembled, and `clock` says when they came.
        """
        active = np.flatnonzero(np.bincount(stream_codes[adding(keys, len(baskets))])).tolist()
        if input_times is not None:
            latest = np.full(len(streams), self._input_time)
            np.maximum.at(latest, stream_codes, input_times)
            for code in active:  # a reader that starts again knows no time yet
                silence = self._silences[streams[code]]
                silence.input_time = max(silence.input_time, int(latest[code]))
        if keys:
            for code in active:
                if streams[code] not in self.failed:
                    self._pipeline(streams[code])
            assemblers = {view: amender.assembler for view, amender in self._amenders.items()}
            distribute(assemblers, baskets, streams, stream_codes, keys, clock)
            yield from self._amend(clock)
            return
        for stream, batch in by_stream(baskets, streams, stream_codes):
            if stream not in self.failed:
                pipeline, batch = self._pipeline(stream), of_view(self.view_of(stream), batch)
                yield from self._run(pipeline, pipeline.run(batch), batch)
            else:
                yield LeftOut(stream, batch, "failed")

    def _amend(self, clock: int) -> Iterator[Result]:
        for amender in self._amenders.values():
            amender.assembler.close(clock)
            for stream, versions in amender.versions():
                if stream not in self.failed:
                    pipeline = self._pipeline(stream)
                    yield from self._run(pipeline, amender.apply(pipeline, versions, self.every))
                if stream in self.failed:
                    yield amender.lost(stream, versions)
            yield from amender.refusals()

    def pause(self, input_time: int, now: int | None = None) -> Iterator[Result]:
        """All input so far has been added: decide on the baskets that wait, and age the windows.

        `now` is the wall clock. Without it, the input has ended.
        """
        passed = max(0, now - self._now) if now and self._now else 0
        self._now = now and max(now, self._now or 0)
        self._input_time = max(self._input_time + passed, input_time)
        yield from self._amend(now or 0)
        for pipeline in list(self.pipelines.values()):
            results = self._pause(pipeline, now, passed)
            if amender := self._amenders.get(self.view_of(pipeline.stream).name):
                results = amender.follow(results)
            yield from self._run(pipeline, results)
        yield from self._amend(now or 0)

    def _pause(self, pipeline: Pipeline, now: int | None, passed: int) -> Iterator[Result]:
        if not (gate := pipeline.gate):
            return
        silence = self._silences[pipeline.stream]
        expected = None if gate.newest is None else gate.newest + silence.length + passed
        yield from pipeline.run(None, Pause(now, expected, final=now is None))
        if gate.newest is not None:
            due = silence.extend(
                pipeline.position, gate.newest, passed, self._input_time, gate.span
            )
            if due:
                pipeline.advance(gate.newest + silence.length)

    def _run(
        self, pipeline: Pipeline, results: Iterator[Result], batch: Batch | None = None
    ) -> Iterator[Result]:
        stream, position, revision = pipeline.stream, pipeline.position, pipeline.miner.revision
        held = pipeline.gate and pipeline.gate.held
        pipeline.every = None if self.replaying else self.every
        with self._isolated(stream):
            yield from results
            if pipeline.position > position or pipeline.miner.revision > revision:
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
        streams = set(streams)
        for amender in self._amenders.values():
            amender.assembler.store.forget_streams(streams)
        for stream in streams:
            self._forget(stream)
            self.failed.discard(stream)
        self.epoch += 1

    def _forget(self, stream: str) -> None:
        self.pipelines.pop(stream, None)
        self._silences.pop(stream, None)
        self.changed.discard(stream)

    def _pipeline(self, stream: str) -> Pipeline:
        if stream not in self.pipelines:
            view = self.view_of(stream)
            self._keep(Pipeline(view.mining, view.drift, stream=stream, epoch=self.epoch))
        return self.pipelines[stream]

    def _keep(self, pipeline: Pipeline) -> None:
        pipeline.reports_entries = bool(self._amenders)
        self.pipelines[pipeline.stream] = pipeline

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
        assembly = {view: amender.dump() for view, amender in self._amenders.items()}
        clocks = {"input_time": self._input_time, "now": self._now}
        return {"streams": streams, "assembly": assembly} | clocks

    def load(self, state: State, renewed: Container[str] = ()) -> None:
        """Take over what a dump has of these views. The `renewed` ones get the router's epoch."""
        self._input_time, self._now = state.get("input_time", NEVER), state.get("now")
        for name in self._amenders.keys() & state.get("assembly", {}):
            self._amenders[name].load(state["assembly"][name])
        for stream, stored in state["streams"].items():
            if not self.serves(stream):
                continue
            view = self.view_of(stream)
            epoch = self.epoch if view.name in renewed else stored["epoch"]
            with self._isolated(stream):
                self._silences[stream] = Silence(**stored.get("silence", {}))
                pipeline = Pipeline.load(
                    stored["pipeline"], view.mining, view.drift, stream=stream, epoch=epoch
                )
                self._keep(pipeline)
                if pipeline.position:
                    self.changed.add(stream)
