"""Options of drift detection."""

from decimal import Decimal
from typing import Literal

from pydantic import Field

from driftset.settings.base import Settings
from driftset.settings.mining import MAX_WINDOW_BASKETS, Share

MIN_SHIFT = Decimal("0.005")


class DriftSettings(Settings):
    detector: Literal["scan", "items", "off"] = "scan"
    """How drift is found: a statistical scan, the paper's frequent-items rule, or not at all."""

    false_alarms: float = Field(1, ge=1e-12, le=1_000, title="N")
    """The scan's budget: false alarms per million baskets of a stream that does not change."""

    min_shift: Share = Field(MIN_SHIFT, title="SHARE")
    """The least change in support that the scan reports: 0.005 or 0.5% is from 2% to 2.5%.
    With --target it is a change in the rate, and the default sets no bound."""

    horizon: int | None = Field(None, ge=128, le=1_000_000, title="N")
    """How many baskets the scan looks back. By default two windows, within 1,024 to 16,384."""

    max_job_baskets: int = Field(100_000, ge=1, le=MAX_WINDOW_BASKETS, title="N")
    """The genetic search that follows a drift mines at most this many of the latest baskets."""
