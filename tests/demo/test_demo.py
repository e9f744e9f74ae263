import json
import os
import pty
import signal
import subprocess
from contextlib import suppress
from urllib.request import urlopen

import pytest

from driftset.kafka.embedded import PARTITION_BYTES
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


def test_a_drift_is_caught_and_explained_and_the_demo_ends():
    found = messages(*DEMO, "--baskets=20000")
    assert last_snapshots(found)["all"]["position"] == 20_000
    [drift] = of_type("drift", found)
    assert 15_000 < drift["position"] < 16_000
    searches = {mining["trigger"]: mining for mining in of_type("mining", found)}
    assert searches.keys() == {"filled", "drift"}
    assert searches["drift"]["drift_id"] == drift["id"]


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


def test_a_terminal_gets_the_live_view_and_ctrl_c_ends_it_cleanly():
    port = free_port()
    terminal, screen = pty.openpty()
    command = [*DRIFTSET, "demo", f"--listen=127.0.0.1:{port}", "--rate=10000"]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
    with subprocess.Popen(command, stdout=screen, stderr=subprocess.PIPE, env=env) as demo:
        try:
            os.close(screen)
            while b"drifts: 1" not in os.read(terminal, 1 << 20):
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
