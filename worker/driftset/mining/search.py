"""The closed itemsets within a given set of items, by depth-first search over bitmaps.

This is LCM (Uno, Kiyomi and Arimura, 2004). A closed itemset grows by one item and takes in all
more frequent items that come with it. If a rarer item comes with it too, another branch finds the
same itemset and this one ends, so none is found twice.
"""

from typing import NamedTuple

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import Records, hot, subkernel
from driftset.mining.cover import Cover, narrow, overlap, within
from driftset.mining.findings import Findings, note
from driftset.mining.outsiders import Outsiders, outsiders_of, share_outsider
from driftset.mining.window import Window

# What to do about an itemset whose baskets share a further item, from outside the given ones.
OUTSIDERS_IMPOSSIBLE, OUTSIDERS_END_BRANCH, OUTSIDERS_VOID_COUNT = range(3)

_LEVEL = np.dtype([(name, np.int64) for name in ("tried", "options", "size", "words")])
_OPTION = np.dtype([("row", np.uint32), ("count", np.int32)])


class _Stack(NamedTuple):
    """At each depth: an itemset as rows, its cover, and the options for growing it."""

    levels: Records
    itemsets: Int32s
    words: Int64s
    places: Int32s
    options: Records


@subkernel
def search(
    window: Window, items: Int32s, bitmaps: Int64s, slots: Int32s, policy: int, found: Findings
) -> None:
    """Note in `found` the closed itemsets within `items`, which stand most frequent first.

    `bitmaps` has a row for each item. Its last row, an item's or not, holds the baskets to search.
    Bit `n` stands for the basket in `slots[n]`, or in slot `n` if `slots` is empty.
    """
    rows, width = bitmaps.shape
    depths = min(rows, window.longest + 1) + 1
    stack = _Stack(
        np.empty(depths, _LEVEL),
        np.empty((depths, rows), np.int32),
        np.empty((depths, width), np.int64),
        np.empty((depths, width), np.int32),
        np.empty((depths, rows), _OPTION),
    )
    outsiders = outsiders_of(window, items, slots, 0 if policy == OUTSIDERS_IMPOSSIBLE else width)
    _explore(stack, items, bitmaps, outsiders, policy, found)


@hot
def _explore(
    stack: _Stack,
    items: Int32s,
    bitmaps: Int64s,
    outsiders: Outsiders,
    policy: int,
    found: Findings,
) -> None:
    _begin(stack, bitmaps)
    no_item = len(bitmaps) - len(items)
    depth = 0
    while depth >= 0:
        level = stack.levels[depth]
        if level["tried"] == level["options"]:
            depth -= 1
            continue
        option = stack.options[depth, level["tried"]]
        level["tried"] += 1
        count = option["count"]
        if count < found.floor:
            continue
        cover = Cover(stack.words[depth][: level["words"]], stack.places[depth])
        cover = narrow(
            cover, bitmaps[option["row"]], count, stack.words[depth + 1], stack.places[depth + 1]
        )
        if _found_elsewhere(stack, depth, bitmaps, cover, count):
            continue
        if policy != OUTSIDERS_IMPOSSIBLE and share_outsider(outsiders, cover):
            if policy == OUTSIDERS_END_BRANCH:
                continue
            closed_count = 0
        else:
            closed_count = count
        size = _descend(stack, depth, bitmaps, cover, found.floor)
        depth += 1
        if size > no_item:
            note(found, items, stack.itemsets[depth, no_item:size], closed_count)


@hot
def _begin(stack: _Stack, bitmaps: Int64s) -> None:
    """The top level has every row as an option, and only the last one left to try."""
    rows, width = bitmaps.shape
    for place in range(width):
        stack.words[0, place] = bitmaps[rows - 1, place]
    stack.options[0, rows - 1]["count"] = overlap(
        Cover(stack.words[0], stack.places[0]), bitmaps[rows - 1]
    )
    for row in range(rows):
        stack.options[0, row]["row"] = row
    top = stack.levels[0]
    top["tried"], top["options"], top["size"], top["words"] = rows - 1, rows, 0, width


@hot
def _found_elsewhere(stack: _Stack, depth: int, bitmaps: Int64s, cover: Cover, count: int) -> bool:
    """Whether all baskets of a cover hold an item that some level has yet to try."""
    for above in range(depth, 0, -1):
        level, options = stack.levels[above], stack.options[above]
        for untried in range(level["tried"], level["options"]):
            if options[untried]["count"] >= count and within(
                cover, bitmaps[options[untried]["row"]]
            ):
                return True
    return False


@hot
def _descend(stack: _Stack, depth: int, bitmaps: Int64s, cover: Cover, floor: int) -> int:
    """Fill the next level from the option just tried, and return the size of its itemset."""
    level, itemset = stack.levels[depth], stack.itemsets[depth + 1]
    options, chosen = stack.options[depth], stack.options[depth, level["tried"] - 1]
    for member in range(level["size"]):
        itemset[member] = stack.itemsets[depth, member]
    size = _insert(itemset, level["size"], chosen["row"])
    kept = 0
    for earlier in range(level["tried"] - 1):
        row = options[earlier]["row"]
        count = overlap(cover, bitmaps[row])
        if count == chosen["count"]:
            size = _insert(itemset, size, row)
        else:
            option = stack.options[depth + 1, kept]
            option["row"], option["count"] = row, count
            kept += count >= floor
    below = stack.levels[depth + 1]
    below["tried"], below["options"], below["size"], below["words"] = (
        0,
        kept,
        size,
        len(cover.words),
    )
    return size


@hot
def _insert(itemset: Int32s, size: int, row: int) -> int:
    """Keep the itemset sorted rarest first, as in the DIU tree. Returns its new size."""
    place = size
    while place and itemset[place - 1] < row:
        itemset[place] = itemset[place - 1]
        place -= 1
    itemset[place] = row
    return size + 1
