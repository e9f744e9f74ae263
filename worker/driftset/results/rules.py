"""Association rules, with mlxtend's metrics."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Self, get_args

import numpy as np

from driftset.arrays import Int64s
from driftset.batch import item_name
from driftset.collector import collector_paused
from driftset.errors import SettingsError
from driftset.results.itemsets import Items, item_set
from driftset.settings.output import Metric

if TYPE_CHECKING:
    import pandas as pd


@dataclass(slots=True, unsafe_hash=True)  # a frozen one takes three times as long to make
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
    """Rules by falling lift, then confidence, then count; among equals, shorter ones first."""

    limited: bool = False
    """Whether some were cut."""

    @classmethod
    def from_counts(
        cls,
        antecedents: Sequence[Items],
        consequents: Sequence[Items],
        counts: Int64s,
        baskets: int,
    ) -> Self:
        """`counts` has a row each for both sides together, the antecedents and the consequents.

        Each metric is one division of integers, so equal ratios give equal numbers.
        """
        both, left, right = counts
        by_chance, misses = left * right, left - both
        lift, confidence = both * baskets / by_chance, both / left
        leverage = (both * baskets - by_chance) / baskets**2
        conviction = (left * (baskets - right) / np.maximum(misses * baskets, 1)).astype(object)
        conviction[misses == 0] = None
        sizes = np.fromiter(map(len, antecedents), np.int64, len(antecedents))
        order = np.lexsort((sizes, -both, -confidence, -lift))
        sides = (map(side.__getitem__, order.tolist()) for side in (antecedents, consequents))
        metrics = both, both / baskets, confidence, lift, leverage, conviction
        return cls(map(Rule, *sides, *(metric[order].tolist() for metric in metrics)))

    def select(
        self,
        *,
        leading_to: object = None,
        cart: Iterable[object] | None = None,
        by: Metric = "lift",
    ) -> "Rules":
        """The rules that lead to an item, or from items of a cart to another, the best first."""
        if by not in get_args(Metric):
            raise SettingsError(f"by must be one of {', '.join(get_args(Metric))}, not {by!r}")
        rules: Iterable[Rule] = self
        if leading_to is not None:
            consequents = (item_name(leading_to),)
            rules = (rule for rule in rules if rule.consequents == consequents)
        if cart is not None:
            held = item_set(cart)
            rules = (r for r in rules if held >= {*r.antecedents} and r.consequents[0] not in held)

        def rank(rule: Rule) -> tuple[float, int]:
            value = getattr(rule, by)
            return math.inf if value is None else value, rule.count

        selected = Rules(sorted(rules, key=rank, reverse=True))
        selected.limited = self.limited
        return selected

    @collector_paused()
    def to_frame(self) -> "pd.DataFrame":
        """A row a rule, in the columns of mlxtend's `association_rules`. Needs pandas."""
        import pandas as pd

        support, confidence, lift, leverage, conviction = (
            np.array(list(map(attrgetter(metric), self)), float)
            for metric in ("support", "confidence", "lift", "leverage", "conviction")
        )
        antecedent, consequent = support / confidence, confidence / lift
        # Zhang's metric and certainty, rewritten in leverage, which is exactly 0 where they are.
        spread = np.maximum(support * (1 - antecedent), antecedent * (consequent - support))
        related = leverage != 0
        sets: Callable[[Items], frozenset[str]] = cache(frozenset)  # many rules share a side
        return pd.DataFrame(
            {
                "antecedents": pd.Series([sets(r.antecedents) for r in self], dtype=object),
                "consequents": pd.Series([sets(r.consequents) for r in self], dtype=object),
                "antecedent support": antecedent,
                "consequent support": consequent,
                "support": support,
                "confidence": confidence,
                "lift": lift,
                "representativity": np.ones(len(self)),
                "leverage": leverage,
                "conviction": np.nan_to_num(conviction, nan=np.inf),
                "zhangs_metric": leverage / np.where(related, spread, 1),
                "jaccard": support / (antecedent + consequent - support),
                "certainty": leverage / np.where(related, antecedent * (1 - consequent), 1),
                "kulczynski": (confidence + support / consequent) / 2,
            }
        )
