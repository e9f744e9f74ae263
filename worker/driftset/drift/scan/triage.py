"""Decides what a change that the search has found amounts to: an event, its end, or no news."""

from collections.abc import Iterator
from typing import NamedTuple

from driftset.drift.detector import Alarm
from driftset.drift.scan.bursts import client_bursts, is_repetition, passing_clients
from driftset.drift.scan.cause import minimal, narrowed, rarer_first
from driftset.drift.scan.cycles import is_cycle
from driftset.drift.scan.episodes import BROAD, MOST_MOVES, Episode, Move
from driftset.drift.scan.mix import is_mix
from driftset.drift.scan.relations import (
    began_with,
    belongs_to,
    is_undone,
    may_yet_reverse,
    reverses,
)
from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.drift.search.dispersion import BURST_MEMORY
from driftset.results.itemsets import Items

MOST_EPISODES = 64
MOST_OPEN = 24
RECENT = 3
"""How many of the latest episodes a shift may belong to."""
MOST_BYTES = 100_000
BYTES_PER_CHANGE = 200
"""What an event's changes may take in a message, and about what one takes beside its names."""


class Finding(NamedTuple):
    """An itemset whose baseline runs from `start`, and which changed about `age` blocks ago."""

    items: Items
    start: int
    age: int


class Triage:
    """Gives at most one alarm at a position. What else is due is found again at the next look."""

    def __init__(self, view: View, episodes: list[Episode]) -> None:
        self._view, self.episodes = view, episodes

    @property
    def open(self) -> list[Episode]:
        return [episode for episode in self.episodes if episode.open]

    def ended(self, episode: Episode, age: int, *, more_found: bool) -> Alarm | None:
        """The episode's cause has been back at its old level for about `age` blocks.

        If the stream has moved on to a third state instead, the event for that says enough.
        """
        view = self._view
        back = view.shift_near(episode.cause.items, age, episode.start)
        later = (each for each in self.episodes[-RECENT:] if each.position > episode.position)
        replaced = any(each.broad and began_with(view, each, back) for each in later)
        may_be_replaced = replaced or (episode.broad and more_found and not view.habits.burst[0])
        if not may_be_replaced or is_undone(view, episode, back.position):
            episode.open = False
            return self._alarm(back, [], episode)
        if replaced:
            episode.open = False
            view.restart([back.items], back.position)
        return None

    def found(self, findings: list[Finding]) -> Alarm | None:
        """The most evident comes first."""
        view = self._view
        itemsets = [finding.items for finding in findings if len(finding.items) != 1]
        for items, start, age in findings:
            if view.since(items) > start:  # it was part of one that has just been dealt with
                continue
            shift = cohort = minimal(view, view.shift_near(items, age, start))
            if view.targeted:
                clients = passing_clients(view, shift)
                if bursts := client_bursts(view, shift, clients):
                    view.mute(bursts)
                    break
                if bursts is not None:
                    continue
                cohort, settled = narrowed(view, shift, clients)
            elif not view.habits.burst[0] and is_repetition(view, shift):
                view.habits.burst[0] = BURST_MEMORY
                break
            for episode in reversed(self.open):
                if reverses(view, episode, shift):
                    episode.open = False
                    return self._alarm(shift, itemsets, episode)
            if any(may_yet_reverse(view, episode, shift) for episode in self.open):
                continue
            if any(map(self._explained, {shift: None, cohort: None})):
                view.restart([items, shift.items], shift.position)
            elif view.targeted:
                return self._incident(shift, cohort, itemsets) if settled else None
            else:
                return self._alarm(shift, itemsets, None)
        return None

    def _incident(self, shift: Shift, cohort: Shift, itemsets: list[Items]) -> Alarm:
        """A change in rate, which the search found in `shift`."""
        if 2 * cohort.surprise >= shift.surprise:
            return self._alarm(cohort, itemsets, None)
        # A new cohort has too little past to be tested against, so the wider one is watched.
        alarm = self._alarm(shift, itemsets, None)
        first = cohort._replace(surprise=shift.surprise).change(targeted=True)
        return alarm._replace(
            changes=[first, *(c for c in alarm.changes if c.items != first.items)]
        )

    def _explained(self, shift: Shift) -> bool:
        """Whether the shift belongs to an earlier change, to the traffic's mix or to a cycle."""
        view = self._view
        if not shift.size:
            return False
        for episode in reversed(self.episodes[-RECENT:]):
            if view.end - episode.position < 2 * view.horizon and belongs_to(view, episode, shift):
                episode.note(shift, view.history.time(shift.position))
                if episode.broad and episode.start > view.start:
                    codes = view.moved(episode.start).tolist()
                    view.restart(zip(view.names(codes)), episode.start)
                return True
        if view.targeted and is_mix(view, shift):
            return True
        if is_cycle(view, self.episodes, shift):
            self._remember(self._with_movers(shift, []), open=False)
            return True
        return False

    def _with_movers(self, cause: Shift, itemsets: list[Items]) -> list[Shift]:
        """The cause, then the items and those of the itemsets that moved with it, largest first."""
        view, position = self._view, cause.position
        movers = view.movers(position)
        listed = [set(shift.items) for shift in (cause, *movers) if shift.items]
        for items in itemsets:  # one that holds a listed one adds nothing
            if not any(map(set(items).issuperset, listed)):
                shift = view.shift(items, position)
                movers += [shift] * (shift.surprise > view.rules.level)
        movers.sort(key=lambda shift: (-abs(shift.size), shift.items))
        return [cause, *(shift for shift in movers if shift.items != cause.items)]

    def _remember(self, shifts: list[Shift], *, open: bool) -> None:
        view, start = self._view, shifts[0].position
        broad = not view.targeted and sum(len(shift.items) == 1 for shift in shifts) >= BROAD
        moves = list(map(Move.of, shifts[:MOST_MOVES]))
        still = start - (self.episodes[-1].position if self.episodes else 0)
        isolated = still >= view.horizon // 4
        times = [] if (time := view.history.time(start)) is None else [time, time]
        self.episodes.append(Episode(start, view.end, start, times, moves, broad, open, isolated))
        for episode in self.open[:-MOST_OPEN]:
            episode.open = False
        if len(self.episodes) > MOST_EPISODES:
            self.episodes.remove(next(episode for episode in self.episodes if not episode.open))

    def _alarm(self, cause: Shift, itemsets: list[Items], ended: Episode | None) -> Alarm:
        view, position = self._view, cause.position
        shifts = self._with_movers(cause, itemsets)
        accounted = shifts = shifts if view.targeted else rarer_first(shifts)
        cause = shifts[0]
        if ended and not ended.broad:
            # What merely coincides with the end must raise an alarm of its own.
            accounted = [cause, *(shift for shift in shifts[1:] if ended.concerns(shift.items))]
        if ended and not view.targeted and position - ended.start < 2 * view.hold:
            view.habits.burst[0] = BURST_MEMORY
        # A fall in the target's rate is left unwatched, since its end is an incident.
        self._remember(accounted, open=not ended and not (view.targeted and cause.size < 0))
        view.restart((shift.items for shift in accounted), position)
        if not cause.items:
            view.rebuild(position)
        changes = [shift.change(view.targeted) for shift in _fitting(shifts)]
        resolves = ended.position if ended else None
        return Alarm(view.end, position, changes, range(cause.start, position), resolves)


def _fitting(shifts: list[Shift]) -> Iterator[Shift]:
    room = MOST_BYTES
    for shift in shifts:
        yield shift
        room -= BYTES_PER_CHANGE + sum(map(len, shift.items))
        if room < 0:
            return
