"""Options that say which itemsets and rules a snapshot holds."""

import re
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Annotated

from pydantic import BeforeValidator, Field

from driftset.settings.base import Settings, parse_duration

MAX_WINDOW_BASKETS = 50_000_000
DEFAULT_SUPPORT = Fraction(1, 100)
DEFAULT_COUNT = 5


def _parse_window(value: object) -> int | timedelta:
    text = re.sub(r"[,_](?=\d{3}(\D|$))", "", str(value).strip())
    if text.isdecimal() and 1 <= int(text) <= MAX_WINDOW_BASKETS:
        return int(text)
    try:
        return parse_duration(value)
    except ValueError:
        raise ValueError(
            f"expected 1 to {MAX_WINDOW_BASKETS:,} baskets, "
            f"or a duration such as 15m or 7d, not {value!r}"
        ) from None


def _parse_share(value: object) -> Decimal:
    """The decimal that the user typed, so that 0.07 of 100 is 7 and not a hair more."""
    text = str(value).strip()
    try:
        share = Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if Decimal("1e-18") <= share <= 1:
            return share
    except ArithmeticError:
        pass
    raise ValueError(f"expected a share above 0 and at most 1, such as 0.01 or 1%, not {value!r}")


Share = Annotated[Decimal, BeforeValidator(_parse_share)]


class MiningSettings(Settings):
    window: Annotated[int | timedelta, BeforeValidator(_parse_window)] = Field(
        10_000, title="N|DURATION"
    )
    """A number of baskets, or a duration such as 15m or 7d."""

    max_window_baskets: int = Field(1_000_000, ge=1, le=MAX_WINDOW_BASKETS, title="N")
    """The most baskets that a time window holds; past it the oldest leave early."""

    min_support: Share | None = Field(None, title="SHARE")
    """The least share of the window that an itemset needs, such as 0.01 or 1%. With neither this
    nor --min-count: 1% and at least 5 baskets."""

    min_count: int | None = Field(None, ge=1, le=MAX_WINDOW_BASKETS, title="N")
    """The least number of baskets that an itemset needs; 1 keeps every closed itemset."""

    max_itemsets: int = Field(100_000, ge=1, le=100_000_000, title="N")
    """The threshold rises until no more itemsets than this are left. Very long ones raise it
    sooner."""

    rules: bool = False
    """Add association rules to the results."""

    min_confidence: Share = Field(Decimal("0.5"), title="SHARE")
    """The least confidence of a rule. It also scales the genetic search's threshold."""

    max_rules: int = Field(1_000, ge=1, le=1_000_000, title="N")
    """The most rules in a result; those that say the most are kept."""

    @cached_property
    def bounds(self) -> tuple[Fraction, int]:
        """The least share and the least count in force."""
        if self.min_support is None and self.min_count is None:
            return DEFAULT_SUPPORT, DEFAULT_COUNT
        return Fraction(self.min_support or 0), self.min_count or 1

    @cached_property
    def max_items(self) -> int:
        """The most items in all itemsets together."""
        return max(32 * self.max_itemsets, 1_000_000)

    def threshold(self, baskets: int) -> int:
        """The least count of a frequent itemset in a window of this many baskets."""
        share, count = self.bounds
        return max(count, -(-baskets * share.numerator // share.denominator))
