"""The page in headless Chromium, on messages that the tests put on its board."""

import csv
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from driftset.dashboard.health import Progress, Reading
from driftset.results.messages import Cause, Change
from driftset.results.rules import Rules
from tests.dashboard.samples import (
    COUNTS,
    OUTAGE,
    event,
    explanation,
    fill,
    incident,
    moved,
    recovery,
    shop,
)
from tests.results.samples import closed_itemsets, snapshot

ROWS = "#explorer tbody td:first-child"


def refresh(page):
    """Spares the wait for the next request."""
    page.evaluate("dispatchEvent(new Event('visibilitychange'))")


def update(page, board, *messages):
    fill(board, *messages)
    refresh(page)


def test_a_stream_is_never_swapped_for_another(url, board, page):
    page.goto(url)
    expect(page.get_by_text("Waiting for the first snapshot")).to_be_visible()
    update(page, board, shop())
    expect(page.locator("h1")).to_have_text("all")
    update(page, board, shop(7, stream="a"), shop(101))
    expect(page.locator("#summary")).to_contain_text("of 101 taken")

    page.goto(f"{url}?stream=Narnia&lines=[1]&page=x&support=-4")
    expect(page.locator("main")).to_contain_text("There is no stream named “Narnia”")
    page.get_by_text("See all streams").click()
    page.get_by_role("link", name="a", exact=True).click()
    expect(page.locator("#summary")).to_contain_text("of 7 taken")

    page.route("**/view?*", lambda route: route.abort())
    page.go_back()
    expect(page.locator("#alarm")).to_contain_text("does not answer")
    expect(page.locator("main")).to_have_text("Loading…")


def test_a_warning_stays_in_view(url, board, page):
    fill(board, snapshot(rows=50))
    page.goto(url)
    page.get_by_label("Last page").scroll_into_view_if_needed()
    board.health.add(Reading(float("inf"), Progress(0, 5, 1_200), Progress(0, 5, 0)))
    refresh(page)
    expect(page.locator("#alarm")).to_contain_text(re.compile("No worker.*1,200"))
    expect(page.locator("#alarm")).to_be_in_viewport()
    expect(page.locator("#summary")).not_to_be_in_viewport()
    expect(page).to_have_title(re.compile("No worker"))


def test_the_overview_shows_where_something_changed(url, board, page):
    fill(board, *(shop(counts={("a",): n}, stream=f"shop/{n}") for n in range(1, 1_000)))
    fill(board, shop(stream="log/all"), incident(90, "log/all"), moved(95, stream="shop/999"))
    page.goto(url)
    rows = page.locator("#streams tbody tr")
    expect(rows.first).to_contain_text("log/all 1 open")
    expect(rows.nth(1)).to_contain_text(re.compile(r"shop/999.*1,998.* ago.*ice, lime.*12:25"))
    expect(page.locator(".pages")).to_contain_text("of 1,000")
    page.get_by_role("link", name="shop 999").click()
    page.get_by_role("button", name="Window").click()
    page.get_by_role("button", name="Window").click()
    page.get_by_label("Search streams").fill("77")
    expect(rows.locator(".name").first).to_have_text("shop/77")
    page.get_by_role("link", name="All views").click()
    page.get_by_label("Search streams").fill("")
    page.locator("#drifts a", has_text="log/all").click()
    expect(page.locator("#drift h2")).to_have_text("Incident")


def test_an_incident_is_open_explained_and_resolved(url, board, page):
    causes = [Cause(OUTAGE, 80, 0.1, 1e-9, target_count=48, rate=0.6, rate_elsewhere=0.01)]
    fill(board, shop(50, target_count=8), incident(90), shop(target_count=56, causes=causes))
    page.goto(url)
    expect(page.locator("#causes")).to_contain_text("region=west, version=21.0% → 60.0%")
    expect(page.locator("#drift .badge")).to_have_text("Open")
    expect(page.locator("#drift")).to_contain_text("The chart's are of whole windows")
    expect(page.locator("#rate")).to_have_text("Target rate 7.0%")
    page.get_by_role("link", name="Causes").click()
    expect(page.locator(ROWS)).to_have_text(["region=west, version=2"])

    update(page, board, recovery(135, 90), shop(140, target_count=8))
    expect(page.locator("#drifts .badge")).to_have_text(["Resolved after 45 min"])
    expect(page.locator(".times")).to_contain_text("Ended1 Mar 2026, 13:05:00 CET, basket 125")
    page.get_by_role("button", name="UTC").click()
    expect(page.locator(".times")).to_contain_text("Began1 Mar 2026, 11:20:00 UTC, basket 80")


def test_a_change_in_all_baskets_is_not_blamed_on_one_item(url, board, page):
    storm = event(90, [Change((), 1, 1, 1e-9, 0.01, 0.6)])
    fill(board, shop(target_count=56), storm, explanation(90, ("carrier=A",)))
    page.goto(url)
    expect(page.locator("#causes th:first-child")).to_have_text(["Cause", "Most affected"])
    expect(page.locator("#causes td:first-child")).to_have_text(["all baskets", "carrier=A"])


