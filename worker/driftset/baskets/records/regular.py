"""The quick way to the items of a batch whose records all have the expected shape.

It gives what the general way gives, or nothing, so no record's result depends on the others.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

import msgspec
import numpy as np

from driftset.baskets.columns import Column
from driftset.baskets.records.fields import Route, record_type
from driftset.batch import Batch, distinct_values

MIN_RECORDS = 500
"""Fewer are not worth loading the kernels for."""
_MAX_BYTES_PER_ITEM = 150  # beyond this, the second pass over the text costs more than it saves
_PAUSE_BATCHES = 16
_PLAIN_PATH = re.compile(r"\w+(\.\w+)*(\[\*\])?(\.\w+|\[\])*", re.ASCII)


class RegularRecords:
    def __init__(self, path: str, other_routes: list[Route]) -> None:
        self._bare_arrays = not path
        kind = record_type(other_routes) if other_routes else msgspec.Raw
        self._parse = msgspec.json.Decoder(kind).decode
        steps = re.findall(r"(\w+)|\[", path if "[" in path else f"{path or 'items'}[]")
        self._steps = [step.encode() for step in steps]
        self._pause = 0

    @classmethod
    def at(cls, path: str, other_routes: list[Route]) -> Self | None:
        """None unless the path to the items is made of names and arrays alone."""
        return cls(path, other_routes) if not path or _PLAIN_PATH.fullmatch(path) else None

    def parse(self, values: Sequence[bytes]) -> tuple[Column, Batch] | None:
        """The records without their items, and the items. After a miss it rests for a while."""
        self._pause -= 1
        if len(values) < MIN_RECORDS or self._pause > 0:
            return None
        from driftset.baskets.records.scan import scan

        self._pause = _PAUSE_BATCHES
        with suppress(ValueError, RecursionError):
            records = list(map(self._parse, values))  # this proves them valid for the kernels
            data = b"".join(values)
            if not data.isascii():
                data.decode()
            ends = np.fromiter(map(len, values), np.int64, len(values)).cumsum()
            if found := scan(data, ends, self._steps, bare_arrays=self._bare_arrays):
                distinct, codes, offsets = found
                names = msgspec.json.decode(distinct)
                if b"\\" in distinct:  # one name may be spelled in two ways
                    names, recode = distinct_values(names)
                    codes = recode[codes]
                if len(data) <= _MAX_BYTES_PER_ITEM * len(codes):
                    self._pause = 0
                return records, Batch(names, codes, offsets)
        return None
