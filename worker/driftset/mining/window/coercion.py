"""Baskets and times as a Python program gives them, checked and made plain."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import numpy as np

from driftset.arrays import Int32s, Int64s
from driftset.batch import EPOCH, MAX_BASKET_ITEMS, MAX_CLOCK_LEAD, MILLISECOND
from driftset.errors import InputError
from driftset.mining.window.vocabulary import NO_ITEM

Time = datetime | np.datetime64 | float


def in_chunks(baskets: Iterable[Any], size: int) -> Iterator[Sequence[Sequence[object]]]:
    """So many baskets at a time, each as a list or a tuple."""
    if isinstance(baskets, list):
        for start in range(0, len(baskets), size):
            chunk = baskets[start : start + size]
            yield chunk if set(map(type, chunk)) <= {list, tuple} else list(map(as_list, chunk))
    else:
        # Each is copied at once, since making the next may spoil it, as `groupby` does.
        copies = map(as_list, baskets)
        yield from iter(lambda: list(islice(copies, size)), [])


def as_list(basket: Iterable[object]) -> list[object]:
    if type(basket) not in (list, tuple, set) and (
        isinstance(basket, str | bytes | Mapping) or not isinstance(basket, Iterable)
    ):
        raise InputError(f"a basket must be a collection of items, not {basket!r:.60}")
    return list(basket)


def to_milliseconds(time: Time) -> int:
    if isinstance(time, np.datetime64):
        time = time.astype("datetime64[ms]").item()
    if isinstance(time, datetime):
        time = time if time.tzinfo else time.replace(tzinfo=UTC)
    else:
        try:
            time = datetime.fromtimestamp(time, UTC)
        except (TypeError, ValueError, OverflowError, OSError):
            raise InputError(f"a time must be a datetime or epoch seconds, not {time!r}") from None
    if time > datetime.now(UTC) + MAX_CLOCK_LEAD:
        raise InputError(f"the time {time.isoformat()} is too far in the future")
    return (time - EPOCH) // MILLISECOND


def refuse_long_baskets(items: Int32s, offsets: Int64s) -> None:
    for basket in np.flatnonzero(np.diff(offsets) > MAX_BASKET_ITEMS):
        distinct = set(items[offsets[basket] : offsets[basket + 1]].tolist()) - {NO_ITEM}
        if len(distinct) > MAX_BASKET_ITEMS:
            raise InputError(
                f"a basket has {len(distinct):,} items; the limit is {MAX_BASKET_ITEMS:,}"
            )
