"""Whether a shift is the end of an earlier change."""

import math

from driftset.drift.scan.episodes import Episode
from driftset.drift.scan.relations import SAME_SPLIT
from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.drift.search.sweep import BACK

MISSED = 100
"""A cohort has left once so many of its baskets have failed to come."""


def reverses(view: View, episode: Episode, shift: Shift) -> bool:
    """Whether the shift is one of the episode's moves going back, and the others went with it."""
    if not (view.targeted or episode.concerns(shift.items)):
        return False
    moves = [episode.cause] if view.targeted else episode.moves_in(shift.items)
    return (
        shift.position > episode.start + view.block
        and (not moves or any(move.size * shift.size < 0 for move in moves))
        and is_undone(view, episode, shift.position)
    )


def is_undone(view: View, episode: Episode, position: int) -> bool:
    """Whether the cause, and all that moved taken together, have been back since the position."""
    left = whole = 0.0
    needed = SAME_SPLIT if view.targeted else 0  # a cohort's rate says little until it has baskets
    for move in episode.moves:
        shift, sign = view.shift(move.items, position, episode.start), math.copysign(1, move.size)
        if move is episode.cause and view.targeted and not shift.after.trials:
            return shift.before.support * shift.after.baskets >= MISSED
        now = sign * (shift.after.rate - move.before) if shift.after.trials else abs(move.size)
        left, whole = left + now, whole + sign * (shift.before.rate - move.before)
        if move is episode.cause and (left > whole / 2 or shift.surprise < needed):
            return False
    return whole > 0 and -whole <= left <= BACK * whole


def may_yet_reverse(view: View, episode: Episode, shift: Shift) -> bool:
    """Whether the cause has only just turned back or stayed away, and it is too early to tell."""
    cause = episode.cause
    if view.targeted and shift.size < 0 and cause.items:
        cohort = view.shift(cause.items, shift.position, episode.start)
        if cohort.before.trials and not cohort.after.trials:
            return True
    short_of_it = (shift.after.rate - cause.before) / cause.size > BACK if cause.size else False
    turned = shift.items == cause.items and shift.size * cause.size < 0
    return turned and short_of_it and view.end - shift.position < view.hold
