"""From a file of any supported form to baskets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from driftset.arrays import Int64s
from driftset.baskets.builder import BasketBuilder
from driftset.baskets.columns import Rejected
from driftset.baskets.decoded import Decoded
from driftset.baskets.files.formats import File
from driftset.baskets.files.grouping import group_rows
from driftset.baskets.files.text import LineError, LineNumbers, OnProgress, refuse_first
from driftset.baskets.limits import too_many_streams
from driftset.baskets.times import form_shown_by, may_be_spreadsheet_date
from driftset.batch import Batch
from driftset.collector import collector_paused
from driftset.errors import InputError, SettingsError
from driftset.settings.input import FileSettings, InputSettings


def read_file(
    path: str | PurePath,
    settings: InputSettings,
    files: FileSettings,
    *,
    timed: bool,
    on_progress: OnProgress | None = None,
) -> Iterator[Decoded]:
    """The baskets of a file, or of standard input for `-`. The first bad line is an InputError."""
    if timed and not settings.time:
        raise SettingsError("a time window over a file needs --time, to say where the times are")
    with errors_naming(path):
        yield from baskets_of(File(path, files, on_progress), settings, timed=timed)


@contextmanager
def errors_naming(path: str | PurePath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        name = "standard input" if path == "-" else path
        joint = "," if isinstance(error, LineError) else ":"
        raise InputError(f"{name}{joint} {error}") from None


def baskets_of(file: File, settings: InputSettings, *, timed: bool) -> Iterator[Decoded]:
    builder = _FileBuilder(settings, timed=timed)
    pieces: Iterator[tuple[Decoded, LineNumbers]]
    if file.settings.basket:
        pieces = group_rows(file.chunks(settings), file.settings.basket, builder)
    else:
        pieces = ((builder.build(chunk.rows), chunk.lines) for chunk in file.chunks(settings))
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
    builder.adviser.finish()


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
    if len(known) + len(set(decoded.streams) - known) <= max_streams:
        known.update(decoded.streams)
        return
    for code, line in zip(decoded.stream_codes, lines, strict=True):
        known.add(decoded.streams[code])
        if len(known) > max_streams:
            raise LineError(int(line), too_many_streams(decoded.streams[code], max_streams))
