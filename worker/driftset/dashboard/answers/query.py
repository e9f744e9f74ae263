"""What the page asks for. Its address holds the same fields."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from itertools import chain
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from driftset.results.itemsets import Items

MAX_LINES = 6

Json = dict[str, Any]
Kind = Literal["streams", "drifts", "itemsets", "rules", "companions", "causes"]
Line = Annotated[Items, Meta(min_length=1)]


class Query(Struct):
    stream: str | None = None
    drift: str | None = None
    """The id of the drift that is open."""
    lines: Annotated[list[Line], Meta(max_length=MAX_LINES)] | None = None
    """The itemsets to chart. By default the open drift's, then the most frequent."""
    table: Kind = "itemsets"
    search: Annotated[str, Meta(max_length=200)] = ""
    """Words, each of which must be part of some name in a row, in any case."""
    view: str | None = None
    items: Items = ()
    """Exact names, all of which a row must hold."""
    side: Literal["any", "if", "then"] = "any"
    """The side of a rule on which `items` must stand."""
    support: Annotated[float, Meta(ge=0, le=100)] = 0
    """In percent, as is `confidence`, whose default is the worker's."""
    confidence: Annotated[float, Meta(ge=0.1, le=100)] | None = None
    combinations: bool = False
    sort: str | None = None
    ascending: bool = False
    page: Annotated[int, Meta(ge=1)] = 1

    def __post_init__(self) -> None:
        # A repeated name would cost another pass over all rows, or over all points of the chart.
        self.items = _distinct(self.items)
        self.lines = self.lines and list(map(_distinct, self.lines))

    @property
    def words(self) -> tuple[str, ...]:
        return _distinct(self.search.casefold().replace(",", " ").split())

    def matching(self, rows: list[Any], names_of: Callable[[Any], Iterable[str]]) -> list[Any]:
        """The rows that pass the search."""
        names = set(chain.from_iterable(map(names_of, rows))) if self.words else set()
        for word in self.words:
            with_word = {name for name in names if word in name.casefold()}
            rows = [row for row in rows if not with_word.isdisjoint(names_of(row))]
        return rows


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def share(percent: float) -> Decimal:
    """The decimal that the user typed, so that 7% of 100 is 7 and not a hair more."""
    return Decimal(str(percent)) / 100
