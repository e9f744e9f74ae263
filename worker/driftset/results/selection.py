"""Which rows of a result to show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar, cast

from msgspec import structs

from driftset.results.difference import Comparison
from driftset.results.itemsets import Items
from driftset.results.messages import Drift, Message, Mining, Snapshot
from driftset.results.rules import Rules

Row = TypeVar("Row")
Result = TypeVar("Result", bound=Message | Comparison)


@dataclass(frozen=True)
class Selection:
    """The first `top` rows with at least `min_size` items, among them all of `containing`.

    A rule's items are those of both its sides. Drift events are shown whole.
    """

    top: int | None = None
    min_size: int = 1
    containing: frozenset[str] = frozenset()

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

    def _cut(self, message: Message | Comparison) -> Message | Comparison:
        if isinstance(message, Drift):
            return message
        if isinstance(message, Comparison):
            differences = self._rows(message.differences, lambda row: row.items)
            return structs.replace(message, differences=differences)
        rules = Rules(self._rows(message.rules, lambda rule: rule.antecedents + rule.consequents))
        rules.limited = message.rules.limited
        match message:
            case Snapshot(itemsets=itemsets):
                counts = dict(self._rows(itemsets.counts.items(), lambda entry: entry[0]))
                return replace(message, itemsets=replace(itemsets, counts=counts), rules=rules)
            case Mining(itemsets=found):
                return replace(message, itemsets=self._rows(found, lambda r: r.items), rules=rules)
