"""Decides what the search's news amounts to: a change, the end of one, or nothing to tell.

There is at most one alarm at a position. What else is due, and what is too early to judge, is found
again at a later look.
"""

from typing import NamedTuple

from driftset.drift.detector import Alarm
from driftset.drift.scan import endings, relations
from driftset.drift.scan.bursts import client_bursts, is_repetition, passing_clients
from driftset.drift.scan.cause import minimal, narrowed
from driftset.drift.scan.cycles import is_cycle
from driftset.drift.scan.episodes import Episode
from driftset.drift.scan.events import Events
from driftset.drift.scan.mix import is_mix
from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.drift.search.dispersion import BURST_MEMORY
from driftset.results.itemsets import Items


class Finding(NamedTuple):
    """An itemset whose baseline runs from `start`, and which changed about `age` blocks ago."""

    items: Items
    start: int
    age: int


def on_return(view: View, events: Events, episode: Episode, age: int, more: bool) -> Alarm | None:
    """The episode's cause has been back at its old level for about `age` blocks.

    If the stream has moved on to a third state instead, the event for that says enough. It may be
    yet to come, if there are `more` findings.
    """
    back = view.shift_near(episode.cause.items, age, episode.start)
    if back.size * episode.cause.size > 0:  # a further move the same way, or the change itself
        return None
    later = (each for each in events.recent if each.position > episode.position)
    replaced = any(each.broad and relations.began_with(view, each, back) for each in later)
    in_doubt = replaced or (episode.broad and more and not view.habits.burst[0])
    if not in_doubt or endings.is_undone(view, episode, back.position):
        return events.end(episode, back, [])
    if replaced:
        episode.open = False
        view.restart([back.items], back.position)
    return None


def on_findings(view: View, events: Events, findings: list[Finding]) -> Alarm | None:
    """The most evident comes first."""
    itemsets = [finding.items for finding in findings if len(finding.items) != 1]
    for items, start, age in findings:
        if view.since(items) > start:  # it was part of one that has just been dealt with
            continue
        shift = cause = minimal(view, view.shift_near(items, age, start))
        settled = True
        if view.targeted:
            clients = passing_clients(view, shift)
            if bursts := client_bursts(view, shift, clients):
                view.mute(bursts)
                return None
            if bursts is not None:
                continue
            cause, settled = narrowed(view, shift, clients)
            if cause is not shift and cause.size and client_bursts(view, cause, clients):
                continue
        elif not view.habits.burst[0] and is_repetition(view, shift):
            view.habits.burst[0] = BURST_MEMORY
            return None

        for episode in reversed(events.open):
            if endings.reverses(view, episode, shift):
                return events.end(episode, shift, itemsets)
        if any(endings.may_yet_reverse(view, episode, shift) for episode in events.open):
            continue
        latest = events.recent[:1]
        if _known(view, events, shift) or (cause is not shift and _known(view, events, cause)):
            view.restart([items], shift.position)
        elif latest and relations.leans_on_past(view, latest[0], shift):
            latest[0].include([items])
            view.restart([items], latest[0].start)
        elif not (latest and relations.may_yet_belong(view, latest[0], shift)):
            return events.begin(shift, cause, itemsets) if settled else None
    return None


def _known(view: View, events: Events, shift: Shift) -> bool:
    """Whether the shift belongs to an earlier change, to the traffic's mix or to a cycle."""
    if not shift.size:
        return False
    for episode in events.recent:
        if relations.belongs_to(view, episode, shift):
            episode.note(shift, view.history.time(shift.position))
            if episode.broad and episode.start > view.start:  # so do all that show by now
                moved = [(name,) for name in view.names(view.moved(episode.start).tolist())]
                episode.include(moved)
                view.restart(moved, episode.start)
            return True
    if view.targeted and is_mix(view, shift):
        return True
    if is_cycle(view, events.episodes, shift):
        events.pass_over(shift)
        return True
    return False
