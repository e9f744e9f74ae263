"""A drift event as an alert, in words."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from driftset.results.messages import Change, Drift
from driftset.text import printable

SHOWN_CHANGES = 5
SHOWN_ITEMS = 6
SHOWN_CHARACTERS = 100  # of an item or a stream

_CHAT_MARKUP = re.compile(r"<(?=[!@#]|\w+:)")  # Slack's mentions and links


@dataclass(frozen=True)
class Alert:
    app: str
    event: Drift
    published: datetime
    deadline: datetime
    """When the alert is resolved even if its change has not ended."""
    status: Literal["firing", "resolved"] = "firing"
    ending: Drift | None = None
    """The event that resolved it, unless the deadline did."""

    @property
    def severity(self) -> Literal["warning", "info"]:
        """A fall in the target's rate is no incident."""
        fell = any((c.rate_after or 0) < (c.rate_before or 0) for c in self.event.changes[:1])
        return "info" if fell else "warning"

    @property
    def summary(self) -> str:
        what = _change(self.event.changes[0]) if self.event.changes else "the baskets changed"
        where = f"{self.app}, stream {_name(self.event.stream)}"
        if self.status == "firing":
            return f"Drift in {where}: {what}"
        return f"Drift {'ended' if self.ending else 'closed'} in {where}: {what}"

    @property
    def description(self) -> str:
        event = self.event
        began = _moment(event.change_time, event.change_position)
        lines = [f"It began at {began}, and was noticed at {_moment(event.time, event.position)}."]
        if self.ending:
            lines.append(
                f"It ended at {_moment(self.ending.change_time, self.ending.change_position)}."
            )
            # The ending may have been noticed in another of the itemsets that went back.
            cause = [change.items for change in event.changes[:1]]
            back = sorted(self.ending.changes, key=lambda change: change.items not in cause)
            lines += [f"Since then, {_change(change)}." for change in back[:1]]
        elif self.status == "resolved":
            lines.append(f"It had not ended by {_time(self.deadline)}, and is taken to be lasting.")
        else:
            lines += [f"Cause: {_sized(change)}." for change in event.changes[:1]]
            lines += [f"Also: {_sized(change)}." for change in event.changes[1:SHOWN_CHANGES]]
            if (more := len(event.changes) - SHOWN_CHANGES) > 0:
                lines.append(f"The event lists {more:,} more.")
            lines.append(
                f"This alert fires until the change ends, or until {_time(self.deadline)}."
            )
        return "\n".join(lines)


def as_text(name: str) -> str:
    """A name that can act neither on a terminal nor in a chat."""
    return _CHAT_MARKUP.sub(r"\\x3c", printable(name))


def _name(name: str) -> str:
    cut = "…" if len(name) > SHOWN_CHARACTERS else ""
    return f'"{as_text(name[:SHOWN_CHARACTERS])}{cut}"'


def _change(change: Change) -> str:
    items = " + ".join(map(_name, change.items[:SHOWN_ITEMS]))
    if (more := len(change.items) - SHOWN_ITEMS) > 0:
        items += f" + {more:,} more"
    if change.rate_before is None or change.rate_after is None:
        return f"{items} {_shift(change.support_before, change.support_after)} of baskets"
    baskets = f"baskets with {items}" if items else "all baskets"
    if not change.support_before:  # the rate of no baskets is given as 0
        return f"{baskets} appeared, with a target rate of {_percent(change.rate_after)}"
    return f"the target rate of {baskets} {_shift(change.rate_before, change.rate_after)}"


def _sized(change: Change) -> str:
    """A rate of 100% may be that of three baskets, so the cohort's size goes with it."""
    if change.rate_after is None or not change.items:
        return _change(change)
    return f"{_change(change)}. They are {_percent(change.support_after)} of all baskets"


def _shift(before: float, after: float) -> str:
    return f"{'rose' if after > before else 'fell'} from {_percent(before)} to {_percent(after)}"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _moment(time: datetime | None, position: int) -> str:
    return f"{_time(time)} (basket {position:,})" if time else f"basket {position:,}"


def _time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
