"""Options of the commands that publish baskets."""

from pydantic import Field

from driftset.settings.base import Settings


class FeedSettings(Settings):
    rate: float | None = Field(None, ge=0.001, title="N")
    """Baskets a second. Without it `feed` goes as fast as it can, and `demo` at a pace to watch."""