def test_every_drift_is_marked_and_the_open_one_stays_as_it_is(url, board, page):
    risers = [Change((f"riser {n}",), 0.01, 0.1, 1e-9) for n in range(8)]
    fill(board, *(moved(100 * n) for n in range(1, 85)), event(8_500, risers), shop(9_000))
    page.goto(url)
    expect(page.locator(".marker")).to_have_count(85)
    expect(page.locator("#drift tbody .chip")).to_have_text([f"riser {n}" for n in range(8)])
    page.locator(".marker a").last.hover()
    expect(page.locator("#readout")).to_have_text("Drift began 1 Mar 2026, 12:30:00 CET, basket 90")

    update(page, board, explanation(8_500, ("gin",), superseded=True, itemsets=[]))
    expect(page.locator("#causes .chip")).to_have_text(["gin"])
    page.get_by_text("(superseded)").click()
    place = page.locator("#drift").bounding_box()
    update(page, board, *(moved(9_000 + n) for n in range(1_000)))
    expect(page.locator("#drifts")).to_contain_text("Not kept here: 85 older drifts")
    expect(page.get_by_text("sought causes only")).to_be_visible()
    assert page.locator("#drift").bounding_box() == place

    page.locator("#drifts li a").nth(2).click()
    expect(page.locator(".times")).to_contain_text("basket 9,997")
    expect(page.locator(".marker.current a")).to_have_attribute("href", re.compile("drift-9997"))


def test_keys_and_taps_read_the_chart(url, board, page):
    fill(board, shop(50, COUNTS | {("milk",): 200}), shop(), moved(90, ("rare",)))
    page.goto(url)
    legend, chart = page.locator("#legend"), page.get_by_role("slider", name="Chart cursor")
    expect(legend).to_contain_text("milk 37.5%")
    chart.press("ArrowLeft")
    expect(legend).to_contain_text("milk 25.0%")
    expect(chart).to_have_attribute("aria-valuetext", re.compile("basket 50;.*milk 25.0%"))
    chart.tap(position={"x": chart.bounding_box()["width"] - 5, "y": 100})
    expect(legend).to_contain_text("milk 37.5%")
    page.locator("#drift").get_by_label("Chart rare").click()
    expect(legend).to_contain_text("rare below the threshold throughout")


def test_the_address_carries_every_choice(url, board, page):
    fill(board, shop())
    page.goto(url)
    rows, search = page.locator(ROWS), page.get_by_label("Search items")
    search.press_sequentially("HAM")
    expect(rows).to_have_text(["hamburger meat", "ham", "bread, ham"])
    expect(page.locator("#suggestions button")).to_have_text(["ham", "hamburger meat"])
    search.press("Enter")
    expect(rows).to_have_text(["ham", "bread, ham"])
    page.locator("#explorer").get_by_label("Chart bread, ham").click()
    page.get_by_label("Least support in percent").press_sequentially("10.1")
    expect(rows).to_have_text(["ham"])

    page.reload()
    expect(rows).to_have_text(["ham"])
    expect(page.get_by_label("Least support in percent")).to_have_value("10.1")
    expect(page.locator("#legend")).to_contain_text("bread, ham")
    page.go_back()
    expect(rows).to_have_text(["ham", "bread, ham"])
    page.go_back()
    page.go_back()
    expect(search).to_have_value("HAM")
    page.go_back()
    expect(rows).to_have_count(len(COUNTS))

    slider, stops = page.get_by_role("slider", name="Least support"), []
    for stop in range(1, int(slider.get_attribute("max")) + 1):
        slider.fill(str(stop))
        stops.append(slider.get_attribute("aria-valuetext"))
    assert stops == ["0.2%", "0.5%", "1%", "2%", "5%", "10%", "20%", "50%"]


def test_rules_and_companions_of_an_item(url, board, page):
    fill(board, shop(rules=Rules()))
    page.goto(url)
    page.locator("#explorer").get_by_role("link", name="bread").first.click()
    rows = page.locator("#explorer tbody tr")
    expect(rows).to_contain_text(["milk20050.0%1.33", "ham8020.0%1.60"])

    page.get_by_role("link", name="Rules").click()
    page.get_by_label("Side of the rule").select_option("then")
    expect(rows).to_contain_text(["milkbread200", "hambread80"])
    page.get_by_role("button", name="Conf.").click()
    expect(rows).to_contain_text(["hambread80", "milkbread200"])
    with page.expect_download() as started:
        page.locator("#explorer").get_by_text("Download CSV").click()
    saved = csv.DictReader(started.value.path().read_text("utf-8-sig").splitlines())
    assert [(r["antecedents"], r["count"]) for r in saved] == [
        ('["ham"]', "80"),
        ('["milk"]', "200"),
    ]

    page.get_by_label("Least confidence").fill("90")
    expect(page.locator("#explorer .empty")).to_contain_text("confidence of 90% or more")


