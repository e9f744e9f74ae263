"""Options of the genetic algorithm."""

from pydantic import Field

from driftset.settings.base import Settings


class GeneticSettings(Settings):
    seed: int | None = Field(None, ge=0, lt=2**32)
    """The seed of every search. By default each job derives its own from its stream and range."""
