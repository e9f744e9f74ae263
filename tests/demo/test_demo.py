import json
import os
import pty
import re
import signal
import subprocess
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest

from driftset.baskets.synthetic.requests import CAUSES, INCIDENT
from driftset.kafka.embedded import PARTITION_BYTES
from driftset.testing.process import Process
from driftset.testing.support import free_port
from driftset.testing.worker import DRIFTSET

DEMO = [*DRIFTSET, "demo", "--listen=127.0.0.1:0"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def messages(*command):
    result = run(*command, "--json")
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def of_type(kind, found):
    return [message for message in found if message["type"] == kind]


def last_snapshots(found):
    return {snapshot["stream"]: snapshot for snapshot in of_type("snapshot", found)}


def test_both_stories_are_caught_and_explained_and_the_demo_says_that_it_ends():
    result = run(*DEMO, "--baskets=20000", "--json")
    assert (result.returncode, "--stay keeps it up" in result.stderr) == (0, True)
    found = list(map(json.loads, result.stdout.splitlines()))
    positions = {name: snapshot["position"] for name, snapshot in last_snapshots(found).items()}
    assert positions == {"shop/orders": 20_000, "log/requests": 20_000}

    incident, ending, drift = sorted(of_type("drift", found), key=lambda event: event["position"])
    assert 15_000 < drift["position"] < 16_000
    assert abs(incident["change_position"] - INCIDENT.start) < 200
    assert abs(ending["change_position"] - INCIDENT.stop) < 200
    assert ending["resolves"] == incident["id"]
    searches = {m["drift_id"]: m for m in of_type("mining", found) if m["trigger"] == "drift"}
    assert searches[drift["id"]]["causes"]
    assert searches[incident["id"]]["causes"][0]["items"] == list(CAUSES[0])


@pytest.mark.slow
def test_a_file_larger_than_the_broker_keeps_gives_what_mine_gives(tmp_path):
    path = tmp_path / "orders.csv"
    with path.open("w") as file:
        file.write("shop,sold,goods\n")
        for n in range(12_000):
            minute = n // 10 - (600 if n % 1_000 == 999 else 0)  # now and then, one is late
            goods = "|".join(f"{'long name ' * 40}{n % k}" for k in (3, 7, 11))
            file.write(f"{'north' if n % 9 else 'south'},{1_700_000_000 + 60 * minute},{goods}\n")
    assert path.stat().st_size > 2 * PARTITION_BYTES

    options = [path, "--items=goods", "--split=|", "--stream=shop", "--time=sold", "--window=2h"]
    expected = last_snapshots(messages(*DRIFTSET, "mine", *options))
    assert expected.keys() == {"north", "south"}
    assert last_snapshots(messages(*DEMO, *options)) == expected


@pytest.mark.slow
def test_a_terminal_gets_the_live_view_and_ctrl_c_ends_it_cleanly():
    port = free_port()
    terminal, screen = pty.openpty()
    command = [*DRIFTSET, "demo", f"--listen=127.0.0.1:{port}", "--rate=10000"]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
    with subprocess.Popen(command, stdout=screen, stderr=subprocess.PIPE, env=env) as demo:
        try:
            os.close(screen)
            while not re.search(rb"drifts: [1-9]", os.read(terminal, 1 << 20)):
                pass
            with urlopen(f"http://127.0.0.1:{port}/") as page:
                assert b"driftset" in page.read()
            demo.send_signal(signal.SIGINT)
            with suppress(OSError):
                while os.read(terminal, 1 << 20):
                    pass
            assert demo.wait(60) == 0
            assert [line for line in demo.stderr if b"Compiling" not in line][1:] == []
        finally:
            demo.kill()
            os.close(terminal)


@pytest.mark.slow
def test_it_stays_when_told_to(tmp_path):
    (path := tmp_path / "baskets.txt").write_text("tea rye\n" * 10)
    with Process([*DEMO, str(path), "--stay", "--json"], tmp_path / "log") as demo:
        demo.wait_until(lambda: '"position":10' in demo.log, "all is mined")
        time.sleep(5)  # long enough to have ended
        with urlopen(re.search(r"http://\S+", demo.log)[0] + "view") as page:
            assert json.load(page)["streams"] == 1
        assert demo.stop() == 0


@pytest.mark.slow
def test_it_ends_when_its_reader_does(tmp_path):
    (path := tmp_path / "baskets.txt").write_text("tea rye\ntea jam\n" * 500)
    command = [*DEMO, path, "--every=100", "--rate=500"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as demo:
        try:
            assert demo.stdout.readline()
            demo.stdout.close()
            demo.wait(120)
            assert b"Traceback" not in demo.stderr.read()
        finally:
            demo.kill()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["absent.dat"], "absent.dat"), ([os.devnull], "no baskets"), (["--stream=shop"], "FILE")],
)
def test_a_mistake_is_one_line(arguments, cause):
    result = run(*DEMO, *arguments)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2
    assert cause in line
