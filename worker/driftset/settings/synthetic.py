"""Options of the generated streams."""

import warnings
from typing import Self

from pydantic import Field, model_validator

from driftset.settings.base import Settings


class SyntheticSettings(Settings):
    baskets: int | None = Field(None, ge=1, le=10**18, title="N")
    """End after this many baskets (Quest's D). Without it `generate` writes 100,000 and `demo`
    goes on."""

    basket_size: float = Field(5, ge=1, le=1_000, title="N")
    """The mean number of items in a generated basket (Quest's T)."""

    pattern_size: float = Field(3, ge=1, le=100, title="N")
    """The mean number of items in a pattern, a group that is bought together (Quest's I)."""

    patterns: int = Field(60, ge=1, le=100_000, title="N")
    """The number of patterns in a concept (Quest's L)."""

    catalog_size: int = Field(200, ge=1, le=1_000_000, title="N")
    """The number of items that patterns are made from (Quest's N)."""

    switch_every: int = Field(15_000, ge=0, le=10**18, title="N")
    """The number of baskets from one concept to the next; 0 never switches."""

    switch_share: float = Field(0.2, gt=0, le=1, title="SHARE")
    """The share of the patterns that a switch replaces; 1 makes an unrelated concept."""

    @model_validator(mode="after")
    def _patterns_can_fill_a_basket(self) -> Self:
        if self.basket_size > min(self.catalog_size, self.patterns * self.pattern_size):
            raise ValueError(
                "--basket-size can be at most --catalog-size, and --patterns x --pattern-size"
            )
        return self


# pydantic warns that the option `json` hides a deprecated method of that name.
with warnings.catch_warnings(action="ignore", category=UserWarning):

    class GenerateSettings(Settings):
        seed: int = Field(0, ge=0, title="N")
        """The same seed gives the same stream."""

        json: bool = False  # type: ignore[assignment]
        """Write JSON Lines, {"items": [...]}, in place of items with spaces between."""
