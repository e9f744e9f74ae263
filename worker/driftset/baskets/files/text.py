"""From bytes to blocks of whole lines, and errors that name a line."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from driftset.arrays import Int32s, Int64s
from driftset.baskets.columns import Rejected, Rows
from driftset.baskets.limits import MAX_RECORD_BYTES
from driftset.errors import InputError

BLOCK_BYTES = 1 << 18
CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
LineNumbers = Sequence[int] | Int32s | Int64s

_ADVICE = "give --encoding, such as cp1252 or utf-16"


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

    @cached_property
    def line_numbers(self) -> range:
        return range(self.first_line, self.first_line + self.text.count("\n"))

    def after(self, lines: int) -> "Block":
        return Block(self.first_line + lines, self.text.split("\n", lines)[-1])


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


def decode(file: io.BufferedIOBase, encoding: str, *, is_pipe: bool) -> Iterator[str]:
    """The text in pieces. Every line ends with a line feed, the last one too."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line, more, ended = 1, True, True
    while more:
        data = file.read1(BLOCK_BYTES) if is_pipe else file.read(BLOCK_BYTES)
        more = bool(data) if is_pipe else len(data) == BLOCK_BYTES
        try:
            text = decoder.decode(data, final=not more)
        except UnicodeError as error:
            line += data.count(b"\n", 0, getattr(error, "start", 0))
            raise LineError(line, f"not {encoding} text: {_ADVICE}") from None
        if (nul := text.find("\0")) >= 0:
            raise LineError(line + text.count("\n", 0, nul), f"a NUL is not text: {_ADVICE}")
        line, ended = line + text.count("\n"), text.endswith("\n") if text else ended
        text += "\n" * (not more and not ended)
        yield text.replace("\ufeff", "")  # joined files have a byte order mark at each seam


def blocks_of(pieces: Iterable[str]) -> Iterator[Block]:
    """From a pipe, each block holds what has arrived: it never waits to be filled."""
    line, rest = 1, ""
    for piece in pieces:
        text = rest + piece
        if len(text.partition("\n")[0]) > MAX_RECORD_BYTES:
            raise LineError(line, f"longer than the limit of {MAX_RECORD_BYTES:,} characters")
        end = text.rfind("\n") + 1
        whole, rest = text[:end], text[end:]
        if whole:
            yield (block := Block(line, CODE_FENCE.sub("", whole) if "`" in whole else whole))
            line = block.line_numbers.stop


def joined(blocks: Iterator[Block], count: int) -> Iterator[Block]:
    while some := list(islice(blocks, count)):
        yield Block(some[0].first_line, "".join(block.text for block in some))
