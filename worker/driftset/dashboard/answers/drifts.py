"""Drift events as rows, and one in full."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Self

from driftset.dashboard.answers.query import Json
from driftset.dashboard.answers.table import Table
from driftset.dashboard.history import BASELINE, Episode, StreamHistory
from driftset.results.itemsets import Items
from driftset.results.messages import Change

_NO_CHANGE = Change((), 0, 0, None)


@dataclass(slots=True)
class DriftRow:
    """An episode with its best cause, whose `measure` went from `before` to `after`."""

    stream: str
    id: str
    state: str
    items: Items
    measure: str
    before: float | None
    after: float | None
    began: int
    began_time: datetime | None
    noticed: int
    noticed_time: datetime | None
    ended: int | None
    ended_time: datetime | None

    @classmethod
    def of(cls, episode: Episode) -> Self:
        event, ending = episode.event, episode.ending
        cause = event.changes[0] if event.changes else _NO_CHANGE
        shift = "rate", cause.rate_before, cause.rate_after
        if cause.rate_after is None:
            shift = "support", cause.support_before, cause.support_after
        what = event.stream, event.id, episode.state, cause.items, *shift
        when = event.change_position, event.change_time, event.position, event.time
        end = (ending.change_position, ending.change_time) if ending else (None, None)
        return cls(*what, *when, *end)


def by_urgency(episodes: Iterable[Episode]) -> list[Episode]:
    """Open incidents first, then by when they began, the latest first."""

    def urgency(episode: Episode) -> tuple[bool, float, int]:
        time = episode.event.change_time
        return (
            episode.state == "open",
            time.timestamp() if time else 0,
            episode.event.change_position,
        )

    return sorted(episodes, key=urgency, reverse=True)


def drifts(history: StreamHistory) -> Table:
    rows = list(map(DriftRow.of, by_urgency(history.episodes.values())))
    return Table(tuple(field.name for field in fields(DriftRow)), rows)


def opened(history: StreamHistory, drift_id: str | None) -> Json | None:
    """The drift with this id, or by default the first of the list."""
    if drift_id is None:
        if not history.episodes:
            return None
        drift_id = by_urgency(history.episodes.values())[0].event.id
    searches = list(history.searches.get(drift_id, {}).values())
    if episode := history.episodes.get(drift_id):
        row, changes = DriftRow.of(episode), episode.event.changes
        return {"id": drift_id, "row": row, "changes": changes, "searches": searches}
    return {"id": drift_id, "searches": searches} if searches and drift_id == BASELINE else None
