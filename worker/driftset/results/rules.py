"""Association rules, with mlxtend's metrics."""

from dataclasses import dataclass

from driftset.results.itemsets import Items


@dataclass(frozen=True, slots=True)
class Rule:
    antecedents: Items
    consequents: Items
    count: int
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float | None
    """None where it is infinite, at a confidence of 1."""


class Rules(list[Rule]):
    """Rules by falling lift."""

    limited: bool = False
    """Whether some were cut."""
