"""How results are shown."""

import warnings
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from driftset.settings.base import Settings
from driftset.settings.observability import parse_address

Start = Literal["earliest", "latest", "now"]
Metric = Literal["count", "support", "confidence", "lift", "leverage", "conviction"]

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

        leading_to: str | None = Field(None, title="ITEM")
        """Print only the rules that lead to this item."""

        cart: tuple[str, ...] = Field((), title="ITEM")
        """Print only the rules that lead from these items to another. Repeat it for several."""

        rank_by: Metric | None = Field(None, title="METRIC")
        """Sort rules by count, support, confidence, lift, leverage or conviction. By default
        tables go by leverage, and JSON and CSV by lift."""

        @model_validator(mode="after")
        def _one_form(self) -> Self:
            if self.json and self.csv:
                raise ValueError("choose --json or --csv, not both")
            return self


class WatchSettings(Settings):
    only_stream: tuple[str, ...] = Field((), title="NAME")
    """Follow this stream and no other. Repeat it for several."""

    related: int | None = Field(None, ge=1, title="N")
    """With each snapshot, print each item's N best companions. The worker needs --related."""

    changes: bool = False
    """After a stream's first snapshot, print how each differs from the one before."""

    start: Start = "latest"
    """What to print of the past: all that the topics hold; the latest snapshots with all drift
    events and mining results; or only the latest snapshots."""

    once: bool = False
    """Print what has been published so far, and exit."""


class DashboardSettings(Settings):
    listen: str = Field("127.0.0.1:8080", title="HOST:PORT")
    """Where to serve the dashboard. It asks for no password."""

    @field_validator("listen", mode="before")
    @classmethod
    def _check_address(cls, value: object) -> str:
        parse_address(value)
        return str(value)
