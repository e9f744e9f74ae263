"""The check that a file's first lines are baskets, and not a table, a title or padding."""

import logging
import re
from collections import Counter
from itertools import chain, groupby, pairwise

from driftset.baskets.columns import listed
from driftset.baskets.files.delimited import Cells, Row
from driftset.baskets.files.one_hot import FLAGS
from driftset.baskets.files.text import LineError
from driftset.errors import InputError
from driftset.settings.input import InputSettings

log = logging.getLogger(__name__)

_is_number = re.compile(r"[\s.,:/TZ+-]*\d[\d\s.,:/TZ+-]*").fullmatch  # or a date
_INDEX_HEADER = re.compile(r"(Unnamed: 0)?,.|\D[^,]*,(.*,)?0,1(,2|$)")
_NUMBERED_HEADER = re.compile(r"(\D*)[01](,\1\d+)+|0")
_TITLE_WORD = re.compile(r"item|product|basket|transaction|report|export|sales|sku", re.IGNORECASE)
_PADDING = {"0", "0.0", "nan", "na", "n/a", "#n/a", "null", "none", "?", "-", "-1"}
_ENOUGH_ROWS = 10

_TABLE = (
    "this looks like a table with the columns {}: give --basket and --items (and --time) if it has "
    "an item a row, --fields if an event a row, --items and --split if a basket in one cell, or "
    "--header and --ignore for the columns without items if a basket a row"
)
_NOT_ITEMS = (
    "column {0} looks like ids, counts or dates: give --ignore {0} (and --header if there is one), "
    "or --no-header, --basket and --items with the columns' numbers if there is an item a row"
)
_OR_ELSE = "; --no-header alone takes every line as a basket"


def refuse_lookalike(
    sample: Cells, header: Row | None, source: InputSettings, *, in_columns: bool
) -> None:
    """`header` is the line above the sample that --header has skipped."""
    rows = [[cell.strip() for cell in row] for row in sample.rows]
    if len(rows) < 2:
        return
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    regular = [row for row in rows if len(row) == width]  # without titles and totals
    if width < 2 or source.split or len(regular) < 0.9 * len(rows) - 1:
        regular = []
    if _is_one_hot(regular[header is None :]):
        raise InputError("this looks like a column for each item: give --format one-hot")
    if header is None and (names := _column_names(regular, in_columns)):
        raise InputError(_TABLE.format(listed(names)) + _OR_ELSE)
    tops, distinct = [header or [], rows[0]], len({row[0] for row in rows if row}) == len(rows)
    if in_columns and distinct and any(_INDEX_HEADER.match(",".join(row)) for row in tops):
        raise InputError(_NOT_ITEMS.format(1) + _OR_ELSE)
    if _has_title(rows, sample, regular, first_is_doubted=header is None):
        remedy = f"delete it, or give --header to skip the file's first line{_OR_ELSE}"
        raise LineError(sample.lines[0], f"{listed(rows[0])} looks like a title: {remedy}")
    if column := _column_without_items(regular or rows, in_columns):
        raise InputError(_NOT_ITEMS.format(column) + _OR_ELSE)
    for cell in {cell for row in regular for cell in row if cell.lower() in _PADDING}:
        if not source.excludes(cell) and any(row.count(cell) > 1 for row in regular):
            raise InputError(f"{cell!r} looks like padding: give --exclude {cell}{_OR_ELSE}")
    items = set(chain(*regular))
    if "" in items and (both := [n for n in items if n.isdecimal() and f"{n}.0" in items]):
        reason = f"{both[0]} and {both[0]}.0 would be two items, as pandas writes columns with gaps"
        raise InputError(f"{reason}: save it with float_format='%.0f'{_OR_ELSE}")


def warn_of_title(sample: Cells, *, skipped_header: bool) -> None:
    """A title with no sign but its rare words cannot be told from a rare basket."""
    rows = [set(map(str.strip, row)) - {""} for row in sample.rows]
    counts = Counter(chain(*rows))
    loners = [at for at, row in enumerate(rows) if all(counts[item] == 1 for item in row)]
    if loners[:1] == [0] and len(rows) > max(_ENOUGH_ROWS, 20 * (len(loners) - 1)):
        advice = "If it is a title, give --header; if not, --no-header."
        if skipped_header:
            advice = "If it is a title or a header too, delete it: --header skips one line."
        log.warning("Line %d shares no item with the next ones. %s", sample.lines[0], advice)


