"""The parts cover every kernel, and a missing kernel starts the processes that compile them."""

import subprocess
import sys
import time

import numba
import pytest

from driftset import Miner
from driftset.compilation import in_parallel, parts_for, processes
from driftset.mining.diu import maintenance
from driftset.mining.diu.costs import Planner
from driftset.settings.drift import DriftSettings
from driftset.settings.input import InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.views import View

CENSUS = """
import importlib, pathlib, re
import driftset
from driftset.compilation import compile_kernels

compile_kernels()
root = pathlib.Path(driftset.__file__).parent
for path in root.rglob("*.py"):
    for name in re.findall(r"@kernel\\ndef (\\w+)", path.read_text()):
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        print(f"{module}.{name}", len(getattr(importlib.import_module(module), name).signatures))
"""

# Stands in for `driftset compile --part`: it notes its part once the test lets it.
CHILD = """
import pathlib, sys, time
folder, part = pathlib.Path(sys.argv[1]), sys.argv[2]
while part == "slide" and not (folder / "go").exists():
    time.sleep(0.01)
(folder / part).touch()
"""


def test_the_parts_compile_each_kernel_for_one_signature():
    """With two, processes that write the cache at once could mix them up."""
    lines = subprocess.check_output([sys.executable, "-c", CENSUS], text=True).splitlines()
    assert len(lines) > 30
    assert [line for line in lines if not line.endswith(" 1")] == []


def test_only_what_the_options_use_comes_first():
    plain = View("a", InputSettings(), MiningSettings(), DriftSettings(detector="off"))
    assert parts_for([plain], None) == ["rebuild", "window"]
    source, mining = InputSettings(target=["status>=500"]), MiningSettings(rules=True, window="1h")
    everything = parts_for([plain, View("b", source, mining, DriftSettings())], 5)
    assert set(everything) == {"rebuild", "window", "scan", "rules", "edits", "related", "causes"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_COMMAND", [sys.executable, "-c", CHILD, str(tmp_path)])
    monkeypatch.setattr(processes, "_cores", lambda: 2)
    yield tmp_path
    (tmp_path / "go").touch()


def miss_the_cache():
    assert numba.njit(lambda: 7)() == 7


def wait_for_the_background():
    deadline = time.monotonic() + 60
    while Planner.only_rebuild:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_nothing_starts_while_all_is_cached(folder):
    with in_parallel(["rebuild"]) as compilation:
        pass
    miss_the_cache()
    assert not compilation.started


def test_a_miss_waits_for_the_first_parts_and_results_do_without_the_rest(
    folder, caplog, monkeypatch
):
    miner = Miner(window=1_000, min_count=1)
    miner.add_many([["a", "b"]] * 1_000)
    assert miner.itemset_count == 1
    caplog.clear()
    with in_parallel(["rebuild", "scan"], ["slide"]):
        miss_the_cache()
    assert {path.name for path in folder.iterdir()} == {"rebuild", "scan"}
    assert [text[:22] for text in caplog.messages] == [f"Compiling: {n} of 2 done" for n in (1, 2)]

    monkeypatch.delattr(maintenance, "new_slider")
    monkeypatch.delattr(maintenance, "new_counters")
    miner.add(["a"])
    assert miner.itemsets().counts == {("a",): 1_000, ("a", "b"): 999}
    (folder / "go").touch()
    wait_for_the_background()


@pytest.mark.parametrize("command", [["/no/such/python"], [sys.executable, "-c", "exit(1)"]])
def test_it_carries_on_when_the_processes_fail(folder, monkeypatch, command):
    monkeypatch.setattr(processes, "_COMMAND", command)
    with in_parallel(["rebuild", "scan", "rules"], ["slide"]) as compilation:
        miss_the_cache()
    assert compilation.started
    wait_for_the_background()
