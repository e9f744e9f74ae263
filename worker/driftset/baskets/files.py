"""From a file of any supported form to baskets."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from pathlib import PurePath

from driftset.baskets.builder import BasketBuilder, item_paths
from driftset.baskets.columns import Rejected, collector_paused
from driftset.baskets.decoded import Decoded
from driftset.baskets.grouping import group_rows
from driftset.baskets.limits import too_many_streams
from driftset.baskets.lines import read_lines
from driftset.baskets.records import RecordParser
from driftset.baskets.tables import read_table
from driftset.baskets.text import (
    Block,
    Chunk,
    LineError,
    LineNumbers,
    OnProgress,
    read_blocks,
    refuse_first,
)
from driftset.baskets.times import form_shown_by, may_be_spreadsheet_date
from driftset.batch import Batch, Int64s
from driftset.errors import InputError, SettingsError
from driftset.settings.input import KAFKA_KEY, FileSettings, InputSettings

_SEPARATOR_LINE = re.compile(r'^"?sep=([^"\n])"?\n', re.MULTILINE)  # as Excel reads and writes
_PREAMBLE = re.compile(r'(?:(?:[^\S\n]*|"?# .*|"?sep=[^"\n]"?)\n)*+')
_NESTED_ARRAY = re.compile(r"\s*\[\s*[\[{]")
_NOT_JSON_LINES = (
    "JSON Lines has a whole record on each line: `jq -c .` writes indented records that way, "
    "and `jq -c '.[]'` an array of records"
)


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
        yield from File(path, files, on_progress).baskets(settings, timed=timed)


@contextmanager
def errors_naming(path: str | PurePath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        name = "standard input" if path == "-" else path
        raise InputError(f"{name}{',' if isinstance(error, LineError) else ':'} {error}") from None


class File:
    """An open file, of which enough has been read to know its format."""

    def __init__(self, path: str | PurePath, files: FileSettings, on_progress: OnProgress | None):
        self._rest = read_blocks(str(path), files.encoding, on_progress)
        self._head = Block(1, "")
        shown: dict[str, str] = {}
        for block in self._rest:
            preamble = block.text[: _PREAMBLE.match(block.text).end()]  # type: ignore[union-attr]
            if separator := _SEPARATOR_LINE.search(preamble):
                shown["delimiter"] = files.delimiter or separator[1]
            if text := block.text.removeprefix(preamble):
                self._head = Block(block.first_line + preamble.count("\n"), text)
                break
        if files.format == "auto":
            shown["format"] = _format(str(path), self._head.text, files)
        self._files = files.model_copy(update=shown)
        self.is_json = self._files.format == "jsonl"

    def json_lines(self) -> Iterator[tuple[list[bytes], Sequence[int]]]:
        """The lines that are not blank, with their numbers."""
        if self._head.text.partition("\n")[0].strip() in ("[", "{"):
            raise LineError(self._head.first_line, _NOT_JSON_LINES)
        for block in chain([self._head], self._rest):
            values = list(map(bytes.strip, block.text.encode(errors="replace").split(b"\n")))
            numbers = range(block.first_line, block.first_line + len(values))
            yield list(filter(None, values)), list(compress(numbers, values))

    def baskets(self, settings: InputSettings, *, timed: bool) -> Iterator[Decoded]:
        if not self._head.text:
            return
        builder = _FileBuilder(settings, timed=timed)
        pieces = self._pieces(settings, builder)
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

    def _pieces(
        self, settings: InputSettings, builder: BasketBuilder
    ) -> Iterator[tuple[Decoded, LineNumbers]]:
        chunks = self._chunks(settings)
        if self._files.basket:
            yield from group_rows(chunks, self._files.basket, builder)
        else:
            yield from ((builder.build(chunk.rows), chunk.lines) for chunk in chunks)

    def _chunks(self, settings: InputSettings) -> Iterator[Chunk]:
        others = filter(None, (settings.stream, settings.time))
        names = [*item_paths(settings), *self._files.basket, *others]
        if KAFKA_KEY in names:
            raise SettingsError(f"a file has no Kafka keys: name a field in place of {KAFKA_KEY}")
        if self.is_json:
            if self._files.split:
                raise InputError("--split is for the cells of a table: JSON needs an array")
            if _NESTED_ARRAY.match(self._head.text) and not any(
                name.startswith("[") for name in names
            ):
                raise LineError(self._head.first_line, _NOT_JSON_LINES)
            parser = RecordParser(settings, self._files.basket)
            return (Chunk(parser.parse(values), lines) for values, lines in self.json_lines())
        if any(names):
            return read_table(self._head, self._rest, names, settings, self._files)
        return read_lines(self._head, self._rest, self._files)


def _format(path: str, head: str, files: FileSettings) -> str:
    """The format that a file's name or start settles, or else "auto"."""
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv") or files.delimiter:
        return "csv"
    if suffix in (".jsonl", ".ndjson") or head.lstrip().startswith(("{", "[")):
        return "jsonl"
    return "words" if suffix == ".dat" and not re.search("[,;|]", head) else "auto"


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
