"""Raises the scan's alarms, and remembers the changes that they told of."""

from collections.abc import Iterator

from driftset.drift.detector import Alarm
from driftset.drift.scan.cause import rarer_first
from driftset.drift.scan.episodes import BROAD, MOST_MOVES, MOST_NAMES, Episode, Move
from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.drift.search.dispersion import BURST_MEMORY
from driftset.results.itemsets import Items

MOST_EPISODES = 64
MOST_OPEN = 24
RECENT = 3
MOST_BYTES = 100_000
BYTES_PER_CHANGE = 200
"""What an event's changes may take in a message, and about what one takes beside its names."""


class Events:
    """`itemsets` are pairs and triples that the search found, which may be among the movers."""

    def __init__(self, view: View, episodes: list[Episode]) -> None:
        self._view, self.episodes = view, episodes

    @property
    def open(self) -> list[Episode]:
        return [episode for episode in self.episodes if episode.open]

    @property
    def recent(self) -> list[Episode]:
        """Those that a shift may belong to, the latest first."""
        since = self._view.end - 2 * self._view.horizon
        return [
            episode for episode in self.episodes[: -RECENT - 1 : -1] if episode.position > since
        ]

    def begin(self, shift: Shift, cause: Shift, itemsets: list[Items]) -> Alarm:
        """For a change that the search found in `shift`, and that is best told as `cause`."""
        # A new cohort has too little past to be tested against, so the wider one is watched.
        new_cohort = 2 * cause.surprise < shift.surprise
        shifts = self._with_movers(shift if new_cohort else cause, itemsets)
        # A fall in the target's rate is not watched, since its end is an incident.
        self._account_for(shifts, open=not self._view.targeted or shift.size > 0)
        if new_cohort:
            others = (each for each in shifts if each.items != cause.items)
            shifts = [cause._replace(surprise=shift.surprise), *others]
        return self._alarm(shifts, None)

    def end(self, episode: Episode, back: Shift, itemsets: list[Items]) -> Alarm:
        view, episode.open = self._view, False
        first, *others = shifts = self._with_movers(back, itemsets)
        # What merely coincides with the end must raise an alarm of its own.
        known = [first, *(each for each in others if episode.concerns(each.items))]
        if not view.habits.burst[0] and _moved_on(view, episode, shifts):
            view.restart((shift.items for shift in known), first.position)
        else:
            self._account_for(shifts if episode.broad else known, open=False)
        if not view.targeted and back.position - episode.start < 2 * view.hold:
            view.habits.burst[0] = BURST_MEMORY
        return self._alarm(shifts, episode.position)

    def pass_over(self, shift: Shift) -> None:
        """Remember a turn of a cycle, so that the next is known too."""
        self._remember(self._with_movers(shift, []), open=False)

    def _with_movers(self, cause: Shift, itemsets: list[Items]) -> list[Shift]:
        """The cause, then what moved with it, the largest first."""
        view, position = self._view, cause.position
        movers = view.movers(position)
        listed = [set(shift.items) for shift in (cause, *movers) if shift.items]
        for items in itemsets:
            if not any(map(set(items).issuperset, listed)):  # else it adds nothing
                shift = view.shift(items, position)
                if shift.surprise > view.rules.level:
                    movers.append(shift)
        movers.sort(key=lambda shift: (-abs(shift.size), shift.items))
        shifts = [cause, *(shift for shift in movers if shift.items != cause.items)]
        return shifts if view.targeted else rarer_first(shifts)

    def _account_for(self, shifts: list[Shift], *, open: bool) -> None:
        """Start new baselines for what moved: for everything, if the rate of all baskets did."""
        self._remember(shifts, open=open)
        self._view.restart((shift.items for shift in shifts), shifts[0].position)
        if not shifts[0].items:
            self._view.rebuild(shifts[0].position)

    def _remember(self, shifts: list[Shift], *, open: bool) -> None:
        view, start = self._view, shifts[0].position
        broad = not view.targeted and sum(len(shift.items) == 1 for shift in shifts) >= BROAD
        moves = list(map(Move.of, shifts[:MOST_MOVES]))
        isolated = start - (self.episodes[-1].position if self.episodes else 0) >= view.horizon // 4
        times = [] if (time := view.history.time(start)) is None else [time, time]
        self.episodes.append(Episode(start, view.end, start, times, moves, broad, open, isolated))
        self.episodes[-1].include(
            shift.items for shift in (shifts if open else shifts[:MOST_MOVES])
        )
        for episode in self.open[:-MOST_OPEN]:
            episode.open = False
        if len(self.episodes) > MOST_EPISODES:
            self.episodes.remove(next(episode for episode in self.episodes if not episode.open))

    def _alarm(self, shifts: list[Shift], resolves: int | None) -> Alarm:
        view, (_, start, position, *_) = self._view, shifts[0]
        changes = [shift.change(view.targeted) for shift in _fitting(shifts)]
        return Alarm(view.end, position, changes, range(start, position), resolves)


def _moved_on(view: View, episode: Episode, shifts: list[Shift]) -> bool:
    """Whether something new moved about as far as what went back."""
    largest = max(abs(move.size) for move in episode.moves)
    strangers = (shift for shift in shifts if not episode.concerns(shift.items))
    complete = not view.targeted and len(episode.names) < MOST_NAMES
    return complete and any(2 * abs(shift.size) > largest for shift in strangers)


def _fitting(shifts: list[Shift]) -> Iterator[Shift]:
    room = MOST_BYTES
    for shift in shifts:
        yield shift
        room -= BYTES_PER_CHANGE + sum(map(len, shift.items))
        if room < 0:
            return
