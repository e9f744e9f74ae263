"""The limits on input. Within them, any basket or itemset fits one Kafka record."""

import re
from collections.abc import Collection

import numpy as np
import orjson

from driftset.batch import MAX_BASKET_ITEMS, Batch

MAX_RECORD_BYTES = 4_000_000
MAX_NESTING = 500
MAX_ITEM_CHARS = 1_000
MAX_STREAM_CHARS = 200
MAX_BASKET_BYTES = 500_000
"""Of a basket's distinct items, written as a JSON array."""

TOO_DEEP = f"a record is nested more than {MAX_NESTING} levels deep"

_ALWAYS_FIT = MAX_BASKET_BYTES // (12 * MAX_ITEM_CHARS)  # with a field's name, all escaped
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def too_many_streams(stream: str, max_streams: int) -> str:
    return f"the stream {stream!r} is one more than --max-streams allows ({max_streams:,})"


def nests_too_deeply(json: bytes) -> bool:
    if json.count(b"{") + json.count(b"[") <= MAX_NESTING:
        return False
    brackets = np.frombuffer(_JSON_STRING.sub(b"", json).translate(None, _NOT_BRACKETS), np.uint8)
    depths = np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum()
    return bool(depths.max(initial=0) > MAX_NESTING)


def limit_baskets(batch: Batch, rejected: dict[int, str]) -> Batch:
    """Reject the baskets that are too large, and shorten those that only repeat themselves."""
    longest = int(batch.lengths.max(initial=0))
    if longest > MAX_BASKET_ITEMS:
        from driftset.mining.window.repeats import without_repeats  # loads Numba, which is slow

        batch = without_repeats(batch)
    # In JSON a character takes at most 6 bytes, and quotes and a comma take 3.
    widest = 6 * max(map(len, batch.names), default=0) + 3
    surely_fits = min(MAX_BASKET_ITEMS, (MAX_BASKET_BYTES - 1) // widest)
    for row in np.flatnonzero(batch.lengths > surely_fits).tolist():
        [basket] = batch.slice(row, row + 1)
        if reason := why_too_large(set(basket)):
            rejected.setdefault(row, reason)
    return batch


def why_too_large(items: Collection[str]) -> str | None:
    """For a basket's distinct items."""
    if len(items) > MAX_BASKET_ITEMS:
        return f"a basket has {len(items):,} items; the limit is {MAX_BASKET_ITEMS:,}"
    if len(items) > _ALWAYS_FIT and (size := len(orjson.dumps(list(items)))) > MAX_BASKET_BYTES:
        return f"a basket's items take {size:,} bytes; the limit is {MAX_BASKET_BYTES:,}"
    return None
