"""Which rows of APP.related have changed enough to be written again."""

from collections.abc import Iterator
from itertools import count, repeat

import msgspec
import numpy as np

from driftset.batch.encoded import names_at
from driftset.mining.miner import Miner
from driftset.mining.related.companions import in_portions
from driftset.results.messages import Snapshot

TOLERANCE = 0.1
"""A row stays while it names the same companions, and its count and scores are this close."""

_UNKNOWN = -1
_encode = msgspec.json.Encoder().encode


class RelatedRows:
    """What the topic holds of one stream.

    Only items whose fingerprint has changed are scored again, so the work follows the change.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._places: dict[str, int] = {}
        # `members` is the sum of the companions' hashes, and `figures` has the count and then the
        # scores in the order of those hashes. The last entry is blank, for unknown rows.
        fields = [("fingerprint", np.int64), ("members", np.int64)]
        self._held = np.zeros(1, [*fields, ("figures", np.float32, (1 + limit,))])

    def names(self) -> Iterator[str]:
        return iter(self._places)

    def found(self, records: dict[str, bytes | None]) -> None:
        for name, value in records.items():
            self._places[name] = _UNKNOWN
            if value is None:
                del self._places[name]

    def update(self, snapshot: Snapshot, miner: Miner) -> Iterator[tuple[str, bytes | None]]:
        window = miner.companions()
        items = np.flatnonzero(window.counts).astype(np.int32)
        names = names_at(window.names, items)
        gone, self._places = self._places, dict(zip(names, count()))
        held = self._held = self._held[[*map(gone.pop, names, repeat(_UNKNOWN)), _UNKNOWN]]
        fingerprints = window.fingerprints()[items]
        touched = np.flatnonzero(held["fingerprint"][:-1] != fingerprints).astype(np.int32)
        held["fingerprint"][:-1] = fingerprints

        for places in in_portions(touched):
            companions, scores = window.best(items[places], self._limit)
            hashes = np.where(scores > 0, window.hashes[companions], 0)
            by_hash = np.take_along_axis(scores, hashes.argsort(axis=1), axis=1)
            figures = np.column_stack([window.counts[items[places]], by_hash])
            moved = np.abs(held["figures"][places] - figures) > TOLERANCE * figures
            due = moved.any(axis=1) | (held["members"][places] != hashes.sum(axis=1))
            places = places[due]
            held["members"][places], held["figures"][places] = hashes[due].sum(axis=1), figures[due]
            for row in window.rows(snapshot.stream, items[places], companions[due], scores[due]):
                yield row.item, _encode(row)
        yield from zip(gone, repeat(None))
