"""The parts cover every kernel, and a missing kernel starts the processes that compile them."""

import importlib
import subprocess
import sys
import time

import pytest

from driftset import Miner
from driftset.baskets import spans
from driftset.baskets.files.regular import regular_columns
from driftset.baskets.files.text import Block
from driftset.compilation import Compilation, compile_kernels, parts_for, processes
from driftset.jit.cache import KernelCache
from driftset.mining.diu import maintenance
from driftset.mining.diu.costs import Planner
from driftset.settings.drift import DriftSettings
from driftset.settings.input import InputSettings
from driftset.settings.mining import MiningSettings
from driftset.settings.views import View

CENSUS = """
import importlib, pathlib, re, sys
import driftset
from driftset.compilation import compile_kernels

compile_kernels()
assert "numba.np.linalg" not in sys.modules, "loading has set up Numba's compiler"
root = pathlib.Path(driftset.__file__).parent
for path in root.rglob("*.py"):
    for name in re.findall(r"@kernel\\ndef (\\w+)", path.read_text()):
        module = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        print(f"{module}.{name}", len(getattr(importlib.import_module(module), name).signatures))
"""

# Stands in for `driftset compile --serve`. It holds `slide` back until the test lets it go.
CHILD = """
import pathlib, sys, time
folder = pathlib.Path(sys.argv[1])
for part in map(str.strip, sys.stdin):
    while part == "slide" and not (folder / "go").exists():
        time.sleep(0.01)
    if part == "scan":
        sys.path.append(sys.argv[1])
        __import__("seven").seven()
    print("done", flush=True)
"""
SEVEN = """
from driftset.jit import kernel

@kernel
def seven():
    return 7
"""


def test_the_parts_compile_each_kernel_for_one_signature():
    """With two, processes that write the cache at once could mix them up."""
    compile_kernels()
    lines = subprocess.check_output([sys.executable, "-c", CENSUS], text=True).splitlines()
    assert len(lines) > 30
    assert [line for line in lines if not line.endswith(" 1")] == []


def test_a_table_needs_no_kernel_beyond_the_parts():
    compile_kernels(["input"])
    assert regular_columns(Block(1, "a,a long cell that is not read\n" * 600), ",", 2, [0])
    assert len(spans._number.signatures) == 1


def test_only_what_the_options_use_comes_first():
    plain = View("a", InputSettings(), MiningSettings(), DriftSettings(detector="off"))
    assert parts_for([plain], None) == ["rebuild", "window"]
    source, mining = InputSettings(target=["status>=500"]), MiningSettings(rules=True, window="1h")
    everything = parts_for([plain, View("b", source, mining, DriftSettings())], 5)
    assert set(everything) == {"rebuild", "window", "scan", "rules", "edits", "related", "causes"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_COMMAND", [sys.executable, "-c", CHILD, str(tmp_path)])
    monkeypatch.setattr(processes, "cores", lambda: 1)
    monkeypatch.setattr(KernelCache, "wait_for_more", None)
    yield tmp_path
    (tmp_path / "go").touch()


@pytest.fixture
def seven(folder, monkeypatch):
    """A kernel that is not cached yet, and belongs to the stand-in's part `scan`."""
    (folder / "seven.py").write_text(SEVEN)
    monkeypatch.syspath_prepend(folder)
    yield importlib.import_module("seven").seven
    del sys.modules["seven"]


def wait_for_the_background():
    deadline = time.monotonic() + 60
    while Planner.only_rebuild:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_nothing_starts_while_all_is_cached(folder):
    compile_kernels(["rebuild"])
    compilation = Compilation(["rebuild"])
    compile_kernels(["rebuild"])
    assert not compilation.started


def test_a_miss_waits_for_its_own_part_and_results_do_without_the_rest(
    folder, seven, caplog, monkeypatch
):
    miner = Miner(window=1_000, min_count=1)
    miner.add_many([["a", "b"]] * 1_000)
    assert miner.itemset_count == 1
    compile_kernels(["rebuild", "window"])
    Compilation(["scan"], ["slide"])
    assert seven() == 7
    assert seven.stats.cache_hits.total() == 1
    assert caplog.messages[-1] == "Compiling: 1 of 1 done (scan)"

    monkeypatch.delattr(maintenance, "new_slider")
    monkeypatch.delattr(maintenance, "new_counters")
    miner.add(["a"])
    assert miner.itemsets().counts == {("a",): 1_000, ("a", "b"): 999}
    (folder / "go").touch()
    wait_for_the_background()


@pytest.mark.parametrize("command", [["/no/such/python"], [sys.executable, "-c", "exit(1)"]])
def test_it_carries_on_when_the_processes_fail(seven, monkeypatch, command):
    monkeypatch.setattr(processes, "_COMMAND", command)
    compilation = Compilation(["rebuild", "scan", "rules"], ["slide"])
    assert seven() == 7
    assert compilation.started
    wait_for_the_background()
