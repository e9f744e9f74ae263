import codecs
import csv
import json
import tracemalloc
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from random import Random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftset import Pipeline
from driftset.dashboard import board as board_limits
from driftset.dashboard import history as limits
from driftset.dashboard.answers.query import Query
from driftset.dashboard.answers.routes import download, table, view
from tests.dashboard.samples import board_of, incident, moved, recovery, shop
from tests.results.samples import all_counts, closed_itemsets, drift, mining, snapshot, windows


def rows_of(board, **fields):
    """All pages of a table."""
    query = Query(stream="all", **fields)
    pages = range(1, table(board, query)["pages"] + 1)
    asked = (Query(stream="all", page=page, **fields) for page in pages)
    return [row for query in asked for row in table(board, query)["rows"]]


@given(
    windows,
    st.text("aBc ,", max_size=4),
    st.sampled_from([0, 25, 50, 100]),
    st.sampled_from([(), ("aaa",), ("aa",), ("bbb", "ccc")]),
    st.booleans(),
)
def test_the_pages_hold_the_rows_that_pass_all_filters(baskets, search, support, items, several):
    baskets = [{item * 3 for item in basket} for basket in baskets]
    message = replace(snapshot(), itemsets=closed_itemsets(baskets))
    words = search.lower().replace(",", " ").split()
    expected = [
        {"items": row.items, "count": row.count, "support": row.support}
        for row in message.itemsets
        if 100 * row.count >= support * len(baskets)
        and len(row.items) > several
        and set(items) <= set(row.items)
        and all(word in "|".join(row.items) for word in words)
    ]
    filters = {"search": search, "support": support, "items": items, "combinations": several}
    assert rows_of(board_of(message), **filters) == expected


def test_repeated_names_and_words_cost_nothing():
    text = json.dumps({"items": ["a", "b"] * 999, "lines": [["a"] * 999], "search": "a A " * 50})
    query = msgspec.json.decode(text, type=Query)
    assert (query.items, query.lines, query.words) == (("a", "b"), [("a",)], ("a",))


def test_a_percentage_is_exact():
    board = board_of(shop(counts={("a",): 50, ("b",): 7, ("c",): 6}))
    assert [row["count"] for row in rows_of(board, support=7.0)] == [50, 7]


@pytest.fixture(scope="module")
def baskets():
    random = Random(1)
    return [random.sample("abcdefg", random.randint(1, 4)) for _ in range(300)]


@pytest.mark.parametrize(
    "options", [{}, {"rules": True}, {"rules": True, "max_rules": 3}], ids=["off", "all", "cut"]
)
def test_no_rule_is_missed_whatever_the_worker_published(baskets, options):
    pipeline = Pipeline(min_count=1, min_confidence=0.3, detector="off", **options)
    pipeline.add(baskets)
    counts = all_counts(baskets)
    expected = {
        (tuple(i for i in items if i != "a"), count)
        for items, count in counts.items()
        if "a" in items and len(items) > 1 and count >= 9
        if Fraction(count, counts[tuple(i for i in items if i != "a")]) >= Fraction(3, 10)
    }
    asked = {"table": "rules", "support": 3, "items": ("a",), "side": "then"}
    found = rows_of(board_of(pipeline.snapshot()), confidence=None if options else 30, **asked)
    assert {(row["antecedents"], row["count"]) for row in found} == expected
    assert len(expected) > 3


def test_companions_have_exact_counts_without_a_recommender(baskets):
    board = board_of(replace(snapshot(), itemsets=closed_itemsets(baskets)))
    counts = all_counts(baskets)
    found = rows_of(board, table="companions", items=("a", "b"))
    assert {row["item"]: row["count"] for row in found} == {c: counts["a", "b", c] for c in "cdefg"}
    leverages = [300 * r["count"] - counts["a", "b"] * counts[r["item"],] for r in found]
    assert leverages == sorted(leverages, reverse=True)


def test_every_download_keeps_names_as_text():
    names = ["=1+1", "007", "-2", "@A1", "1/2", 'a,"b"\n=c', "é"]
    counts = {(name,): 9 for name in names} | {tuple(sorted(names)): 8}
    board = board_of(*(shop(counts=counts, stream=name) for name in names))
    board.add(moved(90, ("=1+1",), stream="007"))

    def cells(kind, column, **fields):
        data = download(board, Query(stream="007", table=kind, **fields))
        assert data.startswith(codecs.BOM_UTF8)
        return [row[column] for row in csv.DictReader(data.decode("utf-8-sig").splitlines())]

    assert {tuple(json.loads(cell)) for cell in cells("itemsets", "items")} == counts.keys()
    assert {json.loads(cell)[0] for cell in cells("rules", "consequents")} == set(names)
    assert cells("drifts", "items") == ['["=1+1"]']
    guarded = {"'=1+1", "'007", "'-2", "'@A1", "'1/2", 'a,\\"b\\"\\n=c', "é"}
    assert set(cells("streams", "stream")) == guarded
    assert set(cells("companions", "item", items=("é",))) == guarded - {"é"}


def test_a_line_goes_on_while_its_itemset_is_not_closed_and_breaks_while_it_is_rare():
    history = [["a", "ab"], ["ab", "ab", "c", "c"], ["c"]]
    board = board_of(
        *(replace(snapshot(at), itemsets=closed_itemsets(w)) for at, w in enumerate(history))
    )
    assert view(board, Query("all", lines=[("a",)]))["lines"][0]["supports"] == [1, 0.5, None]


def test_history_is_bounded_and_spans_the_whole_run():
    board = board_of(*map(snapshot, range(1_000)))
    for position in range(3_000):
        board.add(mining(rows=30, drift_id=f"drift-{position}"))
        board.add(drift(position))
    answer = view(board, Query("all"))
    positions = [point["position"] for point in answer["points"]]
    assert (len(positions), positions[0], positions[-1]) == (limits.MAX_POINTS, 0, 999)
    assert max(b - a for a, b in pairwise(positions)) <= 10
    assert (answer["summary"].drifts, len(answer["drifts"])) == (3_000, board_limits.MAX_DRIFTS)
    [search] = view(board, Query("all", drift=answer["drifts"][-1].id))["opened"]["searches"]
    assert (search.total, len(search.mining.itemsets)) == (30, limits.MINED_ROWS)
    assert len(board.streams["all"].searches) <= 2 * board_limits.MAX_DRIFTS


def test_charting_one_item_after_another_takes_bounded_memory():
    counts = {(f"item {n}",): 9 for n in range(10_000)}
    point = limits.Point.of(shop(counts=counts))
    tracemalloc.start()
    assert all(map(point.support, list(counts)[:2_000]))
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 1_000_000  # all their masks would take 2.4 MB


def test_only_an_unresolved_rise_in_the_rate_is_open():
    fall = replace(recovery(70, 0), resolves=None)
    board = board_of(shop(), incident(20), incident(30), recovery(40, 30), moved(60), fall)
    rows = view(board, Query("all"))["drifts"]
    states = [(20, "open"), (70, "change"), (60, "change"), (30, "resolved")]
    assert [(row.noticed, row.state) for row in rows] == states


def test_a_new_epoch_starts_a_new_history():
    answer = view(board_of(snapshot(), drift(), snapshot(5, epoch=2), drift(99)), Query("all"))
    assert ([point["position"] for point in answer["points"]], answer["drifts"]) == ([5], [])


def test_a_replayed_reset_leaves_the_drifts_that_came_after_it():
    board = board_of(drift(epoch=2), snapshot())
    board.forget("all")
    board.add(snapshot(epoch=2))
    assert len(view(board, Query("all"))["drifts"]) == 1
