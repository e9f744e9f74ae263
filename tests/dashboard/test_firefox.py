"""A smoke test in Firefox, through WebDriver BiDi, which it speaks without a driver."""

import asyncio
import json
import re
import shutil
from itertools import count

import aiohttp
import pytest

from driftset.testing.process import Process
from tests.dashboard.samples import fill, incident, shop

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not FIREFOX, reason="needs firefox on PATH")]

# It looks up no name, so it can reach nothing but the page.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.connectivity-service.enabled": False,
}
VISIT = """(async () => {
  const find = async (selector) => {
    while (!document.querySelector(selector)) await new Promise((done) => setTimeout(done, 50));
    return document.querySelector(selector);
  };
  (await find("#explorer a.chip")).click();
  const companion = await find("#explorer.companions tbody .chip");
  (await find(".plots")).dispatchEvent(new KeyboardEvent("keydown", { key: "Home" }));
  await find(".plots[aria-valuenow='0']");
  getSelection().selectAllChildren(await find("#explorer tbody"));
  return JSON.stringify({
    companion: companion.textContent,
    rate: (await find("#rate")).textContent,
    began: (await find(".times dd")).textContent,
    copied: getSelection().toString().trim().split(/\\s*\\n\\s*/)[0],
    drawn: (await find(".series path")).getBBox().width > 100,
    styled: getComputedStyle(await find(".badge")).backgroundColor !== "rgba(0, 0, 0, 0)",
  });
})()"""


async def visit(address, url):
    async with aiohttp.ClientSession() as http, http.ws_connect(f"{address}/session") as socket:
        numbers = count()

        async def call(method, **params):
            await socket.send_json({"id": next(numbers), "method": method, "params": params})
            answer = await socket.receive_json(timeout=120)
            assert answer["type"] == "success", answer
            return answer["result"]

        await call("session.new", capabilities={})
        tab = (await call("browsingContext.create", type="tab"))["context"]
        await call("browsingContext.navigate", context=tab, url=url, wait="complete")
        target = {"context": tab}
        return await call("script.evaluate", expression=VISIT, target=target, awaitPromise=True)


def test_the_page_works_in_firefox(url, board, tmp_path):
    fill(board, shop(50, target_count=8), incident(90), shop(target_count=56))
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--profile", str(tmp_path), "--remote-debugging-port", "0"]
    with Process(command, tmp_path / "log") as firefox:
        firefox.wait_until(lambda: "ws://" in firefox.log, "it listens")
        address = re.search(r"ws://\S+", firefox.log)[0]
        outcome = asyncio.run(visit(address, f"{url}?stream=all&zone=utc"))
    assert json.loads(outcome["result"]["value"]) == {
        "companion": "milk",
        "rate": "Target rate 1.0%",
        "began": "1 Mar 2026, 11:20:00 UTC, basket 80",
        "copied": "milk\t200\t50.0%\t1.33\N{MULTIPLICATION SIGN}",
        "drawn": True,
        "styled": True,
    }
