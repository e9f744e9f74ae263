"""Puts an assembler's baskets into their windows, and keeps them current there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

import numpy as np

from driftset.arrays import Flags
from driftset.baskets.assembly.assembler import Assembler, Version
from driftset.baskets.assembly.basket import Fate
from driftset.baskets.assembly.rows import as_batch
from driftset.batch import Batch, State
from driftset.pipeline import Entered, LeftOut, Pipeline, Reason, Result
from driftset.settings.views import View

_AT_ONCE = 32_768
_TICKET = 2
"""The column of a batch's origins by which a pipeline says which baskets have entered."""
_REASONS: dict[Fate, Reason] = {Fate.TOO_LARGE: "too large", Fate.ENDLESS: "endless"}


class Amender:
    """Serves the streams of one view."""

    def __init__(self, view: View) -> None:
        self.assembler = Assembler(view.input, view.span)
        self._targeted = bool(view.input.target)
        self._deferred: set[int] = set()
        """The tickets of baskets that changed while they waited to enter."""

    def versions(self) -> Iterator[tuple[str, list[Version]]]:
        """What each stream has to take, until taking it brings nothing further."""
        assembler = self.assembler
        while assembler.versions or assembler.changed:
            assembler.note_changes()
            for stream in list(assembler.versions):
                yield stream, assembler.versions.pop(stream)
        waiting = assembler.revised.keys() & assembler.store.entering.keys()
        assembler.revised = {ticket: assembler.revised[ticket] for ticket in sorted(waiting)}

    def refusals(self) -> Iterator[LeftOut]:
        refused, self.assembler.refused = self.assembler.refused, []
        for row, fate in refused:
            yield LeftOut(row.stream, as_batch([row]), _REASONS[fate])

    def lost(self, stream: str, versions: list[Version]) -> LeftOut:
        """The new baskets among versions that a failed stream could not take."""
        baskets = [version.basket for version in versions if version.is_first]
        return LeftOut(stream, as_batch(baskets), "failed")

    def apply(
        self, pipeline: Pipeline, versions: list[Version], every: int | None
    ) -> Iterator[Result]:
        """Additions go ahead of amendments, but not past a multiple of `every`.

        That changes no window. It may change a revision, if a basket leaves before its amendment.
        """
        remaining = iter(versions)
        first = [next(remaining)]
        while first:
            room = _AT_ONCE
            if every:  # the basket that is due for a snapshot starts the next run
                room = min(room, every - 1 - (pipeline.position + first[0].is_first) % every)
            run, first = first, []
            for version in remaining:
                if (room := room - version.is_first) < 0:
                    first.append(version)
                    break
                run.append(version)
            if new := [version for version in run if version.is_first]:
                yield from self.follow(pipeline.run(self._with_tickets(new)))
            self._amend(pipeline, run)
        self._depart(pipeline)

    def follow(self, results: Iterable[Result]) -> Iterator[Result]:
        """Pass a pipeline's results on, and note what became of the baskets that were entering."""
        store = self.assembler.store
        for result in results:
            if isinstance(result, Entered):
                tickets = result.origins[:, _TICKET].tolist()
                for serial, ticket in enumerate(tickets, result.first_serial):
                    basket = store.entering.pop(ticket)
                    basket.serial = serial
                    store.entered[basket.stream].append(basket)
                    if ticket in self._deferred:
                        self._deferred.remove(ticket)
                        self.assembler.changed[basket] = None
                continue
            if isinstance(result, LeftOut):
                # Its later rows must not vanish with it, so the dead letter has them too.
                assert result.baskets.origins is not None
                tickets = result.baskets.origins[:, _TICKET].tolist()
                baskets = list(map(store.entering.pop, tickets))
                live = [basket for basket in baskets if basket.fate is Fate.LIVE]
                result = replace(result, baskets=as_batch(live))
                self._deferred.difference_update(tickets)
                for basket in baskets:
                    self.assembler.turn_away(basket)
            yield result

    def _with_tickets(self, versions: list[Version]) -> Batch:
        batch = as_batch([v.basket for v in versions], [v.items or () for v in versions])
        assert batch.origins is not None
        tickets = [-version.basket.serial for version in versions]
        origins = np.column_stack([batch.origins, tickets])
        return replace(batch, targets=self._targets(versions), origins=origins)

    def _amend(self, pipeline: Pipeline, versions: list[Version]) -> None:
        """Apply the later versions, once the first ones among them have been added."""
        entering, amendments = self.assembler.store.entering, []
        position = pipeline.position - sum(version.is_first for version in versions)
        for version in versions:
            if version.is_first:
                position += 1
            elif version.basket.serial > 0:
                amendments.append((version, position))
            elif -version.basket.serial in entering:
                self._deferred.add(-version.basket.serial)
        for withdrawn, group in groupby(amendments, lambda pair: pair[0].items is None):
            run, positions = zip(*group, strict=True)
            serials = np.array([version.basket.serial for version in run])
            if withdrawn:
                held = pipeline.withdraw(serials)
            else:
                batch = Batch.of_names([version.items or () for version in run])
                held = pipeline.amend(serials, replace(batch, targets=self._targets(run)))
            # A change was in time if only the additions that went ahead of it ended its basket.
            then = np.array(positions)
            in_time = (then < pipeline.position) & (then - serials < pipeline.miner.places)
            self.assembler.passed_over += int((~held & ~in_time).sum())

    def _depart(self, pipeline: Pipeline) -> None:
        """Let go of the baskets that have left the window, in the order in which they entered."""
        store, size = self.assembler.store, 16
        entered = store.entered[pipeline.stream]
        while entered:
            held = pipeline.holds(np.array([basket.serial for basket in islice(entered, size)]))
            for _ in range(int(held.argmax()) if held.any() else len(held)):
                store.depart(entered.popleft())
            if held.any():
                break
            size *= 4
        if len(entered) > 2 * pipeline.miner.places:  # one that is ahead in time holds them up
            for is_held in pipeline.holds(np.array([basket.serial for basket in entered])).tolist():
                (entered.append if is_held else store.depart)(entered.popleft())

    def _targets(self, versions: Sequence[Version]) -> Flags | None:
        return np.array([version.target for version in versions]) if self._targeted else None

    def dump(self) -> State:
        return self.assembler.dump() | {"deferred": sorted(self._deferred)}

    def load(self, state: State) -> None:
        self.assembler.load(state)
        self._deferred = set(state["deferred"])
