"""Each item's companions, and how they answer a cart."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Literal

from msgspec import Meta, Struct

from driftset.errors import SettingsError


class Companion(Struct, frozen=True, gc=False):
    """An item to recommend. Scores of the same item add up over a cart."""

    item: str
    score: Annotated[float, Meta(ge=0)]


class Related(Struct, frozen=True, gc=False, tag_field="type", tag="related"):
    """One item of a stream's window, with the items that go best with it."""

    stream: str
    item: str
    count: Annotated[int, Meta(ge=1, description="How many baskets hold the item.")]
    companions: Annotated[list[Companion], Meta(description="By falling score.")]
    schema: Literal[1] = 1


class RelatedTable(Struct, frozen=True):
    """The rows of one stream, the commonest item first."""

    stream: str
    rows: list[Related]


def check_wanted(n: int) -> None:
    if not (hasattr(n, "__index__") and n >= 0):
        raise SettingsError(f"the number of recommendations must be 0 or more, not {n!r}")


def recommendations(
    cart: set[str], n: int, companions: Iterable[Iterable[Companion]], popular: Iterable[str]
) -> list[Companion]:
    """The `n` items outside the cart with the highest sums. Popular ones follow, scored 0."""
    scores: dict[str, float] = {}
    for row in companions:
        for companion in row:
            item = companion.item
            scores[item] = scores.get(item, 0.0) + companion.score
    for item in cart:
        scores.pop(item, None)
    least = sorted(scores.values())[-n] if 0 < n < len(scores) else 0  # floats alone sort fastest
    best = sorted((-score, item) for item, score in scores.items() if score >= least)
    found = [Companion(item, -score) for score, item in best[:n]]
    if len(found) < n:
        others = (item for item in popular if item not in scores and item not in cart)
        for item in islice(others, n - len(found)):
            scores[item] = 0.0  # `popular` may repeat it
            found.append(Companion(item, 0.0))
    return found
