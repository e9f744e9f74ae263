"""Options of the worker."""

from pydantic import Field

from driftset.settings.base import Settings


class SnapshotSettings(Settings):
    every: int | None = Field(None, ge=1, title="N")
    """Also take a snapshot at each multiple of N baskets."""
