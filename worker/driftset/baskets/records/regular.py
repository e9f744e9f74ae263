"""The quick way to a batch's columns, for the paths that all of its records fit.

It gives what the general way gives, or nothing, so no record's result depends on the others.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from numpy.typing import NDArray

from driftset.arrays import Int64s, offsets_of
from driftset.batch import Batch, distinct_values
from driftset.settings.input import DEFAULT_ITEMS

if TYPE_CHECKING:
    from driftset.baskets.records.scan import Scanner, Steps

MIN_RECORDS = 500
"""Fewer are not worth loading the kernels for."""
_MAX_PATHS = 31  # each has a bit
_MAX_BYTES_PER_VALUE = 150  # beyond this, the second pass over the text costs more than it saves
_PAUSE_BATCHES = 16
_JOINED_AT_ONCE = 1_000
_OPENING, _CLOSING = b"[0", b"]".ljust(16)  # the kernels read a word past the end
_PLAIN_PATH = re.compile(r"(\w+(\.\w+)*(\[\*\])?(\.\w+|\[\])*)?", re.ASCII)


class RegularRecords:
    """Serves the paths that are made of names and arrays alone."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list(filter(_PLAIN_PATH.fullmatch, paths))[:_MAX_PATHS]
        self._pause = 0
        self._text = np.empty(0, np.uint8)

    def columns(self, values: Sequence[bytes], sizes: Int64s) -> dict[str, Batch]:
        """By path. After a batch in which it found too little, it rests for a while."""
        self._pause -= 1
        if len(values) < MIN_RECORDS or self._pause > 0 or not self._paths:
            return {}
        columns = {}
        with suppress(ValueError, RecursionError):
            columns = self.scan(values, sizes)
        if sizes.sum() > _MAX_BYTES_PER_VALUE * sum(len(c.codes) for c in columns.values()):
            self._pause = _PAUSE_BATCHES
        return columns

    def scan(self, values: Sequence[bytes], sizes: Int64s) -> dict[str, Batch]:
        """Raises ValueError unless the records, as the elements of one array, are JSON."""
        from driftset.baskets.records.scan import select
        from driftset.baskets.spans import number_spans

        bounds = offsets_of(sizes + 1) + len(_OPENING)
        text = self._joined(values, bounds)
        msgspec.json.decode(text.data, type=msgspec.Raw)  # the kernels rely on it
        unfit, spans, owners, offsets = self._scanner.find(text, bounds)
        fit = {path: bit for bit, path in enumerate(self._paths) if not unfit >> bit & 1}
        if not fit:
            return {}
        distinct, codes = number_spans(text, spans)
        names = msgspec.json.decode(b"[%b]" % distinct.replace(b"\n", b","))
        if b"\\" in distinct:  # one name may be spelled in two ways
            names, recode = distinct_values(names)
            codes = recode[codes]
        if len(self._paths) == 1:
            return {self._paths[0]: Batch(names, codes, offsets)}
        return {
            path: Batch(names, *select(codes, owners, offsets, bit)).compact()
            for path, bit in fit.items()
        }

    def _joined(self, values: Sequence[bytes], bounds: Int64s) -> NDArray[np.uint8]:
        """One array of the records, in reused memory: fresh pages cost more than the scan."""
        if (size := bounds[-1] + len(_CLOSING)) > len(self._text):
            self._text = np.empty(2 * size, np.uint8)
        text = self._text.data
        text[: bounds[0]], text[bounds[-1] : size] = _OPENING, _CLOSING
        for start in range(0, len(values), _JOINED_AT_ONCE):
            piece = b",".join([b"", *values[start : start + _JOINED_AT_ONCE]])
            if not piece.isascii():
                piece.decode()
            text[bounds[start] : bounds[start] + len(piece)] = piece
        return self._text[:size]

    @cached_property
    def _scanner(self) -> "Scanner":
        from driftset.baskets.records.scan import Scanner

        return Scanner(list(map(_ways, self._paths)))


def _ways(path: str) -> list["Steps"]:
    if path == DEFAULT_ITEMS:
        return [(b"items", b""), (b"",)]
    steps = tuple(step.encode() for step in re.findall(r"(\w+)|\[", path))
    return [steps] if "[" in path else [steps, (*steps, b"")]
