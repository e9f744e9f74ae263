"""Which form a file has, and its rows in that form."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from pathlib import PurePath

from driftset.baskets.builder import item_paths
from driftset.baskets.files.lines import read_lines
from driftset.baskets.files.tables import read_table
from driftset.baskets.files.text import Block, Chunk, LineError, OnProgress, read_blocks
from driftset.baskets.records.decoder import RecordParser
from driftset.errors import InputError, SettingsError
from driftset.settings.input import KAFKA_KEY, FileSettings, InputSettings

_SEPARATOR_LINE = re.compile(r'^"?sep=([^"\n])"?\n', re.MULTILINE)  # as Excel reads and writes
_PREAMBLE = re.compile(r'\A(?:(?:[^\S\n]*|"?# .*|"?sep=[^"\n]"?)\n)*+')
"""Blank lines, comments and such a line."""
_NESTED_ARRAY = re.compile(r"\s*\[\s*[\[{]")
_NOT_JSON_LINES = (
    "JSON Lines has a whole record on each line: `jq -c .` writes indented records that way, "
    "and `jq -c '.[]'` an array of records"
)


class File:
    """An open file, of which enough has been read to know its format."""

    def __init__(self, path: str | PurePath, files: FileSettings, on_progress: OnProgress | None):
        self._rest = read_blocks(str(path), files.encoding, on_progress)
        self._head = Block(1, "")
        shown: dict[str, str] = {}
        for block in self._rest:
            text = _PREAMBLE.sub("", block.text)
            preamble = block.text.removesuffix(text)
            if separator := _SEPARATOR_LINE.search(preamble):
                shown["delimiter"] = files.delimiter or separator[1]
            if text:
                self._head = Block(block.first_line + preamble.count("\n"), text)
                break
        if files.format == "auto":
            shown["format"] = _format(str(path), self._head.text, files)
        self.settings = files.model_copy(update=shown)

    @property
    def is_json(self) -> bool:
        return self.settings.format == "jsonl"

    def chunks(self, source: InputSettings) -> Iterator[Chunk]:
        others = filter(None, (source.stream, source.time))
        names = [*item_paths(source), *self.settings.basket, *others]
        if KAFKA_KEY in names:
            raise SettingsError(f"a file has no Kafka keys: name a field in place of {KAFKA_KEY}")
        if not self._head.text:
            return iter(())
        if self.is_json:
            return self._json_chunks(source, names)
        if any(names):
            return read_table(self._head, self._rest, names, source, self.settings)
        return read_lines(self._head, self._rest, self.settings)

    def json_lines(self) -> Iterator[tuple[list[bytes], Sequence[int]]]:
        """The lines that are not blank, with their numbers."""
        if self._head.text.partition("\n")[0].strip() in ("[", "{"):
            raise LineError(self._head.first_line, _NOT_JSON_LINES)
        for block in chain([self._head], self._rest):
            values = list(map(bytes.strip, block.text.encode(errors="replace").split(b"\n")))
            numbers = range(block.first_line, block.first_line + len(values))
            yield list(filter(None, values)), list(compress(numbers, values))

    def _json_chunks(self, source: InputSettings, paths: list[str]) -> Iterator[Chunk]:
        if self.settings.split:
            raise InputError("--split is for the cells of a table: JSON needs an array")
        expects_arrays = any(path.startswith("[") for path in paths)
        if _NESTED_ARRAY.match(self._head.text) and not expects_arrays:
            raise LineError(self._head.first_line, _NOT_JSON_LINES)
        parser = RecordParser(source, self.settings.basket)
        return (Chunk(parser.parse(values), lines) for values, lines in self.json_lines())


def _format(path: str, head: str, files: FileSettings) -> str:
    """The format that a file's name or start settles, or else "auto"."""
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv") or files.delimiter:
        return "csv"
    if suffix in (".jsonl", ".ndjson") or head.lstrip().startswith(("{", "[")):
        return "jsonl"
    return "words" if suffix == ".dat" and not re.search("[,;|]", head) else "auto"
