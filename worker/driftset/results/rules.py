"""Association rules, with mlxtend's metrics."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Self, get_args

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

    @classmethod
    def from_counts(
        cls, antecedents: Items, consequent: str, counts: Sequence[int], baskets: int
    ) -> Self:
        """From the counts of both sides together, of the antecedents and of the consequent.

        Each metric is one division of integers, so equal ratios give equal numbers.
        """
        count, antecedent_count, consequent_count = counts
        by_chance = antecedent_count * consequent_count
        misses = antecedent_count - count
        misses_by_chance = antecedent_count * baskets - by_chance
        return cls(
            antecedents,
            (consequent,),
            count,
            support=count / baskets,
            confidence=count / antecedent_count,
            lift=count * baskets / by_chance,
            leverage=(count * baskets - by_chance) / baskets**2,
            conviction=misses_by_chance / (misses * baskets) if misses else None,
        )


class Rules(list[Rule]):
    """Rules by falling lift, then confidence, then count; among equals, shorter ones first."""

    limited: bool = False
    """Whether some were cut."""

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
        import numpy as np
        import pandas as pd

        support, confidence, lift, leverage, conviction = (
            np.array(list(map(attrgetter(metric), self)), float)
            for metric in ("support", "confidence", "lift", "leverage", "conviction")
        )
        antecedent, consequent = support / confidence, confidence / lift
        # Zhang's metric and certainty, rewritten in leverage, which is exactly 0 where they are.
        spread = np.maximum(support * (1 - antecedent), antecedent * (consequent - support))
        related = leverage != 0
        return pd.DataFrame(
            {
                "antecedents": pd.Series([frozenset(r.antecedents) for r in self], dtype=object),
                "consequents": pd.Series([frozenset(r.consequents) for r in self], dtype=object),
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
