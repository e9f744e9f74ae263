"""From baskets and files to the Kafka records from which a worker gets the same baskets."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np
import orjson

from driftset.baskets.builder import BasketBuilder
from driftset.baskets.decoded import Decoded
from driftset.baskets.files.containers import OnProgress
from driftset.baskets.files.formats import File
from driftset.baskets.files.read import baskets_of, opened_file
from driftset.baskets.files.text import refuse_first
from driftset.baskets.records.parser import RecordParser
from driftset.settings.input import KAFKA_KEY, FileSettings, InputSettings

Record = tuple[bytes | None, bytes]
"""A key, which is the stream's name, and a value."""


def file_records(
    path: str | PurePath,
    settings: InputSettings,
    files: FileSettings,
    on_progress: OnProgress | None = None,
) -> Iterator[list[Record]]:
    """JSON lines stay as they are; any other file gives the records of its baskets."""
    with opened_file(path, settings, files, on_progress) as file:
        if file.is_json and (settings.has_ids or not settings.basket):
            yield from _json_records(file, settings)
        else:
            for decoded in baskets_of(file, timed=False):
                yield records_of(decoded, keyed=bool(settings.stream))


def records_of(decoded: Decoded, *, keyed: bool, in_views: bool = False) -> list[Record]:
    """`{"items": [...]}`, with any `time` and `target`, and with `stream` and a key if `keyed`."""
    values: list[dict[str, Any]] = [{"items": basket} for basket in decoded.baskets]
    keys: list[bytes | None] = [None] * len(values)
    if decoded.baskets.times is not None:
        moments = decoded.baskets.times.astype("datetime64[ms]").astype(str).tolist()
        for value, moment in zip(values, moments, strict=True):
            value["time"] = moment + "Z"
    if decoded.baskets.targets is not None:
        for value, target in zip(values, decoded.baskets.targets.tolist(), strict=True):
            value["target"] = target
    if keyed or in_views:
        for row, code in enumerate(decoded.stream_codes.tolist()):
            stream = decoded.streams[code]
            if in_views:
                values[row]["view"], _, stream = stream.partition("/")
            values[row]["stream"], keys[row] = stream, stream.encode()
    return list(zip(keys, map(orjson.dumps, values), strict=True))


def _json_records(file: File, settings: InputSettings) -> Iterator[list[Record]]:
    """Those that meet --where. With --each or ids, all records go, and without a key."""
    whole = settings.each or settings.has_ids
    keyed = settings.stream not in (None, KAFKA_KEY) and not whole
    where = () if whole else tuple(text for text in settings.where if KAFKA_KEY not in text)
    source = settings.model_copy(
        update={"each": None, "envelope": "none", "where": where, "target": ()}
    )
    parser, builder = RecordParser(source), BasketBuilder(source, timed=False)
    for values, lines in file.json_lines():
        rows, kept = builder.select(parser.parse(values))
        streams = builder.streams(rows) if keyed else None
        refuse_first(rows.rejected, np.array(lines)[kept])
        keys = [None] * rows.size if streams is None else [name.encode() for [name] in streams]
        yield list(zip(keys, map(values.__getitem__, kept.tolist()), strict=True))
