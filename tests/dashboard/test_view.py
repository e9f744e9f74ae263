from dataclasses import replace
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from driftset.dashboard import board as limits
from driftset.dashboard.board import Board
from driftset.dashboard.view import Query, view
from tests.results.samples import closed_itemsets, drift, mining, snapshot, windows


def board_of(*messages):
    board = Board("shop")
    for message in messages:
        board.add(message)
    return board


@given(windows, st.text("aBc ,", max_size=4), st.sampled_from([0, 0.25, 0.5, 1]), st.integers(1, 3))
def test_rows_are_the_first_that_pass_all_filters(baskets, search, min_support, min_size):
    baskets = [{item * 3 for item in basket} for basket in baskets]
    message = replace(snapshot(), itemsets=closed_itemsets(baskets))
    words = search.lower().replace(",", " ").split()
    expected = [
        row
        for row in message.itemsets
        if row.support >= min_support
        and len(row.items) >= min_size
        and all(word in "|".join(row.items) for word in words)
    ]
    query = Query(search=search, min_support=min_support, min_size=min_size, itemset_rows=4)
    assert view(board_of(message), query)["itemsets"] == {
        "total": len(expected),
        "rows": expected[:4],
    }


def test_a_line_goes_on_while_its_itemset_is_not_closed_and_breaks_while_it_is_rare():
    history = [["a", "ab"], ["ab", "ab", "c", "c"], ["c"]]
    board = board_of(
        *(replace(snapshot(at), itemsets=closed_itemsets(w)) for at, w in enumerate(history))
    )
    assert view(board, Query(lines=[("a",)]))["chart"]["lines"][0]["supports"] == [1, 0.5, None]


def test_history_is_bounded_and_spans_the_whole_run():
    board = board_of(*map(snapshot, range(1_000)))
    for position in range(100):
        board.add(drift(position))
        board.add(mining(rows=50, drift_id=f"drift-{position}"))
    answer = view(board, Query())
    positions = answer["chart"]["positions"]
    assert (len(positions), positions[0], positions[-1]) == (limits.MAX_POINTS, 0, 999)
    assert max(b - a for a, b in pairwise(positions)) <= 10
    assert (answer["drift_count"], len(answer["drifts"])) == (100, limits.MAX_DRIFTS)
    assert {entry["findings"].total for entry in answer["drifts"]} == {50}
    assert len(board.streams["all"].findings) <= limits.MAX_DRIFTS + 1


def test_a_new_epoch_starts_a_new_history_and_an_expired_stream_goes():
    board = board_of(snapshot(), drift(), snapshot(5, epoch=2), drift(99), snapshot(stream="x"))
    board.keep_only(["all"])
    answer = view(board, Query(stream="x"))
    assert (answer["streams"], answer["chart"]["positions"], answer["drifts"]) == (["all"], [5], [])
