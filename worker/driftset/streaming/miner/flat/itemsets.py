"""Which rows of APP.rows a snapshot changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import compress

import msgspec
import numpy as np
import orjson
from numpy.typing import NDArray

from driftset.mining.miner import Miner
from driftset.results.messages import Snapshot
from driftset.results.records import ItemsetRow

_ID_BYTES = 8
_UNKNOWN = 2**31 - 1

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(ItemsetRow).decode


class ItemsetRows:
    """What the topic holds of one stream, in 9 to 12 bytes a row.

    A row is named by a hash of its items, as they may be too long for a database's primary key.
    """

    def __init__(self) -> None:
        self._ids = np.zeros(0, np.uint64)  # ascending
        self._counts = np.zeros(0, np.int32)

    def names(self) -> Iterator[str]:
        return _names(self._ids)

    def found(self, records: dict[str, bytes | None]) -> None:
        read = {id: _count(value) for name, value in records.items() if (id := _id(name))}
        ids, counts = np.array(list(read), np.uint64), np.array(list(read.values()), np.int32)
        others, live = ~np.isin(self._ids, ids), counts != 0
        self._hold(np.r_[self._ids[others], ids[live]], np.r_[self._counts[others], counts[live]])

    def update(self, snapshot: Snapshot, miner: Miner) -> Iterator[tuple[str, bytes | None]]:
        itemsets = snapshot.itemsets.counts
        digests = b"".join(sha256(orjson.dumps(items)).digest()[:_ID_BYTES] for items in itemsets)
        ids = np.frombuffer(digests, ">u8").astype(np.uint64)
        counts = np.fromiter(itemsets.values(), np.int32, len(itemsets))
        _, old, new = np.intersect1d(self._ids, ids, assume_unique=True, return_indices=True)
        changed = np.ones(len(ids), np.bool_)
        changed[new] = self._counts[old] != counts[new]
        gone = np.delete(self._ids, old)
        self._hold(ids, counts)

        rows = compress(itemsets.items(), changed.tolist())
        for name, (items, count) in zip(_names(ids[changed]), rows, strict=True):
            yield name, _encode(ItemsetRow(snapshot.stream, items, count))
        yield from ((name, None) for name in _names(gone))

    def _hold(self, ids: NDArray[np.uint64], counts: NDArray[np.int32]) -> None:
        order = ids.argsort()
        narrow = np.min_scalar_type(counts.max(initial=0))
        self._ids, self._counts = ids[order], counts[order].astype(narrow)


def _names(ids: NDArray[np.uint64]) -> Iterator[str]:
    return map("{:016x}".format, ids.tolist())


def _id(name: str) -> int | None:
    return int(name, 16) if re.fullmatch("[0-9a-f]{16}", name) else None


def _count(value: bytes | None) -> int:
    """0 for a tombstone."""
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return 0 if value is None else min(_decode(value).count, _UNKNOWN)
    return _UNKNOWN
