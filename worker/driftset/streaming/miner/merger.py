"""Puts the packs of several readers in the order of their timestamps, with no I/O and no clock.

A reader's pack names the input partitions that had unread records when it was sent. Its baskets are
held until each of those has been read past them, or a later pack no longer names it.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from driftset.batch import State
from driftset.clocks.ageing import NEVER
from driftset.streaming.pack import Pack

MAX_HELD_BYTES = 128_000_000  # readers pause long before this; past it, order is given up


class Merger:
    """Whatever the packs say, each basket comes out once, and in the order of its partition."""

    def __init__(self) -> None:
        self._held: list[Pack] = []
        self._frontiers: dict[str, int] = {}  # the turn of each awaited partition's next record
        self._input_time = NEVER

    def add(self, pack: Pack) -> Iterator[Pack]:
        """Take a pack without repeats, and give the packs and clock records that are now due."""
        if pack.awaited is None and not self._held:  # the only reader has merged all itself
            yield pack
            return
        if not pack.clock:
            self._note(pack.awaited or {})
        if pack or pack.clock:
            self._held.append(self._behind_held(pack))
        yield from self._release()

    def _note(self, awaited: dict[str, int | None]) -> None:
        self._frontiers = {
            source: self._frontiers.get(source, NEVER) if turn is None else turn
            for source, turn in awaited.items()
        }
        self._held = [
            replace(
                held, awaited={source: None for source in held.awaited or () if source in awaited}
            )
            for held in self._held
        ]

    def _behind_held(self, pack: Pack) -> Pack:
        """The pack with rising turns, none of which passes a held basket of its partition."""
        last = dict.fromkeys(pack.sources, NEVER)
        for held in filter(None, self._held):
            assert held.turns is not None
            for source in last.keys() & held.sources:
                last[source] = max(last[source], int(held.turns[-1]))
        turns = np.array([last[source] for source in pack.sources], np.int64)[pack.source_codes]
        if pack.turns is not None:
            turns = np.maximum(turns, pack.turns)
        return replace(pack, turns=np.maximum.accumulate(turns))

    def _release(self) -> Iterator[Pack]:
        packs = [pack for pack in self._held if pack]
        overfull = sum(4 * len(p.baskets.codes) + 64 * len(p) for p in packs) > MAX_HELD_BYTES
        # A later pack may await a partition on stale news, so the highest horizon counts for all.
        horizon = max((self._horizon(pack, overfull) for pack in packs), default=NEVER)
        due, clocks, kept = list[Pack](), list[Pack](), list[Pack]()
        for pack in self._held:
            assert pack.turns is not None
            if count := int(pack.turns.searchsorted(horizon, "right")):
                due.append(pack.take(np.arange(count)))
            if count < len(pack):
                kept.append(pack.take(np.arange(count, len(pack))))
            if pack.clock:  # it says that all before it has been taken
                (kept if kept else clocks).append(pack)
        self._held = kept
        if due:
            yield self._in_order(due)
        yield from clocks

    def _horizon(self, pack: Pack, overfull: bool) -> int:
        """The turn up to which this pack's baskets need wait for nothing."""
        assert pack.turns is not None
        awaited = () if overfull else pack.awaited or ()
        return min([int(pack.turns[-1]), *(self._frontiers[source] for source in awaited)])

    def _in_order(self, packs: list[Pack]) -> Pack:
        pack = Pack.join(packs)
        assert pack.turns is not None
        time = min(pack.time, int(pack.turns.max()))
        if len(packs) > 1:
            pack = pack.reordered(pack.turns.argsort(kind="stable"))
        if (input_times := pack.input_times) is not None:  # each reader saw a part of the input
            input_times = np.maximum.accumulate(np.maximum(input_times, self._input_time))
            self._input_time = int(input_times[-1])
        return replace(pack, time=time, input_times=input_times)

    def dump(self) -> State:
        held = [pack.encode() for pack in self._held]
        return {"held": held, "frontiers": self._frontiers, "input_time": self._input_time}

    @classmethod
    def load(cls, state: State | None) -> Self:
        merger = cls()
        if state:
            merger._held = list(map(Pack.decode, state["held"]))
            merger._frontiers, merger._input_time = state["frontiers"], state["input_time"]
        return merger
