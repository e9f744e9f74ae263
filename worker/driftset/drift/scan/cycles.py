"""Recognises a shift that the stream makes every day, every week or at any steady pace."""

from functools import cache
from itertools import combinations

from driftset.drift.scan.episodes import Episode, Move
from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.results.itemsets import Items

HOUR = 3_600_000
DAY, WEEK = 24 * HOUR, 168 * HOUR
CLOCK_SLACK = 2 * HOUR
"""Covers the uncertain start of a change, and summer time."""
PACE_SLACK = 0.08
LEADERS = 4
LEAST_RATIO, GREATEST_RATIO = 1 / 3, 2.5
"""Of a shift to the earlier one that it repeats."""


def is_cycle(view: View, episodes: list[Episode], shift: Shift) -> bool:
    """Whether there was a like shift at this time of the week, two at this time of day, or two
    with as many baskets between them as have come since."""

    @cache
    def now_of(items: Items) -> Shift:
        return view.shift(items, shift.position, shift.start)

    def repeats(episode: Episode, move: Move) -> bool:
        again = now_of(move.items)
        # A further step the same way is no repeat, but a gradual change may be met at any height.
        gone_back = (again.before.rate - move.before) / move.size < 0.75
        alike = LEAST_RATIO <= again.size / move.size <= GREATEST_RATIO
        return alike and (gone_back or episode.latest > episode.start)

    alike = [
        episode
        for episode in episodes
        if episode.concerns(shift.items)
        and any(move.size and repeats(episode, move) for move in episode.moves_in(shift.items))
    ]
    if not alike or not _leaders_known(view, episodes, shift):
        return False
    if (now := view.history.time(shift.position)) is not None:
        lags = [(now - each.times[1], now - each.times[0]) for each in alike if each.times]

        def recurs(period: int) -> bool:
            return any(least - CLOCK_SLACK <= period <= most + CLOCK_SLACK for least, most in lags)

        if recurs(WEEK) or recurs(2 * WEEK) or sum(recurs(n * DAY) for n in range(1, 7)) >= 2:
            return True
    return any(_keeps_pace(*pair, shift.position) for pair in combinations(alike[-6:], 2))


def _leaders_known(view: View, episodes: list[Episode], shift: Shift) -> bool:
    """Whether most of what moves furthest with the shift has moved that way before."""
    leaders = sorted(view.movers(shift.position), key=lambda each: (-abs(each.size), each.items))
    names = {leader.items[0] for leader in leaders[:LEADERS]}
    moves = [move for each in episodes for move in each.moves if not names.isdisjoint(move.items)]
    known = [
        any(leader.items[0] in move.items and move.size * leader.size > 0 for move in moves)
        for leader in leaders[:LEADERS]
    ]
    return 3 * sum(known) >= 2 * len(known)


def _keeps_pace(first: Episode, second: Episode, position: int) -> bool:
    """Whether one period back from the position lies in the second, and two in the first."""
    least = max(position - second.latest, (position - first.latest) / 2)
    most = min(position - second.start, (position - first.start) / 2)
    return least <= (1 + PACE_SLACK) * most
