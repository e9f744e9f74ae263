"""Where a search stands: an itemset at each depth, and the rows that are left to try."""

from typing import NamedTuple

from driftset.arrays import Int64s
from driftset.bitsets.bits import bit
from driftset.bitsets.cover import Cover
from driftset.bitsets.matrix import rows_before
from driftset.jit import Buffer, highest_bit, hot, reuse, unsigned
from driftset.jit.lanes import LANES, padded, spread, store

TOP = 1
"""The depth of what all the baskets hold. Above it stands the empty itemset."""
NO_ROW = -1


class Stack(NamedTuple):
    """Each by depth. A set of rows is a mask for each group of the matrix."""

    itemset: Int64s
    live: Int64s
    """The rows that are frequent in its cover, and so may extend it or be in a closure."""
    counts: Int64s
    """By live row, how many of its baskets hold that too. For a rarer row it may be more."""
    cursor: Int64s
    """The border between the rows that have been tried and the others."""
    words: Int64s
    places: Int64s
    size: Int64s
    """These three are its cover."""


@hot
def new_stack(buffers: tuple[Buffer, ...], rows: int, among: Int64s, longest: int) -> Stack:
    """Every row is live, and the cover at the top is `among`. It takes four buffers."""
    # Each step down gains an item and loses a basket.
    depths, groups = min(rows, min(longest, 64 * len(among))) + 3, padded(rows) // LANES
    masks, numbers = reuse(buffers[0], 2 * depths, groups), reuse(buffers[1], 2, depths)
    covers = reuse(buffers[2], 2 * depths, padded(len(among)) + LANES)
    stack = Stack(
        itemset=masks[:depths],
        live=masks[depths:],
        counts=reuse(buffers[3], depths, groups * LANES),
        cursor=numbers[0],
        words=covers[:depths],
        places=covers[depths:],
        size=numbers[1],
    )
    for group in range(groups):
        stack.itemset[0, group], stack.live[0, group] = 0, rows_before(rows, group)
        store(stack.counts[0], group * LANES, spread(0))
    for place, word in enumerate(among):
        stack.words[TOP, place], stack.places[TOP, place] = word, place
    stack.size[TOP] = len(among)
    return stack


@hot
def cover_at(stack: Stack, depth: int) -> Cover:
    """A cover that has lost no word has no places of its own, and uses those of the top."""
    size = stack.size[depth]
    return Cover(stack.words[depth], stack.places[depth if size < stack.size[TOP] else TOP], size)


@hot
def descend(stack: Stack, depth: int, row: int, cover: Cover) -> int:
    """Go on from the itemset that this row has led to. Returns its depth."""
    stack.cursor[depth + 1], stack.size[depth + 1] = row if depth >= TOP else 0, cover.size
    return depth + 1


@hot
def next_row(stack: Stack, depth: int) -> int:
    """The next live row that is more frequent than the itemset's latest, or `NO_ROW`.

    The top goes from frequent to rare, so that a floor that has to rise does so early. Below it
    rare rows come first, as each can rule out others.
    """
    live, cursor = stack.live[depth], stack.cursor[depth]
    if depth == TOP:
        for row in range(unsigned(cursor), LANES * len(live)):
            if live[row >> 4] & bit(row & 15):
                stack.cursor[depth] = row + 1
                return row
        return NO_ROW
    for group in range((cursor - 1) >> 4, -1, -1):
        untried = live[unsigned(group)] & rows_before(cursor, group)
        if untried:
            row = stack.cursor[depth] = group * LANES + highest_bit(untried)
            return row
    return NO_ROW
