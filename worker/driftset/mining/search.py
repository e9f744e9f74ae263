"""The closed itemsets within a given set of items, by depth-first search over bitmaps.

This is LCM (Uno, Kiyomi and Arimura, 2004). A closed itemset grows by one item and takes in all
more frequent items that come with it. If a rarer item comes with it too, another branch finds the
same itemset and this one ends, so none is found twice.
"""

import numpy as np

from driftset.batch import Int32s, Int64s
from driftset.jit import lowest_bit, popcount, subkernel
from driftset.mining.bitmaps import bit
from driftset.mining.findings import Findings, note
from driftset.mining.window import Window

# What to do about an itemset whose baskets share a further item, from outside the given ones.
OUTSIDERS_IMPOSSIBLE, OUTSIDERS_END_BRANCH, OUTSIDERS_VOID_COUNT = range(3)

_LEVEL = np.dtype([(name, np.int64) for name in ("next", "options", "size", "words")])
_OPTION = np.dtype([("row", np.uint32), ("count", np.int32)])


@subkernel
def search(
    window: Window, items: Int32s, bitmaps: Int64s, slots: Int32s, outsiders: int, found: Findings
) -> None:
    """Note in `found` the closed itemsets within `items`, which stand most frequent first.

    `bitmaps` has a row for each item, and its last row holds the baskets to search. That row may
    be an item's too. Bit `n` stands for the basket in `slots[n]`, or in slot `n` if there are none.
    """
    rows, width = bitmaps.shape
    longest = min(rows, window.longest + 1)
    # Each level of the search has an itemset, its baskets, and the options for growing it.
    levels = np.empty(longest + 1, _LEVEL)
    itemsets = np.empty((longest + 1, rows), np.int32)
    words = np.empty((longest + 1, width), np.int64)
    places = np.empty((longest + 1, width), np.uint32)
    options = np.empty((longest + 1, rows), _OPTION)

    for place in range(width):
        words[0, place] = bitmaps[rows - 1, place]
    for row in range(rows):
        options[0, row]["row"] = row
        options[0, row]["count"] = _overlap(words, places, 0, width, bitmaps, row)
    top = levels[0]
    top["next"], top["options"], top["size"], top["words"] = rows - 1, rows, 0, width

    depth = 0
    while depth >= 0:
        parent = levels[depth]
        choice = parent["next"]
        if choice == parent["options"]:
            depth -= 1
            continue
        parent["next"] += 1
        row, count = options[depth, choice]["row"], options[depth, choice]["count"]
        if count < found.floor:
            continue
        level = levels[depth + 1]
        used = _narrow(words, places, depth, parent["words"], bitmaps, row, count)
        if _found_elsewhere(levels, options, words, places, depth + 1, used, bitmaps, count):
            continue

        size = _inherit(itemsets, depth, parent["size"], row)
        kept = 0
        for option in range(choice):
            other = options[depth, option]["row"]
            shared = _overlap(words, places, depth + 1, used, bitmaps, other)
            if shared == count:
                size = _insert(itemsets, depth + 1, size, other)
            else:
                options[depth + 1, kept]["row"], options[depth + 1, kept]["count"] = other, shared
                kept += shared >= found.floor
        level["next"], level["options"], level["size"], level["words"] = 0, kept, size, used

        first = rows - len(items)  # skip the last row if it is no item
        if outsiders != OUTSIDERS_IMPOSSIBLE and not _share_only(
            window, words, places, depth + 1, used, slots, size - first
        ):
            if outsiders == OUTSIDERS_END_BRANCH:
                continue
            count = 0
        depth += 1
        if size > first:
            note(found, items, itemsets, depth, first, size, count)


@subkernel
def _narrow(
    words: Int64s, places: Int32s, depth: int, used: int, bitmaps: Int64s, row: int, count: int
) -> int:
    """Give the next level this one's baskets that are in `row`, and return its number of words.

    Many baskets stay a full bitmap, which vector instructions get through fastest. Few become a
    shorter list of the words that are not zero, with their places.
    """
    width = bitmaps.shape[1]
    if 4 * count > width == used:
        for place in range(width):
            words[depth + 1, place] = words[depth, place] & bitmaps[row, place]
        return width
    kept = 0
    for entry in range(used):
        place = entry if used == width else places[depth, entry]
        word = words[depth, entry] & bitmaps[row, place]
        words[depth + 1, kept], places[depth + 1, kept] = word, place
        kept += word != 0
    return kept


@subkernel
def _overlap(
    words: Int64s, places: Int32s, depth: int, used: int, bitmaps: Int64s, row: int
) -> int:
    """How many of a level's baskets are in `row`."""
    shared = 0
    if used == bitmaps.shape[1]:
        for place in range(used):
            shared += popcount(words[depth, place] & bitmaps[row, place])
    else:
        for entry in range(used):
            shared += popcount(words[depth, entry] & bitmaps[row, places[depth, entry]])
    return shared


@subkernel
def _found_elsewhere(
    levels: Int64s,
    options: Int64s,
    words: Int64s,
    places: Int32s,
    depth: int,
    used: int,
    bitmaps: Int64s,
    count: int,
) -> bool:
    """Whether all of a level's baskets hold an item that the levels above have yet to try."""
    full = used == bitmaps.shape[1]
    for above in range(depth - 1, 0, -1):
        for option in range(levels[above]["next"], levels[above]["options"]):
            if options[above, option]["count"] < count:
                continue
            row = options[above, option]["row"]
            for entry in range(used):
                if words[depth, entry] & ~bitmaps[row, entry if full else places[depth, entry]]:
                    break
            else:
                return True
    return False


@subkernel
def _inherit(itemsets: Int32s, depth: int, size: int, row: int) -> int:
    for member in range(size):
        itemsets[depth + 1, member] = itemsets[depth, member]
    return _insert(itemsets, depth + 1, size, row)


@subkernel
def _insert(itemsets: Int32s, depth: int, size: int, row: int) -> int:
    """Add a row to a level's itemset, which stays sorted rarest first as in the DIU tree."""
    place = size
    while place and itemsets[depth, place - 1] < row:
        itemsets[depth, place] = itemsets[depth, place - 1]
        place -= 1
    itemsets[depth, place] = row
    return size + 1


@subkernel
def _share_only(
    window: Window, words: Int64s, places: Int32s, depth: int, used: int, slots: Int32s, size: int
) -> bool:
    """Whether a level's baskets have no more than `size` items in common. A few mostly settle it."""
    items, offsets, marks = window.items, window.offsets, window.marks
    start = mark = window.last_mark
    common = -1
    for entry in range(used):
        place = entry if used == words.shape[1] else places[depth, entry]
        word = words[depth, entry]
        while word and common != size:
            lowest = lowest_bit(word)
            word ^= bit(lowest)
            slot = slots[place * 64 + lowest] if len(slots) else place * 64 + lowest
            # An item carries the latest mark for as long as every basket has held it.
            common = 0
            for cell in range(offsets[slot], offsets[slot + 1]):
                held = (marks[items[cell]] == mark) | (mark == start)
                marks[items[cell]] = (mark + 1) * held
                common += held
            mark += 1
        if common == size:
            break
    window.last_mark = mark
    return common == size