def test_a_selection_and_the_focus_outlast_an_update(url, board, page):
    fill(board, shop())
    page.goto(f"{url}?stream=all&table=rules")
    twin = page.locator("#explorer").get_by_label("Chart bread, milk").last
    twin.focus()
    update(page, board, shop(101, COUNTS | {("ice", "lime"): 21}))
    expect(page.locator("#explorer")).to_contain_text("icelime21")
    expect(twin).to_be_focused()

    page.get_by_role("link", name="Itemsets").click()
    expect(page.locator(ROWS)).to_have_count(len(COUNTS))
    page.locator("#explorer tbody").select_text()
    with page.expect_response("**/table?*"):
        update(page, board, shop(102, {("tea",): 5}))
    expect(page.get_by_role("button", name="Paused")).to_be_visible()
    assert "bread, milk\t200\t25.0%\nham\t100\t12.5%" in page.evaluate("getSelection().toString()")
    page.get_by_role("button", name="Paused").click()
    refresh(page)
    expect(page.locator(ROWS)).to_have_text(["tea"])


def test_every_row_and_item_of_a_large_snapshot_can_be_reached(url, board, page):
    long = tuple(f"part {n:02}" for n in range(30))
    fill(board, shop(counts={(f"item {n:06}",): 100_002 - n for n in range(100_000)} | {long: 1}))
    page.goto(url)
    page.get_by_label("Last page").click()
    expect(page.locator(".pages")).to_contain_text("100,001 of 100,001")
    page.get_by_text("18 more").click()
    expect(page.locator("#explorer .chip")).to_have_text(list(long))
    page.get_by_label("Search items").fill("099999")
    expect(page.locator(ROWS)).to_have_text(["item 099999"])


def test_names_stay_text(url, board, page):
    name = '<b id="markup">"&amp;</b>#?'
    counts = {(name,): 5, (name, "tea"): 4}
    fill(board, shop(counts=counts, stream=name), moved(90, (name,), name))
    page.goto(url)
    page.locator("#streams").get_by_role("link", name=name).click()
    for place in "h1", "#explorer .chip", "#drifts .chip", "#causes .chip", "#legend bdi":
        expect(page.locator(place).first).to_have_text(name)
    page.locator("#causes .chip").click()
    expect(page.locator(ROWS)).to_have_text(["tea"])
    expect(page.locator("#markup")).to_have_count(0)


def test_copied_names_stay_text(url, board, page):
    names = ["=1+1", "007", '"=2"', "a\t=3\n@4", "tea"]
    fill(board, shop(counts={(name,): 8 for name in names}), moved(90, ("-5+5",)))
    page.goto(url)
    expect(page.locator(ROWS)).to_have_count(len(names))
    page.context.grant_permissions(["clipboard-read"])

    def copied(place):
        page.locator(place).select_text()
        page.keyboard.press("ControlOrMeta+c")
        kinds = page.evaluate("navigator.clipboard.read().then(([copy]) => copy.types)")
        assert kinds == ["text/plain"]
        return page.evaluate("navigator.clipboard.readText()").splitlines()

    rows = [line.split("\t") for line in copied("#explorer tbody")]
    assert {row[0] for row in rows} == {"'=1+1", "'007", '\'"=2"', "a =3 @4", "tea"}
    assert {tuple(row[1:]) for row in rows} == {("8", "50.0%")}
    cells = [cell.strip() for line in copied("main") for cell in line.split("\t")]
    assert {"'=1+1", "'-5+5"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith(tuple('=+-@"'))]


def test_half_a_character_in_the_address_is_no_lost_connection(url, board, page):
    fill(board, shop())
    page.goto(f'{url}?stream=all&items=["%5Cud800"]&lines=[["%5Cud800"]]&search={"a" * 199}🍎')
    expect(page.locator("#explorer .empty")).to_contain_text("No such itemset")


@pytest.mark.parametrize("width", [390, 1280])
def test_long_names_are_whole_and_the_drifts_are_on_the_first_screen(url, board, page, width):
    names = tuple(f"SET OF 3 CAKE TINS WITH A PANTRY DESIGN {'X' * 60} {n}" for n in range(3))
    fill(board, shop(counts={names: 9}), moved(90, names[:1]))
    page.set_viewport_size({"width": width, "height": 800})
    for table in "itemsets", "rules":
        page.goto(f"{url}?stream=all&table={table}")
        expect(page.locator(ROWS).first).to_be_visible()
        expect(page.locator("#drifts li")).to_be_in_viewport()
        cut = "all => all.filter(box => box.scrollWidth > box.clientWidth).length"
        assert page.locator("html, .scroll, .drifts").evaluate_all(cut) == 0


def test_an_empty_window_is_shown_as_empty(url, board, page):
    fill(board, replace(snapshot(0), itemsets=closed_itemsets([]), rules=Rules(), time=None))
    for table in "itemsets", "rules":
        page.goto(f"{url}?stream=all&table={table}")
        expect(page.locator("#explorer .empty")).to_contain_text("No such")
        assert "NaN" not in page.content()
