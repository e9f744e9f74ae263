"""Each place where Numba is entered privately, so that an upgrade which moves one is noticed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from llvmlite import binding

import driftset
from driftset.jit import has_feature, hot, struct, subkernel

compiled_only = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="the JIT is off")


@hot
def before(values, index):
    return values[index - 1]


@numba.njit
def three_before(values, small, large):
    return before(values, 1), before(values, small[0]), before(values, large)


def call_before():
    return three_before(np.array([10, 20, 30]), np.array([2], np.int32), 0)


def test_a_negative_index_counts_from_the_end():
    assert call_before() == (10, 20, 30)


@compiled_only
def test_a_callee_is_compiled_once_and_only_to_unoptimised_ir():
    call_before()
    (result,) = before.overloads.values()
    assert result.library.get_pointer_to_function(result.fndesc.mangled_name) == 0
    assert result.fndesc.env_name in result.library.get_llvm_str()
    assert "nofree" not in result.library.get_llvm_str()  # which the optimiser would infer


@compiled_only
def test_a_hot_function_cannot_allocate():
    allocate = hot(lambda: len(np.zeros(3)))
    with pytest.raises(numba.errors.NumbaError, match="NRT required"):
        numba.njit(lambda: allocate())()


@struct
class Box:
    cells: np.ndarray


@subkernel
def refill(box, size):
    box.cells = np.arange(size)


@hot
def last_after_refill(box, size):
    refill(box, size)
    return box.cells[-1]


def test_a_struct_lets_go_of_the_array_that_it_replaces():
    first = np.zeros(1, np.int64)
    references = sys.getrefcount(first)
    box = numba.njit(lambda cells: Box(cells))(first)
    assert sys.getrefcount(first) == references + 1
    assert numba.njit(lambda box: last_after_refill(box, 5))(box) == 4
    assert sys.getrefcount(first) == references


@pytest.mark.skipif(numba.config.CPU_FEATURES is not None, reason="not compiling for this machine")
def test_the_features_are_this_processors():
    for name, present in binding.get_host_cpu_features().items():
        assert has_feature(name) == present


CALLER = """
from driftset.jit import kernel
from driftset.middle import value

@kernel
def answer():
    return value()

print(answer(), answer.stats.cache_hits.total())
"""
MIDDLE = """
import driftset.leaf
from driftset.jit import hot

CONSTANT = driftset.leaf.VALUE

@hot
def value():
    return CONSTANT
"""


@compiled_only
def test_an_edit_two_imports_away_invalidates_a_cached_kernel(tmp_path):
    source, package = Path(driftset.__file__).parent, tmp_path / "driftset"
    shutil.copytree(source / "jit", package / "jit")
    shutil.copy(source / "arrays.py", package)
    for name, text in {"__init__": "", "caller": CALLER, "middle": MIDDLE}.items():
        (package / f"{name}.py").write_text(text)
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}

    def run(value):
        (package / "leaf.py").write_text(f"VALUE = {value}")
        command = [sys.executable, "-B", "-c", "import driftset.caller"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
