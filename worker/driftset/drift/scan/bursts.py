"""Shifts that rest on one source: a record sent over and over, or a client that keeps failing."""

import numpy as np

from driftset.arrays import Flags, Int32s
from driftset.batch import Batch
from driftset.drift.scan.index import Muted
from driftset.drift.scan.shift import Shift
from driftset.drift.scan.view import View
from driftset.drift.search.dispersion import NO_FIELD
from driftset.drift.search.fisher import Floats

MANY_VALUES = 10
"""A field with more values may name clients. One with fewer names a version or a region."""
SURGE = 3
KEPT = 2
"""A client's burst counts as this many targets, so that those of many clients still add up."""
MUTED_FOR = 1_024
"""For how many more baskets the client is left out."""
CORROBORATION, FEW = (6.0, 9.0), 30
"""The surprise that must be left without the client that did most: among few baskets, and among
many, where chance has more room."""
SAMPLE = 4_096


def is_repetition(view: View, shift: Shift) -> bool:
    """Whether a sudden rise is mostly one record repeated, in a stream where that is rare."""
    length, first = view.end - shift.position, shift.position - view.block
    if shift.size <= 0 or length > 2 * view.block or first < view.start:
        return False
    baskets = view.baskets(first)
    digests = np.append(0, (view.columns.tiebreaks[baskets.codes] * 2**36).astype(np.int64))
    repeats = np.diff(np.diff(digests.cumsum()[baskets.offsets]), prepend=-1) == 0
    held = view.flags(view.cover(shift.items, shift.position))[-length:]
    return bool(repeats[: view.block].mean() < 0.1 and repeats[view.block :][held].mean() > 0.5)


def client_bursts(view: View, shift: Shift, clients: Flags) -> list[Muted] | None:
    """If a shift in rate rests on bursts from single clients, what there is to mute of them."""
    positions, baskets, targets = view.baskets_of(shift)
    higher = (positions >= shift.position) == (shift.size > 0)
    rows = np.repeat(np.arange(len(baskets)), baskets.lengths)
    failed = np.flatnonzero((higher & targets)[rows] & clients[baskets.codes])
    codes, places = baskets.codes[failed], positions[rows[failed]]
    failures = np.bincount(codes, minlength=len(clients))
    if failures.max(initial=0) < KEPT:
        return None
    until = view.end + MUTED_FOR if shift.size > 0 else shift.position
    muted = sorted(
        Muted(baskets.names[client], int(places[codes == client][KEPT - 1]) + 1, until)
        for client in np.flatnonzero(failures > KEPT).tolist()
    )
    worst = int((failures + view.columns.tiebreaks[: len(clients)]).argmax())
    cover = view.cover(shift.items, shift.start) & ~view.cover(view.names([worst]), shift.start)
    for name, since, _ in muted:
        cover &= ~(view.cover((name,), shift.start) & view.between(since, until, len(cover)))
    rest = view.shift_within(cover, shift.items, shift.position)
    needed = CORROBORATION[int(rest.after.trials > FEW)]
    return None if rest.surprise >= needed and rest.size * shift.size > 0 else muted


def passing_clients(view: View, shift: Shift) -> Flags:
    """Which items name a client that comes and goes, or whose traffic surged with the shift.

    Clients are the values of a field that has many. Of such fields it is the one whose values come
    most in clumps, which tells them from URLs.
    """
    baskets, split = view.baskets(view.start), shift.position - view.start
    fields = view.columns.fields[: len(baskets.names)]
    sides = np.split(baskets.codes, [baskets.offsets[split]])
    before, after = (np.bincount(codes, minlength=len(fields)) for codes in sides)
    values, uses = np.bincount(fields, before + after > 0), np.bincount(fields, before + after)
    many = (uses * MANY_VALUES < values * len(baskets)) & (uses >= 2 * values)
    clumping = _clumping(baskets.slice(max(split - SAMPLE, 0), split), fields, view.block)
    names_clients = many & (2 * clumping >= clumping[many].max(initial=1))

    shares = before / max(split, 1), after / (len(baskets) - split)
    low, high = shares if shift.size > 0 else shares[::-1]
    clients: Flags = names_clients[fields] & ((clumping > SURGE)[fields] | (high > SURGE * low))
    # What only looks like a client, such as a new product or flag, is muted once and no more.
    doubtful = (values <= MANY_VALUES) | (np.arange(len(values)) == NO_FIELD)
    muted = view.codes(span.name for span in view.muted if view.start < span.until < view.end)
    clients[muted[(muted >= 0) & doubtful[fields[muted]]]] = False
    return clients


def _clumping(baskets: Batch, fields: Int32s, block: int) -> Floats:
    """By field, how many times more often than by chance two uses of a value share a block."""
    blocks = np.repeat(np.arange(len(baskets)) // block, baskets.lengths)
    cells, counts = np.unique(blocks * len(fields) + baskets.codes, return_counts=True)
    totals = np.bincount(baskets.codes, minlength=len(fields))
    expected = np.bincount(fields, totals * (totals - 1)) * block / max(len(baskets), block)
    found = np.bincount(fields[cells % max(len(fields), 1)], counts * (counts - 1), len(expected))
    return (found + 1) / (expected + 1)
