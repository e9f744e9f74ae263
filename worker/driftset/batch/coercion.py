"""Baskets and times as a Python program gives them, checked and made plain."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import compress, islice
from typing import Any

import numpy as np

from driftset.arrays import Int64s
from driftset.errors import InputError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
MAX_CLOCK_LEAD = timedelta(hours=24)
"""A time further ahead is bad input, as it would empty a time window for good."""

CHUNK = 4_096
"""Baskets that are converted at once."""

_FLAGS = {"True", "False", "0", "1", "0.0", "1.0"}

Time = datetime | np.datetime64 | float
Baskets = Iterable[Iterable[object]]
Chunk = Sequence[Sequence[object]]


def in_chunks(baskets: Baskets, **columns: Iterable[Any] | None) -> Iterator[list[Any]]:
    """A chunk of baskets at a time, followed by its part of each column, such as their times."""
    rests = {name: iter(_collection(c, name)) for name, c in columns.items() if c is not None}
    for chunk in _chunks(baskets):
        parts = {name: list(islice(rest, len(chunk))) for name, rest in rests.items()}
        for name, part in parts.items():
            if len(part) < len(chunk):
                raise InputError(f"there are fewer {name} than baskets")
        if len(chunk) < CHUNK:
            _refuse_more(rests)
        yield [chunk, *map(parts.get, columns)]
    _refuse_more(rests)


def _refuse_more(rests: dict[str, Iterator[Any]]) -> None:
    for name, rest in rests.items():
        if list(islice(rest, 1)):
            raise InputError(f"there are more {name} than baskets")


def _chunks(baskets: Baskets) -> Iterator[Chunk]:
    if isinstance(baskets, np.ndarray) and baskets.ndim == 2 and _only_flags(baskets):
        raise InputError("an array of 0 and 1 names no items: give the one-hot data frame itself")
    if hasattr(baskets, "columns"):
        baskets = _rows_of(baskets)
    if isinstance(baskets, list):
        for start in range(0, len(baskets), CHUNK):
            chunk = baskets[start : start + CHUNK]
            yield chunk if set(map(type, chunk)) <= {list, tuple} else list(map(as_list, chunk))
    else:
        # Each is copied at once, since making the next may spoil it, as `groupby` does.
        copies = map(as_list, _collection(baskets, "baskets"))
        yield from iter(lambda: list(islice(copies, CHUNK)), [])


def _only_flags(cells: Any) -> bool:
    return cells.size > 0 and all(str(cell) in _FLAGS for cell in cells.flat)


def _rows_of(frame: Any) -> Iterator[Iterable[object]]:
    """A data frame's baskets. It has a column for each item, or items padded with blanks."""
    if not hasattr(frame, "iloc"):
        raise InputError("give a pandas data frame, or a list of baskets")
    columns = [column.dropna().unique() for _, column in frame.items()]
    flags = [not len(values) or _only_flags(np.asarray(values)) for values in columns]
    named = zip(frame.columns, columns, flags, strict=True)
    marks = sum(isinstance(name, str) and len(values) > 0 and flag for name, values, flag in named)
    if not all(flags) and 2 * marks > len(flags):
        other = frame.columns[flags.index(False)]
        raise InputError(f"the frame looks one-hot but for its column {other!r}: drop that")
    for start in range(0, len(frame), 256):
        rows = frame.iloc[start : start + 256]
        cells = rows.astype(object).to_numpy(na_value=None).tolist()
        yield from (compress(frame.columns, row) for row in cells) if all(flags) else cells


def _collection(values: Any, name: str) -> Iterable[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a collection, not {values!r:.60}")
    return values


def as_list(basket: Iterable[object]) -> list[object]:
    return list(basket if type(basket) in (list, tuple, set) else _collection(basket, "a basket"))


def to_milliseconds(time: Time) -> int:
    given: Any = time.astype("datetime64[ms]").item() if isinstance(time, np.datetime64) else time
    if isinstance(given, datetime) and given == given:  # NaT is not
        moment = given if given.tzinfo else given.replace(tzinfo=UTC)
    else:
        try:
            moment = datetime.fromtimestamp(given, UTC)
        except (TypeError, ValueError, OverflowError, OSError):
            raise InputError(f"a time must be a datetime or epoch seconds, not {time!r}") from None
    if moment > datetime.now(UTC) + MAX_CLOCK_LEAD:
        raise InputError(f"the time {moment.isoformat()} is too far in the future")
    return (moment - EPOCH) // MILLISECOND


def all_to_milliseconds(times: Iterable[Time] | None) -> Int64s | None:
    return None if times is None else np.fromiter(map(to_milliseconds, times), np.int64)
