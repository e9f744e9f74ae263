"""Which form a file has, and its rows in that form."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from pathlib import PurePath

from driftset.baskets.files.containers import OnProgress, Text, json_records
from driftset.baskets.files.lines import read_lines
from driftset.baskets.files.tables import read_table
from driftset.baskets.files.text import Block, Chunk, blocks_of, joined
from driftset.baskets.lists import printed_list
from driftset.baskets.records.parser import RecordParser
from driftset.errors import InputError, SettingsError
from driftset.settings.input import KAFKA_KEY, FileSettings, InputSettings
from driftset.settings.views import View

_SEPARATOR_LINE = re.compile(r'^"?sep=([^"\n])"?\n', re.MULTILINE)  # as Excel reads and writes
_PREAMBLE = re.compile(r'\A(?:(?:[\s,;]*?|"?# .*|"?sep=[^"\n]"?)\n)*+')
"""Blank rows, comments and such a line."""
_JSON_DOCUMENT = re.compile(r"\s*(```\w*\s*)?(\[\s*[\[{]|[\[{][ \t]*\n|\[\s*\]\s*$)")
_JSON_LINE = re.compile(r'\s*(\{\s*("[^"]*"\s*:|\})|\[\s*["\[{\]]|\[[-\d.]+[,\]]|"[\[{] *\\")')
_FOREIGN = {
    "Weka's ARFF": re.compile(r"^@(relation|attribute) ", re.MULTILINE | re.IGNORECASE),
    "SPMF's": re.compile(r"^@ITEM=|^\d[\d -]* -1 -2 *$|^\d+( \d+)+:\d+:\d+ \d", re.MULTILINE),
}


class File:
    """An open file, of which enough has been read to know its format."""

    def __init__(
        self,
        path: str | PurePath,
        source: InputSettings,
        files: FileSettings,
        on_progress: OnProgress | None,
        views: Sequence[View] = (),
    ) -> None:
        self.source, self.views = source, views
        self._paths = [path for view in views for path in view.input.paths] or source.paths
        text = Text(str(path), files.encoding, self._paths, on_progress)
        pieces = iter(text)
        first = next(pieces, "")
        pieces = chain([first], pieces)
        reads_arrays = any(path.startswith("[") for path in [*self._paths, source.each or ""])
        is_document = files.format in ("auto", "jsonl") and _JSON_DOCUMENT.match(first)
        self.unit = "record" if is_document else "line"
        if is_document and not (reads_arrays and first.partition("\n")[0].rstrip().endswith("]")):
            pieces = json_records("".join(pieces))
        self._rest = blocks_of(pieces)
        self._head, shown = Block(1, ""), dict[str, object]()
        for block in self._rest:
            preamble = block.text.removesuffix(_PREAMBLE.sub("", block.text))
            if separator := _SEPARATOR_LINE.search(preamble):
                shown["delimiter"] = files.delimiter or separator[1]
            self._head = block.after(preamble.count("\n"))
            if self._head.text:
                break
        if files.format == "auto":
            shown["format"] = "jsonl" if is_document else _format(text, self._head.text, files)
        if text.kind == "parquet":
            shown["header"] = True
        self.settings = files.model_copy(update=shown)

    @property
    def is_json(self) -> bool:
        return self.settings.format == "jsonl"

    def chunks(self) -> Iterator[Chunk]:
        source, files = self.source, self.settings
        if KAFKA_KEY in self._paths:
            raise SettingsError(f"a file has no Kafka keys: name a field in place of {KAFKA_KEY}")
        if not self._head.text:
            return iter(())
        if (files.ignore and self.is_json) or (source.each and not self.is_json):
            raise InputError("--ignore is for the columns of a table, and --each is for JSON")
        if source.is_debezium and not self.is_json:
            raise InputError("--envelope is for JSON")
        if self.is_json:
            return self._json_chunks()
        if any(self._paths) or files.format == "one-hot":
            # --basket reads to the end anyway, and longer blocks repeat more of their values.
            rest = joined(self._rest, 6) if source.basket else self._rest
            return read_table(self._head, rest, self._paths, files)
        for name, sign in _FOREIGN.items():
            if sign.search(self._head.text, 0, 20_000):
                raise InputError(f"this is {name} format: save it with a basket a line")
        return read_lines(self._head, self._rest, source, files)

    def json_lines(self) -> Iterator[tuple[list[bytes], Sequence[int]]]:
        """The lines that are not blank, with their numbers."""
        for block in chain([self._head], self._rest):
            values = list(map(bytes.strip, block.text.encode(errors="replace").split(b"\n")))
            numbers = range(block.first_line, block.first_line + len(values))
            yield list(filter(None, values)), list(compress(numbers, values))

    def _json_chunks(self) -> Iterator[Chunk]:
        parser = RecordParser(self.source, self._paths)
        for values, lines in self.json_lines():
            rows = parser.parse(values)
            yield Chunk(rows, lines if rows.records is None else [lines[n] for n in rows.records])


def _format(text: Text, head: str, files: FileSettings) -> str:
    """The format that a file's start or name settles, or else "auto"."""
    suffix = PurePath(text.name.lower().removesuffix(".gz")).suffix
    if text.kind == "workbook" or files.delimiter:
        return "csv"
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON_LINE.match(head):
        return "jsonl"
    if suffix in (".csv", ".tsv") or text.kind == "parquet":
        return "csv"
    first = head.lstrip().partition("\n")[0]
    if first.startswith(("{", "[")) and (printed_list(first, ",") is None or "':" in first):
        return "jsonl"
    return "words" if suffix == ".dat" and not re.search("[,;|]", head) else "auto"
