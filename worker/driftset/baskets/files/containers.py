"""Whatever holds a file's rows, as text: gzip, zip, workbooks, Parquet and JSON arrays."""

import csv
import errno
import gzip
import io
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

import msgspec
import orjson

from driftset.baskets.columns import listed
from driftset.baskets.files.delimited import SAMPLE_ROWS
from driftset.baskets.files.header import has_columns
from driftset.baskets.files.text import CODE_FENCE, decode
from driftset.batch import item_name
from driftset.errors import InputError

OnProgress = Callable[[int], None]
"""Is told how many bytes of a file have been read."""

_GZIP, _ZIP, _XLS, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_ROWS_AT_ONCE = 10_000


class Text:
    """A file, or standard input for `-`. Its name and kind are known after the first piece."""

    def __init__(
        self, path: str, encoding: str, columns: list[str], on_progress: OnProgress | None
    ) -> None:
        self._columns = columns
        self.name = path
        self.kind: Literal["text", "workbook", "parquet"] = "text"
        self._encoding = encoding
        self._on_progress = on_progress

    def __iter__(self) -> Iterator[str]:
        try:
            with (
                nullcontext(sys.stdin.buffer)
                if self.name == "-"
                else Path(self.name).open("rb") as f
            ):
                for piece in filter(None, self._unpack(cast(io.BufferedReader, f))):
                    yield piece
                    if self._on_progress and f.seekable():
                        self._on_progress(f.tell())
        except InputError:
            raise
        except Exception as error:  # each library has its own errors for damaged data
            if isinstance(error, OSError) and error.errno:
                closed = error.errno == errno.EBADF
                raise InputError("it is closed" if closed else error.strerror) from None
            raise InputError(f"it is damaged or cut short ({error!s:.200})") from None

    def _unpack(self, file: io.BufferedReader) -> Iterator[str]:
        start = file.peek(len(_PARQUET))
        if not start.startswith((_ZIP, _XLS, _PARQUET)):
            source = gzip.GzipFile(fileobj=file) if start.startswith(_GZIP) else file
            return decode(source, self._encoding, is_pipe=not file.seekable())
        whole = file if file.seekable() else io.BytesIO(file.read())
        if start.startswith(_PARQUET):
            self.kind = "parquet"
            return _parquet(whole, self._columns)
        archive = zipfile.ZipFile(whole) if start.startswith(_ZIP) else None
        if not archive or _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            self.kind = "workbook"
            return _workbook(whole, list(filter(None, self._columns)))
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.\w", name)]
        self.name = _only(names, "files")
        return self._unpack(cast(io.BufferedReader, archive.open(self.name)))


def _only(names: list[str], what: str) -> str:
    if len(names) != 1:
        raise InputError(f"it holds the {what} {listed(names)}: save the one to read on its own")
    return names[0]


def _workbook(file: BinaryIO, columns: list[str]) -> Iterator[str]:
    """As CSV, the only visible sheet, or the only one that has these columns."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    def cell_text(cell: Any) -> str:
        return str(cell) if isinstance(cell, date | time | timedelta) else item_name(cell)

    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    visible = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
    read = partial(book.get_sheet_by_name, load_merged_cells=False)
    sheets = {
        name: [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        for name in visible
        if (sheet := read(name)).height
    }
    fitting = [
        n for n in sheets if any(has_columns(row, columns) for row in sheets[n][:SAMPLE_ROWS])
    ]
    rows = sheets[_only(fitting or list(sheets), "sheets")] if sheets else []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerows(rows[start : start + _ROWS_AT_ONCE])
        yield text.getvalue()


def _parquet(file: BinaryIO, wanted: list[str]) -> Iterator[str]:
    """CSV under a header, or JSON Lines if a column holds lists or structs."""
    try:
        from pyarrow import csv, parquet, repeat, types
    except ImportError:
        raise InputError("Parquet needs the extra driftset[arrow]") from None
    table = parquet.ParquetFile(file)
    columns = [field for field in table.schema_arrow if not field.name.startswith("__index_level")]
    if pruned := set(wanted) < {column.name for column in columns}:
        columns = [column for column in columns if column.name in wanted]
    names = [column.name for column in columns]
    for number, batch in enumerate(table.iter_batches(_ROWS_AT_ONCE, columns=names)):
        if any(types.is_nested(column.type) for column in columns):
            rows = batch.to_pylist()
            if len(names) == 1:  # whatever its name, the only column holds the items
                rows = [row | {"items": row[names[0]]} for row in rows]
            yield "".join(orjson.dumps(row, default=str).decode() + "\n" for row in rows)
        else:
            if pruned:  # a row of nulls must not pass for a blank line
                batch = batch.append_column("#", repeat(0, len(batch)))
            csv.write_csv(batch, text := io.BytesIO(), csv.WriteOptions(include_header=not number))
            yield text.getvalue().decode()


def json_records(document: str) -> Iterator[str]:
    """JSON Lines from an array of records, or from indented records one after another."""
    document = CODE_FENCE.sub("", document).strip()
    records = re.split(r"(?<=\n})\s*(?={)", document)
    if document.startswith("["):
        try:
            elements = msgspec.json.decode(document, type=list[msgspec.Raw])
        except (ValueError, RecursionError) as error:
            reason = f"not an array of JSON records ({error}); JSON has no NaN and no comments"
            raise InputError(reason) from None
        records = [str(element, "utf-8") for element in elements]
    for start in range(0, len(records), _ROWS_AT_ONCE):
        some = records[start : start + _ROWS_AT_ONCE]
        yield "".join(record.replace("\n", " ") + "\n" for record in some)
