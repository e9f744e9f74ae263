"""Options of the genetic algorithm."""

from pydantic import Field

from driftset.settings.base import Settings


class GeneticSettings(Settings):
    evaluations: int = Field(10_000_000, ge=1, le=10**12, title="N")
    """The budget of a genetic search, in fitness evaluations. Unless it is given, the worker
    and mine spend 10,000 and 20 for each basket, and a result ends at about 1 MB."""

    generations: int | None = Field(None, ge=1, le=10**12, title="N")
    """Also end a search after this many generations."""

    population: int = Field(100, ge=1, le=10_000, title="N")
    """The most individuals in a generation. With n candidate items there are at most 2^(n-1)."""

    crossover: float = Field(0.5, ge=0, le=1, title="CHANCE")
    """The chance that a child has two parents."""

    mutation: float = Field(0.5, ge=0, le=1, title="CHANCE")
    """The chance that a child loses a gene. A duplicate is mutated regardless, to make it new."""

    seed: int | None = Field(None, ge=0, lt=2**32, title="N")
    """The seed of every search. By default each job derives its own from its stream and range."""


class EvolveSettings(Settings):
    before: str | None = Field(None, min_length=1, title="FILE")
    """Earlier baskets, in the same form. The result leads with the causes of the change since."""
