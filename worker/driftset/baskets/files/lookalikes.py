"""Tables, titles and data frames, which would pass for baskets and give wrong itemsets."""

import logging
import re
from collections import Counter
from itertools import chain, pairwise

from driftset.baskets.columns import listed
from driftset.baskets.files.delimited import Cells, Row
from driftset.baskets.files.text import LineError
from driftset.errors import InputError

log = logging.getLogger(__name__)

_NUMBER_OR_DATE = re.compile(r"[\s.,:/TZ+-]*\d[\d\s.,:/TZ+-]*")
_WHOLE_NUMBER = re.compile(r"\d+(\.0)?")
_ENOUGH_ROWS = 10
_ENOUGH_IDS = 4
_MOST_TITLE_LINES = 5
_LEAST_LINES_BELOW_TITLE = 4
_OR_ELSE = "or --header or --no-header to read each line as a basket"
_SKIP_OR_KEEP = (
    "delete it, or give --header to skip the file's first line or --no-header to keep it"
)
_SAVE_BARE = "save it with to_csv(index=False, header=False)"


def refuse_table(rows: list[Row], *, delimited: bool) -> None:
    """Read as baskets, a table would give itemsets of ids and dates."""
    if not rows:
        return
    # A title above the header is narrower, or is padded with empty cells.
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    fullest = max(len(_items(row)) for row in rows if len(row) == width)
    top = next(at for at, row in enumerate(rows) if 2 * len(_items(row)) > fullest)
    names, below = _items(rows[top]), rows[top + 1 :]
    body = [row for row in below if len(row) == width]  # without totals and damaged rows
    if width < 2 or len(body) < max(2, 0.9 * len(below)):
        return

    counts = Counter(chain.from_iterable(map(_items, body)))
    columns = list(zip(*body, strict=True))
    numeric = [column for column in columns if all(map(_is_number, column))]
    textual = any(not any(map(_is_number, column)) for column in columns)
    long = len(body) >= _ENOUGH_ROWS
    repetitive = 4 * len(counts) <= 3 * counts.total()
    has_header = not any(name in counts or _is_number(name) for name in names)
    if has_header and (numeric or (delimited and long and repetitive)):
        raise InputError(
            f"this looks like a table with the columns {listed(names)}: give --basket and --items "
            "if it has an item a row, --fields if it has an event a row, --items and --split if "
            f"it has a basket in one cell, {_OR_ELSE}"
        )
    has_ids = any(len(set(column)) >= _ENOUGH_IDS for column in numeric)
    if delimited and long and has_ids and textual:
        raise InputError(
            f"this looks like a table without column names, as in {listed(body[0])}: "
            f"add a header and give --basket or --fields, {_OR_ELSE}"
        )


def refuse_numbered_columns(sample: Cells, *, skipped: bool) -> None:
    """pandas heads its columns 0, 1, 2, after those of the index. --header has `skipped` them."""
    header, *body = sample.rows or [[]]
    start = header.index("0") if "0" in header else len(header)
    index, numbers = header[:start], header[start:]
    counting = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    filled_out = len(header) > 2 and set(map(len, body)) == {len(header)}
    if not (counting and filled_out) or header in body or any(map(_is_number, index)):
        return
    seen = f"{listed(header, 5)} looks like the header of a pandas frame"
    if index:
        remedy = f"{_SAVE_BARE}, or give --no-header to keep it"
        raise LineError(sample.lines[0], f"{seen}, whose index would become items: {remedy}")
    if not skipped:
        raise LineError(sample.lines[0], f"{seen}: {_SKIP_OR_KEEP}")


def refuse_row_numbers(rows: list[Row], *, skipped: bool) -> None:
    """A first column of distinct numbers, which has no name or counts the lines."""
    header, *body = rows or [[]]
    firsts = [row[0].strip() for row in body]
    if not (all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts) > 1):
        return
    nameless = header[0] in ("", "Unnamed: 0") and all(header[1:])
    counting = len(body) >= _ENOUGH_ROWS and any(
        firsts == list(map(str, range(start, start + len(body)))) for start in (0, 1, 2)
    )
    # Among words, the numbers are only items that never recur, which --header accepts.
    among_numbers = any(_is_number(cell) for row in body for cell in row[1:])
    if nameless or (counting and (among_numbers or not skipped)):
        raise InputError(
            "the first column looks like row numbers, which would become items: "
            f"delete it, or in pandas {_SAVE_BARE}, or give --no-header to keep it"
        )


def refuse_padded_numbers(rows: list[Row]) -> None:
    """pandas writes 7 as 7.0 in a column with gaps, which would make two items of one."""
    items = set(chain.from_iterable(map(_items, rows)))
    gaps = any("" in row for row in rows)
    if gaps and all(map(_WHOLE_NUMBER.fullmatch, items)) and len({"." in n for n in items}) > 1:
        example = min(item for item in items if "." in item)
        raise InputError(
            f"only some of the items are written like {example!r}, as pandas does in columns "
            "with gaps: save it with float_format='%.0f', or give --no-header to keep them apart"
        )


def refuse_title(sample: Cells) -> None:
    """Refuse first lines that share no item with the others, and stand apart in form too."""
    rows = list(map(_items, sample.rows))
    gaps = [at for at, (a, b) in enumerate(pairwise(sample.lines), 1) if b > a + 1]
    set_off = len(gaps) == 1 and gaps[0] <= _MOST_TITLE_LINES
    height = gaps[0] if set_off else 1
    title, body = [*chain(*rows[:height])], [*chain(*rows[height:])]
    if len(rows) - height < _LEAST_LINES_BELOW_TITLE or not set(title).isdisjoint(body):
        return
    above_numbers = all(map(_is_number, body)) and not all(map(_is_number, title))
    if set_off or above_numbers or _numbers_columns(title, body):
        seen = f"{listed(rows[0])} looks like a title or a header"
        raise LineError(sample.lines[0], f"{seen}: {_SKIP_OR_KEEP}")


def warn_of_title(sample: Cells) -> None:
    """A title with no sign but its words cannot be told from a rare basket."""
    rows = [set(_items(row)) for row in sample.rows]
    counts = Counter(chain.from_iterable(rows))
    loners = [at for at, row in enumerate(rows) if all(counts[item] == 1 for item in row)]
    if loners == [0] and len(rows) > _ENOUGH_ROWS:
        log.warning(
            "Line %d (%s) was read as a basket, though it is unlike the next ones. "
            "If it is a title, give --header; if not, --no-header.",
            sample.lines[0],
            listed(_items(sample.rows[0])),
        )


def _numbers_columns(names: Row, body: Row) -> bool:
    """Whether these are such as `Item 1, Item 2`, or `0, 1, 2`, above items of another kind."""
    stems = {name.rstrip("0123456789") for name in names}
    if (len(names) < 2 and names != ["0"]) or len(stems) > 1:
        return False
    [stem] = stems
    numbers = [name.removeprefix(stem) for name in names]
    counting = any(numbers == [str(start + at) for at in range(len(names))] for start in (0, 1))
    return counting and not any(item.rstrip("0123456789") == stem for item in body)


def _items(row: Row) -> Row:
    return list(filter(None, map(str.strip, row)))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell))
