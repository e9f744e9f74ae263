"""Whether the page's figures are current, and if not, why. No I/O here."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

RECENT = 10  # seconds
STALL = 15  # seconds for which a group may have work and commit nothing
SILENCE = 20  # seconds without an answer from the broker
FLOOD = 0.1  # dead letters for each record
_KEPT_READINGS = 10


class Progress(NamedTuple):
    """A consumer group's offsets, summed over its partitions."""

    members: int
    committed: int
    lag: int


@dataclass(frozen=True)
class Reading:
    """What the broker said at one moment. The embedded one describes no groups."""

    time: float
    intake: Progress | None = None
    miner: Progress | None = None
    dead_letters: int = 0
    last_reason: str = ""


@dataclass(frozen=True)
class Status:
    level: Literal["live", "quiet", "warning", "failure"]
    title: str
    detail: str = ""


@dataclass
class Health:
    problem: str | None = None
    """Why the output topics are not being read."""
    unanswered: Status | None = None
    """Why the broker says nothing of the workers."""
    replaying: bool = False
    last_snapshot: float = -math.inf
    _latest: Reading | None = None
    _moves: list[Reading] = field(default_factory=list)
    """The last readings in which the input moved, so that a flood shows until good records come."""
    _waiting_since: dict[str, float] = field(default_factory=dict)

    def add(self, reading: Reading) -> None:
        before = self._latest or reading
        waiting = {}
        for group in "intake", "miner":
            now, then = getattr(reading, group), getattr(before, group)
            if now and then and now.lag and now.committed == then.committed:
                waiting[group] = self._waiting_since.get(group, reading.time)
        if not self._moves or _counts(reading) != _counts(before):
            self._moves = [*self._moves, reading][-_KEPT_READINGS:]
        self._latest, self._waiting_since, self.unanswered = reading, waiting, None

    def status(self, now: float, *, empty: bool = False) -> Status:
        """`empty` says that no stream has a snapshot."""
        if self.problem:
            return Status("failure", "Not reading", self.problem)
        if self.unanswered:
            return self.unanswered
        if self._latest and (trouble := self._trouble(self._latest, now, empty)):
            return trouble
        if self.replaying:
            return Status("quiet", "Loading", "Reading what the topics hold.")
        moved = self._moves[-1].time if len(self._moves) > 1 else -math.inf
        if now - max(moved, self.last_snapshot) < RECENT:
            return Status("live", "Live")
        if self._latest and self._latest.miner:
            return Status("quiet", "Input quiet", "The workers are up, and no record has come.")
        return Status("quiet", "Quiet", "No snapshot has come lately.")

    def _trouble(self, latest: Reading, now: float, empty: bool) -> Status | None:
        if now - latest.time > SILENCE:
            return Status("failure", "No broker", f"No answer for {now - latest.time:,.0f} s.")
        lag = latest.intake.lag if latest.intake else 0
        waiting = f" Unread records: {lag:,}." if lag else ""
        if latest.miner and not latest.miner.members:
            return Status("failure", "No worker", f"These are the last figures published.{waiting}")
        for group, since in self._waiting_since.items():
            if (seconds := latest.time - since) >= STALL:
                detail = f"The {group} has had work and made no progress for {seconds:,.0f} s."
                return Status("failure", "Stalled", detail + waiting)
        if flood := self._dead_letters(latest, empty and not self.replaying):
            return flood
        read = _counts(latest)[0] - _counts(self._moves[0])[0]
        if len(self._moves) == _KEPT_READINGS and lag > read > 0:
            return Status("warning", "Behind", f"The workers are behind their input.{waiting}")
        return None

    def _dead_letters(self, latest: Reading, empty: bool) -> Status | None:
        (read_before, letters_before), (read, letters) = _counts(self._moves[0]), _counts(latest)
        read -= read_before
        reason = latest.last_reason and f" The last: {latest.last_reason}"
        if empty and letters:
            return Status("failure", "Dead letters", f"{letters:,} so far, and no basket.{reason}")
        if latest.intake and (letters := letters - letters_before) > FLOOD * read > 0:
            detail = f"{letters:,} for the last {read:,} records.{reason}"
            return Status("failure" if 2 * letters > read else "warning", "Dead letters", detail)
        return None


def _counts(reading: Reading) -> tuple[int, int]:
    return reading.intake.committed if reading.intake else 0, reading.dead_letters
