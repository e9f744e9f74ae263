"""Any mix of records, against oracles that know nothing of packs, partitions or restarts."""

from collections import defaultdict

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.assembly.app import App, change, line
from tests.oracles import closed_by_intersection

ITEMS = st.sampled_from("abcde")
BASKETS = st.sets(ITEMS).map(sorted).map("".join)
COUNTRIES = st.sampled_from(["fr", "de", "uk"])
FEW = settings(max_examples=30)


def rounds_of(records):
    """Batches of records, each with the seconds that pass after it."""
    batches = st.lists(records, min_size=1, max_size=8)
    return st.lists(st.tuples(batches, st.sampled_from([0, 4, 11])), min_size=1, max_size=8)


def assert_windows(app, expected):
    assert not app.rejected
    assert not app.left_out
    found = {stream: sorted(baskets) for stream, baskets in app.windows().items()}
    assert found == {stream: sorted(baskets) for stream, baskets in expected.items() if baskets}
    for stream in found:
        assert app.snapshot(stream).itemsets.counts == closed_by_intersection(expected[stream], 1)


@FEW
@given(
    rounds_of(st.tuples(st.integers(0, 7), COUNTRIES, st.none() | BASKETS, st.booleans())),
    st.integers(1, 6),
    st.booleans(),
)
def test_versions_replace_and_withdraw_in_a_sliding_window(rounds, window, restarting):
    options = {"id": ["@key"], "stream": "country", "where": ["ok=true"], "every": 3}
    app = App(restarting, window=window, **options)
    places, homes, snapshots = defaultdict(list), {}, {}

    def held(country):
        return [basket for basket in places[country][-window:] if basket is not None]

    for batch, _ in rounds:
        app.send(
            *(
                (f"o{n}", None if items is None else {"country": c, "items": [*items], "ok": ok})
                for n, c, items, ok in batch
            )
        )
        for number, country, items, ok in batch:
            is_live = items is not None and ok
            if number in homes and not (is_live and homes[number][0] == country):
                home, place = homes.pop(number)
                places[home][place] = None
            if is_live and number in homes:
                places[country][homes[number][1]] = items
            elif is_live:
                homes[number] = country, len(places[country])
                places[country].append(items)
                if len(places[country]) % 3 == 0:
                    snapshots[country, len(places[country])] = held(country)
        assert_windows(app, {country: held(country) for country in places})
    assert {(s.stream, s.position): s.itemsets.counts for s in app.snapshots} == {
        at: closed_by_intersection(baskets, 1) for at, baskets in snapshots.items()
    }


@FEW
@given(
    rounds_of(st.tuples(st.integers(0, 9), st.integers(0, 3), COUNTRIES, st.none() | ITEMS)),
    st.booleans(),
    st.booleans(),
)
def test_change_events_leave_the_contents_of_the_table_in_every_view(rounds, wrapped, restarting):
    views = {
        "all": {"window": "1d"},
        "country": {"stream": "country"},
        "some": {"where": "sku!=a", "target": "country=fr"},
    }
    app = App(restarting, envelope="debezium", basket=["order"], items="sku", views=views)
    table = {}
    for batch, seconds in rounds:
        records = []
        for number, order, country, sku in batch:
            if sku:
                row = line(order, sku, country=country)
                records.append(change("u" if number in table else "c", number, row, wrapped))
                table[number] = row
            elif table.pop(number, None):
                key, event = change("d", number, wrapped=wrapped)
                records += [(key, event), (key, None)]
        if records:
            app.send(*records)
        app.wait(seconds)
    app.wait(10)
    app.wait(10)

    baskets = defaultdict(lambda: defaultdict(set))
    for row in table.values():
        for stream in ["all/all", f"country/{row['country']}", *["some/all"] * (row["sku"] != "a")]:
            baskets[stream][row["order"]].add(row["sku"])
    assert_windows(app, {s: ["".join(sorted(b)) for b in o.values()] for s, o in baskets.items()})


@FEW
@given(rounds_of(st.tuples(st.integers(0, 2), st.integers(0, 40), ITEMS)), st.booleans())
def test_sessions_do_not_depend_on_the_order_of_their_records(rounds, restarting):
    app = App(restarting, basket=["user"], items="page", time="at", session_gap="5m")
    for batch, seconds in rounds:
        app.send(*({"user": u, "at": 1_700_000_000 + 60 * m, "page": p} for u, m, p in batch))
        app.wait(seconds)
    app.wait(10)

    sessions, last = [], (None, None)
    for user, minute, page in sorted(view for batch, _ in rounds for view in batch):
        if user != last[0] or minute - last[1] >= 5:
            sessions.append(set())
        sessions[-1].add(page)
        last = user, minute
    assert_windows(app, {"all": ["".join(sorted(session)) for session in sessions]})


@FEW
@given(rounds_of(st.tuples(st.integers(0, 7), ITEMS)), st.integers(1, 4), st.booleans())
def test_lines_enter_once_quiet_and_later_ones_amend_in_place(rounds, window, restarting):
    app = App(restarting, basket=["order"], items="sku", window=window)
    items, first, last, entered, now = defaultdict(set), {}, {}, [], 0
    for batch, seconds in rounds:
        app.send(*(line(order, sku) for order, sku in batch))
        for order, sku in batch:
            items[order].add(sku)
            first.setdefault(order, now)
            if order not in entered and last.get(order) != now:
                last.pop(order, None)
                last[order] = now
        app.wait(seconds)
        now += seconds
        for order in sorted((o for o, seen in last.items() if seen <= now - 10), key=first.get):
            entered.append(order)
            del last[order]
        expected = ["".join(sorted(items[order])) for order in entered[-window:]]
        assert app.windows().get("all", []) == expected
