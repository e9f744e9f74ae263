"""Keeps the compiled search's columns in step with the history."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from driftset.arrays import Flags, Int64s
from driftset.batch import State
from driftset.drift.arrays import with_room
from driftset.drift.history import History
from driftset.drift.search.columns import Columns, add_blocks, empty_columns, restart
from driftset.drift.search.dispersion import FIELDS, NO_FIELD
from driftset.results.itemsets import Items

EVERYTHING = ""
"""Stands for the empty itemset among names. No item has it."""

_BY_ITEM = Columns._fields.index("newest_link")


class Muted(NamedTuple):
    name: str
    since: int
    until: int


class Index:
    """Whole blocks of the history, from `start` up to `end`.

    An item that has changed is compared only with the baskets since, and other items keep their
    baselines. So an alarm hides no other change.
    """

    def __init__(self, history: History, block: int, horizon: int, state: State) -> None:
        self.history, self.block = history, block
        self._restarts: dict[str, int] = dict(state.get("restarts", ()))
        """Where baselines start, by name."""
        self.muted = [Muted(*span) for span in state.get("muted", ())]
        self._names: list[str] = []
        self._described = 0
        """How many of those names have their tiebreaks and fields."""
        self.columns = empty_columns(block)
        # Blocks end at multiples of their size, so that batching cannot matter.
        self.end = history.end // block * block
        self.start = max(state.get("start", 0), history.start, self.end - horizon)
        self.rebuild()

    def rebuild(self, start: int = 0) -> None:
        """Derive everything again from the history, and drop what lies before `start`."""
        self.start = -(-max(self.start, start) // self.block) * self.block
        self.end = max(self.end, self.start)
        self.origin = self.admitted = self.start
        self.targeted = self.history.targeted
        self._restarts, self.muted = self._live_restarts(), self._live_muted()
        old, self.columns = self.columns, empty_columns(self.block)
        if 3 * old.extent[0]["links"] > len(old.links):  # unless a burst has left it too large
            self.columns = self.columns._replace(links=old.links)
        if self._names is self.history.names:
            self.columns = self.columns._replace(tiebreaks=old.tiebreaks, fields=old.fields)
        else:
            self._names, self._described = self.history.names, 0
        self.admit(self.end)
        self._set_baselines(self._restarts)
        add_blocks(self.columns, self.block_from(self.end))

    def admit(self, end: int) -> None:
        """Let the columns reach the whole blocks before `end`. It is `sweep` that adds them."""
        history, old, start = self.history, self.columns, self.admitted
        end = self.admitted = max(end // self.block * self.block, start)
        first, blocks = self.block_from(start), self.block_from(end)
        offsets = history.offsets(self.origin, end) if end > self.origin else old.offsets
        counted, targets = with_room(old.counted, blocks), old.targets
        counted[first:blocks] = -1 if self.block == 64 else (1 << self.block) - 1
        if self.targeted:
            flags = self._unmuted(start, end)
            counted[first:blocks], targets = self._words(flags), with_room(targets, blocks)
            targets[first:blocks] = self._words(flags & history.targets(start, end))

        names = len(history.names) + 1
        cells = int(offsets[-1] - offsets[start - self.origin])
        links = int(old.extent[0]["links"]) + min(cells, (blocks - first) * names) + 1
        by_item: tuple[Any, ...] = old[_BY_ITEM:]
        if names > min(map(len, by_item)):
            by_item = tuple(with_room(array, names) for array in by_item)
        by_block = history.codes, offsets, counted, targets, with_room(old.links, links)
        self.columns = Columns._make((old.extent, self.block, *by_block, *by_item))
        if len(self._names) > self._described:
            self._describe(self._names[self._described :])

    def _unmuted(self, start: int, end: int) -> Flags:
        flags = np.ones(end - start, np.bool_)
        for name, since, until in self.muted:
            if (since := max(since, start)) < (until := min(until, end)):
                offsets = self.history.offsets(since, until)
                held = self.history.codes[offsets[0] : offsets[-1]] == self.history.number(name)
                rows = offsets.searchsorted(offsets[0] + np.flatnonzero(held), "right") - 1
                flags[since - start + rows] = False
        return flags

    def _describe(self, names: list[str]) -> None:
        texts = list(map(str.encode, names, repeat("utf-8"), repeat("surrogatepass")))
        new = slice(self._described, len(self._names))
        self.columns.tiebreaks[new] = np.fromiter(map(crc32, texts), np.float64) * 2.0**-36
        self.columns.fields[new] = list(map(_field, texts)) if "=" in "".join(names) else NO_FIELD
        self._described = len(self._names)
        self._set_baselines(self._restarts.keys() & names)

    def _set_baselines(self, names: Iterable[str]) -> None:
        """Before any basket that holds one of these items is added."""
        for name in names:
            block = self.block_from(self._restarts[name])
            if name == EVERYTHING:
                self.columns.extent["overall_since"] = block
            elif (code := self.history.number(name)) >= 0:
                self.columns.since[code] = block

    def note_extent(self) -> None:
        """After the columns have moved on."""
        first, end, *_ = self.columns.extent.item()
        self.start, self.end = (self.origin + (block - 1) * self.block for block in (first, end))

    def block_from(self, position: int) -> int:
        """The first block that starts at the position or after it."""
        return -(-(position - self.origin) // self.block) + 1

    def _words(self, flags: Flags) -> Int64s:
        return np.packbits(flags, bitorder="little").view(f"<u{self.block // 8}").astype(np.int64)

    def codes(self, items: Iterable[str]) -> Int64s:
        """-1, the columns' spare last place, for a name that the history lacks."""
        return np.array(list(map(self.history.number, items)), np.int64)

    def names(self, codes: Iterable[int]) -> Items:
        return tuple(sorted(map(self._names.__getitem__, codes)))

    def since(self, items: Items) -> int:
        """Where an itemset's baseline starts."""
        latest = max(self._restarts.get(name, 0) for name in items or [EVERYTHING])
        return max(self.start, -(-latest // self.block) * self.block)

    def restart(self, itemsets: Iterable[Items], position: int) -> None:
        """Start the baselines of these itemsets' items at a change, unless they start later."""
        names = {name for items in itemsets for name in items or [EVERYTHING]}
        later = [name for name in sorted(names) if self._restarts.get(name, 0) < position]
        self._restarts |= dict.fromkeys(later, position)
        if EVERYTHING in later:
            self._set_baselines([EVERYTHING])
        codes = self.codes(later)
        restart(self.columns, codes[codes >= 0], self.block_from(position))

    def mute(self, clients: list[Muted]) -> None:
        """Leave these clients' baskets out of every count of a stream with a target."""
        self.muted += clients
        self.rebuild()

    def _live_restarts(self) -> dict[str, int]:
        return {name: at for name, at in self._restarts.items() if at > self.start}

    def _live_muted(self) -> list[Muted]:
        return [span for span in self.muted if span.until > self.start]

    def dump(self) -> State:
        restarts = list(map(list, self._live_restarts().items()))
        muted = list(map(list, self._live_muted()))
        return {"start": self.start, "restarts": restarts, "muted": muted}


def _field(item: bytes) -> int:
    field, found, _ = item.partition(b"=")
    return 1 + crc32(field) % (FIELDS - 1) if found else NO_FIELD
