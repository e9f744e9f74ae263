"""The messages as Kafka records hold them. The files in schemas/ are generated from these."""

from datetime import datetime
from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

from driftset.results.itemsets import Items
from driftset.results.messages import Cause, Change, MinedItemset, Stop, Trigger
from driftset.results.rules import Rule

SCHEMA: Final = 1

Natural = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Causes = Annotated[list[Cause], Meta(description="At most ten in all parts, the best first.")]


class ClosedItemset(Struct, gc=False):
    """Sorted items, the number of baskets that hold them all, and their share of the window."""

    items: Items
    count: Positive
    support: Annotated[float, Meta(gt=0, le=1)]


class ItemsetRow(Struct, gc=False, tag_field="type", tag="row"):
    """One closed itemset of a stream's window, and the number of baskets that hold it."""

    stream: str
    items: Items
    count: Positive
    schema: Literal[1] = SCHEMA


class _Record(Struct, kw_only=True, tag_field="type"):
    schema: Literal[1]
    stream: str
    epoch: Annotated[Natural, Meta(description="Rises when state is reset or settings change.")] = 1


class SnapshotRecord(_Record, kw_only=True, tag="snapshot"):
    """Exactly the closed itemsets of a stream's window, by falling count, or one part of them."""

    position: Annotated[Natural, Meta(description="How many baskets the stream has taken.")]
    revision: Annotated[
        Natural, Meta(description="Rises when the window changes and the position does not.")
    ] = 0
    baskets: Annotated[Natural, Meta(description="How many of them are in the window.")]
    time: Annotated[datetime | None, Meta(description="The newest basket's time, in ISO 8601.")]
    min_count: Annotated[Natural, Meta(description="The threshold, inclusive.")]
    limited: Annotated[bool, Meta(description="Whether --max-itemsets raised the threshold.")]
    rules_limited: Annotated[bool, Meta(description="Whether some rules were cut.")] = False
    min_confidence: Annotated[
        float | None, Meta(description="The rules' least confidence; null without --rules.")
    ] = None
    target_count: Annotated[
        Natural | None, Meta(description="How many of the window's baskets meet --target.")
    ] = None
    part: Natural
    parts: Positive
    causes: Causes = []
    itemsets: list[ClosedItemset]
    rules: list[Rule]


class DriftRecord(_Record, kw_only=True, tag="drift"):
    """A change in a stream."""

    id: Annotated[str, Meta(description="The same in every repeat of this event.")]
    detector: str
    position: Annotated[Natural, Meta(description="Where the change was noticed.")]
    change_position: Annotated[Natural, Meta(description="Where it most likely began.")]
    time: Annotated[datetime | None, Meta(description="Of the basket at `position`.")] = None
    change_time: Annotated[datetime | None, Meta(description="Of the change's first.")] = None
    resolves: Annotated[
        str | None, Meta(description="The id of the event whose change has ended.")
    ] = None
    changes: Annotated[list[Change], Meta(description="The best cause, then the other movers.")]


class MiningRecord(_Record, kw_only=True, tag="mining"):
    """The causes and the itemsets found in baskets[start:end], by evidence, or one part."""

    trigger: Trigger
    drift_id: str | None
    start: Natural
    end: Natural
    start_time: Annotated[datetime | None, Meta(description="Of the first basket.")] = None
    end_time: Annotated[datetime | None, Meta(description="Of the last basket.")] = None
    min_count: Annotated[Natural, Meta(description="The threshold, inclusive.")]
    generations: Natural
    stopped: Stop
    superseded: Annotated[bool, Meta(description="Whether only causes were sought.")] = False
    seed: int
    exhaustive: Annotated[bool, Meta(description="False if itemsets may be missing.")] = False
    rules_limited: Annotated[bool, Meta(description="Whether some rules were cut.")] = False
    part: Natural
    parts: Positive
    rate: Annotated[float | None, Meta(description="Of the target, in all the baskets.")] = None
    rate_before: Annotated[float | None, Meta(description="The same before the change.")] = None
    causes: Causes = []
    itemsets: list[MinedItemset]
    rules: list[Rule]


Record = SnapshotRecord | DriftRecord | MiningRecord
