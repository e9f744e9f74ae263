"""Whether a shift is a late sign of an earlier change."""

import math

import numpy as np

from driftset.drift.scan.episodes import BROAD, Episode
from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.drift.search.judge import OVERWHELMING

SAME_SPLIT = 7.0
"""How much less surprise the true split may have than the likeliest one."""
RAMP_FIT, BROAD_RAMP_FIT = 0.5, 0.3
"""The share of a step's chi-square that a ramp must reach to be as good an account. Among the many
items of a broad change, some will look like steps by chance."""
STILL_MOVING = 2.0
"""The trend that shows it, in standard deviations."""
SUDDEN = 8
"""A shift is brief if the baskets before it outnumber those since by this factor."""
ALIKE = 3
"""Shifts within this factor of each other are of a size."""


def began_with(view: View, episode: Episode, shift: Shift) -> bool:
    """Whether the episode's start is about as good a split for the shift as its own."""
    if abs(shift.position - episode.start) <= view.block * (2 if episode.isolated else 0.5):
        return True
    if shift.position - episode.start > SUDDEN * (view.end - shift.position):  # far too early
        return False
    then = view.shift(shift.items, episode.start, shift.start)
    return then.size * shift.size > 0 and then.surprise >= shift.surprise - SAME_SPLIT


def belongs_to(view: View, episode: Episode, shift: Shift) -> bool:
    """Whether the shift is part of the episode's change, be that sudden or gradual."""
    if view.targeted and _echoes(view, episode, shift):
        return True
    if began_with(view, episode, shift):
        return _related(view, episode, shift)
    if not (episode.isolated or episode.concerns(shift.items)):
        return False  # in a stream that is always on the move, too much would fit a ramp
    return (
        _follows_ramp(view, episode, shift)
        and _still_moving(view, episode)
        and _related(view, episode, shift)
    )


def may_yet_belong(view: View, episode: Episode, shift: Shift) -> bool:
    """Whether the shift began with an episode that is too young to have shown if it is broad."""
    young = view.end - episode.start < view.hold
    return young and episode.open and not view.targeted and began_with(view, episode, shift)


def leans_on_past(view: View, episode: Episode, shift: Shift) -> bool:
    """Whether the shift's evidence needs the baskets from before a broad change."""
    calm = episode.isolated and not view.habits.burst[0]
    if not (calm and episode.broad and shift.start < episode.start < shift.position):
        return False
    since = view.shift(shift.items, shift.position, episode.start + view.block - 1)
    return since.surprise < min(shift.surprise - 2, 2 * view.rules.level)


def _related(view: View, episode: Episode, shift: Shift) -> bool:
    """Two changes that merely coincide get an event each."""
    if episode.concerns(shift.items):
        return True
    if view.targeted:
        return False
    if not episode.broad and episode.start > view.start:
        splits = [episode.start, shift.position] if episode.isolated else [episode.start]
        moved = max(len(view.moved(split)) for split in splits)
        episode.broad = moved + len(episode.moves) >= BROAD + 2
    if episode.broad or min(len(episode.cause.items), len(shift.items)) > 1:
        return True
    cause = view.shift(episode.cause.items, shift.position, shift.start)
    takes_its_place = 1 / ALIKE <= -cause.size / shift.size <= ALIKE
    return takes_its_place or _carried_by(view, cause, shift)


def _carried_by(view: View, cause: Shift, shift: Shift) -> bool:
    """Whether a shift in support is gone from the baskets that do not hold the cause."""
    others = view.cover(shift.items, shift.start) & ~view.cover(cause.items, shift.start)
    rest = view.shift_within(others, shift.items, shift.position)
    before, after = (
        side.held / max(known.baskets - known.held, 1)
        for side, known in ((rest.before, cause.before), (rest.after, cause.after))
    )
    would_show = abs(shift.size) * (cause.after.baskets - cause.after.held) >= 10
    return would_show and (after - before) / shift.size < 1 / ALIKE


def _echoes(view: View, episode: Episode, shift: Shift) -> bool:
    """Whether a rate moved only for the share that a known cause has in its baskets."""
    items, position = episode.cause.items, shift.position
    if not items or view.shift(items, position).surprise >= SAME_SPLIT:
        return False
    cover, known = view.cover(shift.items, shift.start), view.cover(items, shift.start)
    cause, inside, outside = (
        view.shift_within(words, (), position) for words in (known, cover & known, cover & ~known)
    )
    usual = outside.before.rate
    before = inside.before.trials * (cause.before.rate - usual) / shift.before.trials
    after = inside.after.trials * (cause.after.rate - usual) / shift.after.trials
    return (after - before) / shift.size > 1 / ALIKE


def _follows_ramp(view: View, episode: Episode, shift: Shift) -> bool:
    """Whether a rise or fall that began with the episode fits nearly as well as a step."""
    brief = SUDDEN * (view.end - shift.position) < shift.position - shift.start
    if brief and shift.surprise > OVERWHELMING * view.rules.level:
        return False  # a ramp raises its alarm long before a short stretch is this surprising
    cover = view.cover(shift.items, shift.start)
    positions = view.end - view.block * (np.arange(len(cover)) + 0.5)
    first = 2 * episode.start - episode.position
    ends = first + (view.end - first) * np.array([[0.25], [0.5], [0.75], [1]])
    courses = np.vstack([positions > shift.position, positions.clip(first, ends)])
    step, *ramps = view.trend_scores(cover, courses) * math.copysign(1, shift.size)
    return bool(
        max(ramps)
        >= math.sqrt(BROAD_RAMP_FIT if episode.broad and episode.isolated else RAMP_FIT) * step
    )


def _still_moving(view: View, episode: Episode) -> bool:
    """Whether what moved has gone on moving, or it is too early to tell."""
    sudden = episode.position - episode.start <= 2 * view.block
    if episode.isolated and not sudden and view.end - episode.position <= view.horizon // 8:
        return True
    total = 0.0
    for move in episode.moves:
        cover = view.cover(move.items, episode.start + view.block - 1)
        ages = np.arange(len(cover), dtype=np.float64)
        total -= math.copysign(1, move.size) * view.trend_scores(cover, ages[None])[0]
    return total >= STILL_MOVING * math.sqrt(len(episode.moves))
