"""Deals the rows of one pack or piece to the assemblers of all views."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from driftset.arrays import Int32s
from driftset.baskets.assembly.assembler import Assembler
from driftset.baskets.assembly.keys import Keys
from driftset.baskets.assembly.rows import Row, as_rows
from driftset.batch import Batch
from driftset.settings.views import view_of


def distribute(
    assemblers: Mapping[str, Assembler],
    rows: Batch,
    streams: Sequence[str],
    stream_codes: Int32s,
    keys: Keys,
    clock: int = 0,
) -> None:
    """Give each row to the assembler of its view. What the views share is done once."""
    if not len(rows):
        return
    taken: defaultdict[Assembler, list[Row]] = defaultdict(list)
    homes = {stream: view_of(stream, assemblers) for stream in streams}
    for row in as_rows(rows, streams, stream_codes, keys, homes[streams[0]].gap):
        taken[homes[row.stream]].append(row)
    for assembler, own in taken.items():
        assembler.add(own, clock)
