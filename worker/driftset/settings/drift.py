"""Options of drift detection."""

from typing import Literal

from driftset.settings.base import Settings


class DriftSettings(Settings):
    detector: Literal["scan", "items", "off"] = "scan"
    """How drift is found: a statistical scan, the paper's frequent-items rule, or not at all."""
