"""Which rows of a result to show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar, cast

from msgspec import structs

from driftset.results.difference import Comparison
from driftset.results.itemsets import Items
from driftset.results.messages import Drift, Message, Mining, Snapshot
from driftset.results.related import RelatedTable
from driftset.results.rules import Rules
from driftset.settings.output import Metric

Shown = Message | Comparison | RelatedTable
Row = TypeVar("Row")
Result = TypeVar("Result", bound=Shown)


@dataclass(frozen=True)
class Selection:
    """The first `top` rows with at least `min_size` items, among them all of `containing`.

    A rule's items are those of both its sides. Drift events are shown whole. Of related items,
    the rows of those in `containing` are shown.
    """

    top: int | None = None
    min_size: int = 1
    containing: frozenset[str] = frozenset()
    leading_to: str | None = None
    cart: tuple[str, ...] | None = None
    rank_by: Metric | None = None

    def _rows(self, rows: Iterable[Row], items_of: Callable[[Row], Items]) -> list[Row]:
        def wanted(row: Row) -> bool:
            items = items_of(row)
            return len(items) >= self.min_size and all(map(items.__contains__, self.containing))

        if self.min_size > 1 or self.containing:
            rows = filter(wanted, rows)
        return list(islice(rows, self.top))

    def of(self, result: Result) -> Result:
        """The result with only the selected rows."""
        return result if self == Selection() else cast(Result, self._cut(result))

    def _cut(self, message: Shown) -> Shown:
        if isinstance(message, Drift):
            return message
        if isinstance(message, Comparison):
            differences = self._rows(message.differences, lambda row: row.items)
            return structs.replace(message, differences=differences)
        if isinstance(message, RelatedTable):
            rows = [r for r in message.rows if not self.containing or r.item in self.containing]
            return RelatedTable(message.stream, rows[: self.top])
        asked = message.rules
        if self.leading_to or self.cart or self.rank_by:
            by = self.rank_by or "lift"
            asked = asked.select(leading_to=self.leading_to, cart=self.cart, by=by)
        rules = Rules(self._rows(asked, lambda rule: rule.antecedents + rule.consequents))
        rules.limited = message.rules.limited
        match message:
            case _ if not (self.top or self.min_size > 1 or self.containing):
                return replace(message, rules=rules)
            case Snapshot(itemsets=itemsets):
                counts = dict(self._rows(itemsets.counts.items(), lambda entry: entry[0]))
                return replace(message, itemsets=replace(itemsets, counts=counts), rules=rules)
            case Mining(itemsets=found):
                return replace(message, itemsets=self._rows(found, lambda r: r.items), rules=rules)
