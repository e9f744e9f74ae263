"""The image's entry point picks kernels that the processor can run."""

import os
import platform
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding

SCRIPT = Path(__file__).parents[2] / "deploy" / "image.py"
image = runpy.run_path(str(SCRIPT))

WESTMERE = "sse4.2 popcnt"
SANDY_BRIDGE = f"{WESTMERE} avx xsave"
HASWELL = f"{SANDY_BRIDGE} avx2 bmi bmi2 f16c fma lzcnt movbe"
SKYLAKE = f"{HASWELL} avx512f avx512bw avx512cd avx512dq avx512vl"
ICE_LAKE = f"{SKYLAKE} avx512vpopcntdq"
KNIGHTS_MILL = f"{HASWELL} avx512f avx512cd avx512vpopcntdq"

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 processor")


@pytest.mark.parametrize(
    ("flags", "name", "counts_bits"),
    [
        (WESTMERE, None, False),
        (SANDY_BRIDGE, None, False),
        (HASWELL, "x86-64-v3", False),
        (KNIGHTS_MILL, "x86-64-v3", False),
        (SKYLAKE, "x86-64-v4", False),
        (ICE_LAKE, "x86-64-v4", True),
        (ICE_LAKE.replace(" bmi2", ""), None, False),  # a hypervisor may hide any one
    ],
)
def test_the_best_level_that_runs(flags, name, counts_bits):
    chosen = image["best_level"]({flag: flag in flags.split() for flag in ICE_LAKE.split()})
    features = chosen.get("NUMBA_CPU_FEATURES", "").replace("+", " ").replace(",", "").split()
    assert chosen.get("NUMBA_CPU_NAME") == name
    assert set(features) <= set(flags.split())
    assert ("avx512vpopcntdq" in features) == counts_bits


@x86_only
def test_llvm_knows_the_features_by_these_names():
    assert image["LEVELS"][0][1] <= set(binding.get_host_cpu_features())


@x86_only
@pytest.mark.parametrize("target", ["x86-64-v2", "generic"])
def test_the_command_runs_at_the_chosen_level(tmp_path, target):
    (tmp_path / "driftset").write_text('#!/bin/sh\necho "$NUMBA_CPU_NAME" "$@"\n')
    (tmp_path / "driftset").chmod(0o755)
    environment = os.environ | {"PATH": str(tmp_path), "NUMBA_CPU_NAME": target}
    said = subprocess.check_output([sys.executable, SCRIPT, "worker", "--rules"], env=environment)
    best = image["best_level"](binding.get_host_cpu_features()).get("NUMBA_CPU_NAME", target)
    assert said.decode().split() == [target if target == "generic" else best, "worker", "--rules"]


@pytest.mark.slow
@x86_only
def test_after_the_build_nothing_is_left_to_compile(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment |= {
        "NUMBA_CACHE_DIR": str(tmp_path),
        "NUMBA_CPU_NAME": image["BASELINE"],
        "NUMBA_CPU_FEATURES": "",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    subprocess.run([sys.executable, SCRIPT, "--build"], env=environment, check=True)
    for command in ([sys.executable, SCRIPT, "compile"], ["driftset", "compile"]):
        run = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (run.returncode, run.stderr) == (0, "")
