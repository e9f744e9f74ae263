"""The page in headless Chromium."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from driftset.dashboard.board import Board
from driftset.dashboard.server import serve_board
from driftset.results.rules import Rules
from driftset.settings.output import DashboardSettings
from tests.results.samples import closed_itemsets, drift, mining, snapshot

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=30_000)

COUNTS = {("bread",): 400, ("milk",): 300, ("bread", "milk"): 200, ("ice", "lime"): 20}


@pytest.fixture
def board():
    return Board("shop")


@pytest.fixture
def url(board):
    with serve_board(board, DashboardSettings(listen="127.0.0.1:0")) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(url, browser):
    """No test may cause an error in the page, or a request to anywhere else."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(url) or problems.append(request))
    yield page
    page.close()
    assert problems == []


def test_the_page_follows_the_stream_and_its_controls(url, board, page):
    page.goto(url)
    expect(page.locator("#status")).to_have_text("Live")
    expect(page.get_by_text("Waiting for the first snapshot")).to_be_visible()

    board.add(snapshot(50, counts=COUNTS))
    for message in snapshot(100, counts=COUNTS), drift(), mining(), snapshot(stream="north"):
        board.add(message)
    rows = page.locator("#itemsets tbody .items")
    expect(rows).to_have_text(["bread", "milk", "breadmilk", "icelime"])
    expect(page.locator("#rules tbody tr")).to_contain_text(["bread→milk100.0%2.0"])
    expect(page.locator("#chart .marker")).to_have_text("Drift 1")
    expect(page.locator("#drifts h3")).to_have_text(["Rose", "Fell", "Found by the genetic search"])
    expect(page.locator("#drifts li")).to_contain_text(["icelime0.20% → 14.0%", "soup", "mixer 0"])

    expect(page.locator("#chart .line")).to_have_count(4)
    rows.first.click()
    expect(page.locator("#legend .items")).to_have_text(["ice, lime", "milk", "bread, milk"])
    page.locator("#chart").hover()
    expect(page.locator(".tooltip")).to_contain_text("milk37.5%")

    page.get_by_label("Search items").fill("MIL")
    expect(rows).to_have_text(["milk", "breadmilk"])
    page.get_by_label("Two or more items").check()
    expect(rows).to_have_text(["breadmilk"])
    page.get_by_label("Two or more items").uncheck()
    page.get_by_label("Search items").fill("")
    page.get_by_role("slider").fill("200")
    expect(rows).to_have_text(["bread"])

    page.get_by_label("Stream").select_option("north")
    expect(rows).to_contain_text(["item 000000"])
    expect(page.locator("#drifts")).to_have_text("No drift so far.")

    board.problem = "cannot read shop.itemsets"
    expect(page.locator("#status")).to_have_text(board.problem)


def test_names_stay_text(url, board, page):
    name = '<b id="markup">"&amp;</b>'
    board.add(snapshot(stream=name, counts={(name,): 5}))
    board.add(drift(stream=name, items=(name,)))
    page.goto(url)
    for place in "#stream option", "#itemsets .chip", "#drifts .chip", "#legend .items":
        expect(page.locator(place).first).to_have_text(name)
    page.locator("#chart").hover()
    expect(page.locator(".tooltip")).to_contain_text(name)
    expect(page.locator("#markup")).to_have_count(0)


def test_a_large_snapshot_puts_only_the_rows_in_view_on_the_page(url, board, page):
    board.add(snapshot(rows=100_000))
    page.goto(url)
    expect(page.locator("#itemsets .total")).to_have_text("100,000")
    page.get_by_text("Show more").click()
    expect(page.locator("#itemsets tbody tr")).to_have_count(30)
    page.get_by_label("Search items").fill("099999")
    expect(page.locator("#itemsets .chip")).to_have_text(["item 099999"])


def test_an_empty_window_is_shown_as_empty(url, board, page):
    board.add(replace(snapshot(0), itemsets=closed_itemsets([]), rules=Rules(), time=None))
    page.goto(url)
    expect(page.get_by_text("Nothing is frequent")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("NaN")
