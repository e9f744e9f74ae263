"""Rows of any kind: sorted, a page at a time, or whole as CSV."""

import codecs
import csv
import io
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any

from driftset.dashboard.answers.query import Json, Query
from driftset.text import array_cell, text_cell

PAGE_ROWS = 20


@dataclass
class Table:
    columns: tuple[str, ...]
    """Attributes of the rows."""
    rows: list[Any]
    """In the order that they have until the page asks for another."""
    facts: Json = field(default_factory=dict)

    def page(self, query: Query) -> Json:
        rows = self._sorted(query)
        pages = max(1, -(-len(rows) // PAGE_ROWS))
        page = min(query.page, pages)
        start = (page - 1) * PAGE_ROWS
        shown = [
            {column: getattr(row, column) for column in self.columns}
            for row in rows[start : start + PAGE_ROWS]
        ]
        place = {"total": len(rows), "start": start, "page": page, "pages": pages}
        return self.facts | place | {"rows": shown}

    def csv(self, query: Query) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(self.columns)
        writer.writerows(
            map(_cell, row) for row in map(attrgetter(*self.columns), self._sorted(query))
        )
        return codecs.BOM_UTF8 + text.getvalue().encode()  # or Excel takes a legacy encoding

    def _sorted(self, query: Query) -> list[Any]:
        """Rows without a value come last, either way."""
        if query.sort not in self.columns:
            return self.rows
        value = attrgetter(query.sort)
        known = [row for row in self.rows if value(row) is not None]
        known.sort(key=value, reverse=not query.ascending)
        return known + [row for row in self.rows if value(row) is None]


def _cell(value: object) -> object:
    match value:
        case tuple():
            return array_cell(value)
        case str():
            return text_cell(value)
        case datetime():
            return value.isoformat()
    return value
