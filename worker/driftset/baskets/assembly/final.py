"""Baskets as they stand at the end of an input, after all changes to their rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from driftset.baskets.assembly.assembler import TOO_LARGE, Assembler
from driftset.baskets.assembly.rows import as_batch
from driftset.baskets.assembly.views import distribute
from driftset.baskets.decoded import Decoded
from driftset.batch import distinct_values
from driftset.errors import InputError
from driftset.settings.input import InputSettings
from driftset.settings.views import View


def final_baskets(
    pieces: Iterable[Decoded], sources: Mapping[str, InputSettings], views: Sequence[View]
) -> Iterator[Decoded]:
    """In order of time, else of their first rows. `sources` has each view's options."""
    assemblers = {name: Assembler(source, until_end=True) for name, source in sources.items()}
    seen = 0
    for piece in pieces:
        assert piece.keys is not None
        places = np.column_stack([np.zeros_like(piece.rows), seen + piece.rows])
        seen += int(piece.rows[-1]) + 1
        baskets = replace(piece.baskets, origins=places)
        distribute(assemblers, baskets, piece.streams, piece.stream_codes, piece.keys)
        for assembler in assemblers.values():
            for row, _ in assembler.refused:
                raise InputError(f"{row.key!r:.60}: {TOO_LARGE}")
    parts = [_final(assemblers[name], source) for name, source in sources.items()]
    yield from Decoded.join(parts).in_order_of_time(views)


def _final(assembler: Assembler, source: InputSettings) -> Decoded:
    baskets = list(assembler.store.open)
    batch = as_batch(baskets)
    assert batch.origins is not None
    rows = batch.origins[:, 1]
    times, targets = batch.times if source.time else None, batch.targets if source.target else None
    batch = replace(batch, times=times, targets=targets, origins=None)
    streams, codes = distinct_values([basket.stream for basket in baskets])
    return Decoded(batch, streams, codes, rows, [], np.zeros_like(rows))
