import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from driftset.dashboard.board import Board
from driftset.dashboard.server import serve_board
from driftset.settings.output import DashboardSettings

expect.set_options(timeout=60_000)


@pytest.fixture
def board():
    return Board("shop")


@pytest.fixture
def url(board):
    with serve_board(board, DashboardSettings(listen="127.0.0.1:0")) as url:
        yield url


@pytest.fixture(scope="module")  # no longer: Playwright holds the thread's event loop
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def context(browser):
    size = {"width": 1280, "height": 800}
    return browser.new_context(viewport=size, timezone_id="Europe/Berlin", has_touch=True)


@pytest.fixture
def page(context):
    """No test may cause an error in the page, or a request to another host."""
    page, problems = context.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", problems.append)
    page.on("console", lambda note: "net::ERR" in note.text or problems.append(note.text))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or problems.append(asked.url))
    yield page
    page.close()
    assert problems == []