def _is_one_hot(rows: list[Row]) -> bool:
    """The first column may be an index."""
    flags = {cell.lower() for row in rows for cell in row[1:]} - {""}
    repeated = any(len({*row, ""}) <= sum(map(bool, row)) for row in rows)
    return len(rows) > 1 and len(flags) <= 2 and flags <= FLAGS.keys() and repeated


def _column_names(rows: list[Row], in_columns: bool) -> Row:
    """A row of words that do not recur, above numbers or above values that do."""
    fullest = max((sum(map(bool, row)) for row in rows), default=0)
    top = next((at for at, row in enumerate(rows) if 2 * sum(map(bool, row)) > fullest), len(rows))
    names, body = [*filter(None, chain(*rows[top : top + 1]))], rows[top + 1 :]
    if len(body) < 2 or any(map(_is_number, names)) or not set(names).isdisjoint(chain(*body)):
        return []
    numeric = any(all(map(_is_number, column)) for column in zip(*body, strict=True))
    return names if numeric or (in_columns and _is_repetitive(body)) else []


def _has_title(rows: list[Row], sample: Cells, regular: list[Row], first_is_doubted: bool) -> bool:
    """Whether the first lines share no item with the others, and stand apart in one more way."""
    numbered = _NUMBERED_HEADER.fullmatch(",".join(rows[0]))
    if numbered and rows[0][:3] == ["0", "1", "2"] and regular == rows and rows.count(rows[0]) == 1:
        return rows[0] == list(map(str, range(len(rows[0]))))  # as pandas names columns
    gaps = [at for at, (a, b) in enumerate(pairwise(sample.lines), 1) if b > a + 1]
    set_off = len(gaps) == 1 and gaps[0] <= 5
    height = gaps[0] if set_off else 1
    title, body = {*chain(*rows[:height])} - {""}, Counter(filter(None, chain(*rows[height:])))
    if len(rows) - height < 4 or not title.isdisjoint(body):
        return False
    above_numbers = all(map(_is_number, body)) and not all(map(_is_number, title))
    like_no_item = numbered and not any(i.rstrip("0123456789") == (numbered[1] or "") for i in body)
    worded = any(map(_TITLE_WORD.search, title)) and not any(map(_TITLE_WORD.search, body))
    alone = first_is_doubted and worded and len(rows) > _ENOUGH_ROWS
    return bool(set_off or above_numbers or like_no_item or alone)


def _column_without_items(rows: list[Row], in_columns: bool) -> int | None:
    """The number of a column of numbers among words, or of a first column of ids."""
    columns = list(zip(*rows, strict=False))
    numeric = [at for at, column in enumerate(columns) if all(map(_is_number, column))]
    others = [cell for row in rows for at, cell in enumerate(row) if cell and at not in numeric]
    among_words = len(rows) > 3 and 10 * sum(map(bool, map(_is_number, others))) < len(others)
    varied = [at for at in numeric if len(set(columns[at])) > 2]
    if varied and among_words and (in_columns or len(rows) >= _ENOUGH_ROWS):
        return varied[0] + 1
    rests = [row[1:] for row in rows]
    if not (columns and _is_repetitive(rests)):
        return None
    runs = [first for first, _ in groupby(columns[0])]
    never_return = len(set(runs)) == len(runs) > max(3, len(rows) // 25)
    numbered = _count_up(runs) and (in_columns or len(runs) == len(rows))
    return 1 if never_return and (numbered or set(runs).isdisjoint(chain(*rests))) else None


def _count_up(cells: Row) -> bool:
    first = int(cells[0]) if cells[0].isdecimal() and len(cells[0]) < 19 else 0
    return cells == list(map(str, range(first, first + len(cells))))


def _is_repetitive(rows: list[Row]) -> bool:
    counts = Counter(filter(None, chain(*rows)))
    return len(rows) >= _ENOUGH_ROWS and 0 < 4 * len(counts) <= 3 * counts.total()
