"""From a file, a gzip file or a pipe to blocks of whole lines."""

import codecs
import errno
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

from driftset.arrays import Int64s
from driftset.baskets.columns import Rejected, Rows
from driftset.baskets.limits import MAX_RECORD_BYTES
from driftset.errors import InputError

BLOCK_BYTES = 1 << 18
LineNumbers = Sequence[int] | Int64s
OnProgress = Callable[[int], None]
"""Is told how many bytes of a file have been read."""

_GZIP_MAGIC = b"\x1f\x8b"
_ADVICE = "give --encoding, such as cp1252 or utf-16; if it is a workbook, save it as CSV"


class LineError(InputError):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"line {line}: {reason}")


@dataclass(frozen=True)
class Block:
    """Whole lines, each ended by a line feed."""

    first_line: int
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    @property
    def line_numbers(self) -> range:
        return range(self.first_line, self.first_line + len(self.lines))


@dataclass(frozen=True)
class Chunk:
    """Some rows of a file, and the line on which each starts."""

    rows: Rows
    lines: Sequence[int]


def refuse_first(rejected: Rejected, lines: LineNumbers) -> None:
    """In a file, a bad row is an error."""
    if rejected:
        row = min(rejected, key=lines.__getitem__)
        raise LineError(int(lines[row]), rejected[row])


def read_blocks(path: str, encoding: str, on_progress: OnProgress | None) -> Iterator[Block]:
    """From a pipe, each block holds what has arrived: it never waits to be filled."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line, rest = 1, ""
    for data in _read_bytes(path, on_progress):
        try:
            text = rest + decoder.decode(data, final=not data)
        except UnicodeError as error:
            line += data.count(b"\n", 0, getattr(error, "start", 0))
            raise LineError(line, f"not {encoding} text: {_ADVICE}") from None
        if (nul := text.find("\0")) >= 0:
            line += text.count("\n", 0, nul)
            raise LineError(line, f"a NUL character is not text: {_ADVICE}")
        if len(text.partition("\n")[0]) > MAX_RECORD_BYTES:
            raise LineError(line, f"longer than the limit of {MAX_RECORD_BYTES:,} characters")
        if text and not data:
            text += "\n"  # the last line may lack its own
        whole, end, rest = text.rpartition("\n")
        if end:
            # Files that were joined have a byte order mark at each seam.
            yield Block(line, (whole + end).replace("\ufeff", ""))
            line += whole.count("\n") + 1


def _read_bytes(path: str, on_progress: OnProgress | None) -> Iterator[bytes]:
    """The file's bytes in pieces, of which the last is empty."""
    try:
        with ExitStack() as stack:
            opened = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            raw = cast(io.BufferedReader, opened)
            is_gzip = raw.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC)
            source = gzip.GzipFile(fileobj=raw) if is_gzip else raw
            read = source.read if raw.seekable() else source.read1
            while data := read(BLOCK_BYTES):
                yield data
                if on_progress and raw.seekable():
                    on_progress(raw.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip data is damaged or cut short ({error})") from None
    except OSError as error:
        closed = error.errno == errno.EBADF
        raise InputError("it is closed" if closed else error.strerror or str(error)) from None
    yield b""
