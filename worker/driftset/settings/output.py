"""How results are shown."""

import warnings
from typing import Self

from pydantic import Field, model_validator

from driftset.settings.base import Settings

# pydantic warns that the option `json` hides a deprecated method of that name.
with warnings.catch_warnings(action="ignore", category=UserWarning):

    class OutputSettings(Settings):
        """The form of printed results, and which of their rows are printed."""

        json: bool = False  # type: ignore[assignment]
        """Print the messages as JSON Lines, each in one part."""

        csv: bool = False
        """Print one CSV table, which a spreadsheet opens as text."""

        top: int | None = Field(None, ge=1, le=10**9, title="N")
        """Print the first N itemsets and rules of each result. Tables show 20 unless told."""

        min_size: int = Field(1, ge=1, title="N")
        """Print only itemsets and rules of at least N items."""

        containing: tuple[str, ...] = Field((), title="ITEM")
        """Print only itemsets and rules with this item. Repeat it to ask for several at once."""

        @model_validator(mode="after")
        def _one_form(self) -> Self:
            if self.json and self.csv:
                raise ValueError("choose --json or --csv, not both")
            return self
