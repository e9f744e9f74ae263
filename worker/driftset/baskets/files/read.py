"""From a file of any supported form to baskets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath

import numpy as np

from driftset.arrays import Int64s
from driftset.baskets.assembly.final import final_baskets
from driftset.baskets.builder import BasketBuilder, builders_for
from driftset.baskets.columns import Rejected
from driftset.baskets.decoded import Decoded, join_views
from driftset.baskets.files.containers import OnProgress
from driftset.baskets.files.formats import File
from driftset.baskets.files.grouping import group_rows
from driftset.baskets.files.text import Chunk, LineError, LineNumbers, refuse_first
from driftset.baskets.limits import too_many_streams
from driftset.baskets.times import form_shown_by, may_be_spreadsheet_date
from driftset.batch import Batch
from driftset.collector import collector_paused
from driftset.errors import InputError, SettingsError
from driftset.settings.input import FileSettings, InputSettings
from driftset.settings.views import View


def read_file(
    path: str | PurePath,
    settings: InputSettings,
    files: FileSettings,
    *,
    timed: bool,
    on_progress: OnProgress | None = None,
    views: Sequence[View] = (),
    versions: bool = False,
) -> Iterator[Decoded]:
    """The baskets of a file, or of standard input for `-`. The first bad line is an InputError.

    With `versions`, whole baskets under an id come as they were written, each with its key.
    """
    if (timed or settings.session_gap) and not settings.time:
        needy = "a time window" if timed else "--session-gap"
        raise SettingsError(f"{needy} over a file needs --time, to say where the times are")
    with opened_file(path, settings, files, on_progress, views) as file:
        yield from baskets_of(file, timed=timed, versions=versions)


@contextmanager
def opened_file(
    path: str | PurePath,
    source: InputSettings,
    files: FileSettings,
    on_progress: OnProgress | None,
    views: Sequence[View] = (),
) -> Iterator[File]:
    """Errors name the file, and count the records of a JSON array in place of its lines."""
    name, file = "standard input" if path == "-" else path, None
    try:
        yield (file := File(path, source, files, on_progress, views))
    except LineError as error:
        unit = file.unit if file else "line"
        raise InputError(f"{name}, {unit}{str(error).removeprefix('line')}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def baskets_of(file: File, *, timed: bool, versions: bool = False) -> Iterator[Decoded]:
    settings = file.source
    builders = builders_for(_FileBuilder, settings, timed, file.views)
    pieces = _pieces(file, builders)
    if settings.has_ids and (settings.basket or not versions):
        return final_baskets(pieces, {name: b.settings for name, b in builders.items()}, file.views)
    return pieces


def _pieces(file: File, builders: dict[str, BasketBuilder]) -> Iterator[Decoded]:
    settings = file.source
    pieces: Iterator[tuple[Decoded, LineNumbers]]
    if settings.basket and not settings.has_ids:
        pieces = group_rows(file.chunks(), builders, file.views)
    else:
        chunks = file.chunks() if settings.basket else (_of_baskets(c, file) for c in file.chunks())
        pieces = (
            (join_views({name: b.build(chunk.rows) for name, b in builders.items()}), chunk.lines)
            for chunk in chunks
        )
    streams: set[str] = set()
    while True:
        with collector_paused():
            piece = next(pieces, None)
        if piece is None:
            break
        decoded, lines = piece
        refuse_first(dict(decoded.rejected), lines)
        _admit_streams(decoded, lines, streams, settings.max_streams)
        if len(decoded.baskets):
            yield decoded
    for builder in builders.values():
        builder.adviser.finish()


def _of_baskets(chunk: Chunk, file: File) -> Chunk:
    """Refuse rows that would each be one item, though they are meant to give more."""
    source, is_table = file.source, not file.is_json and file.settings.format != "one-hot"
    if source.split and source.fields and not source.items:
        raise InputError("--split is for the column that --items names, not for --fields")
    if any(source.paths) and not (source.split or source.fields or source.item_paths[1:]):
        values = chunk.rows.column(source.item_paths[0])
        sample = values[:100] if isinstance(values, list) else []
        if is_table or 4 * sum(type(value) is str and "," in value for value in sample) > len(
            sample
        ):
            raise InputError(
                "each row would be a basket of one item: name the columns that identify a basket "
                "with --basket, or split the value with --split"
            )
    return chunk


class _FileBuilder(BasketBuilder):
    """Unlike a topic's records, a file's rows can be trusted to spell their times alike."""

    _first = True

    def times(self, texts: Batch, rejected: Rejected) -> Int64s:
        if self.time_format == "auto" and len(texts):
            self.time_format = form_shown_by(texts.names)
            if self._first and all(map(may_be_spreadsheet_date, texts.names)):
                reason = f"the time {texts.names[0]} may count days or seconds"
                rejected.setdefault(0, f"{reason}: give --time-format spreadsheet or s")
            self._first = False
        return super().times(texts, rejected)


def _admit_streams(decoded: Decoded, lines: LineNumbers, known: set[str], max_streams: int) -> None:
    if decoded.keys:
        decoded = decoded.take(np.flatnonzero(~decoded.keys.removed))
    if len(known) + len(set(decoded.streams) - known) <= max_streams:
        known.update(decoded.streams)
        return
    for code, row in zip(decoded.stream_codes, decoded.rows, strict=True):
        known.add(decoded.streams[code])
        if len(known) > max_streams:
            raise LineError(int(lines[row]), too_many_streams(decoded.streams[code], max_streams))
