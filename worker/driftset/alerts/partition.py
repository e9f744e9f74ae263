"""Which alerts one partition of the drift topic gives. No I/O here."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from driftset.alerts.alert import Alert


@dataclass
class PartitionAlerts:
    """Two offsets are all that is stored. Reading the events again gives the firing alerts."""

    sent_below: int = 0
    """The events below this offset have been forwarded."""
    closed_below: int = 0
    """No alert of an event below this offset fires any more."""
    _firing: dict[tuple[str, str], tuple[int, Alert]] = field(default_factory=dict)

    @property
    def firing(self) -> list[Alert]:
        return [alert for _, alert in self._firing.values()]

    def add(self, offset: int, alert: Alert) -> Alert | None:
        """Take an event's alert, and give what must be sent for it, if anything."""
        event = alert.event
        news = None
        if event.resolves is None and offset >= self.closed_below:
            self._firing[event.stream, event.id] = offset, alert
            news = alert
        elif event.resolves and (ended := self._firing.pop((event.stream, event.resolves), None)):
            news = replace(ended[1], status="resolved", ending=event)
        is_new = offset >= self.sent_below
        self.sent_below = max(self.sent_below, offset + 1)
        return news if is_new else None

    def skip(self, offset: int) -> None:
        """Raise no alert for an event, nor for any before it."""
        self.sent_below = self.closed_below = offset + 1

    def close_overdue(self, now: datetime) -> Alert | None:
        """Resolve the oldest firing alert, if its deadline has passed."""
        for key, (offset, alert) in self._firing.items():
            if alert.deadline > now:
                break
            del self._firing[key]
            self.closed_below = offset + 1
            return replace(alert, status="resolved")
        return None
