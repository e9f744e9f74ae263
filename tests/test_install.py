"""A newcomer's install: unpinned, into a clean environment, outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_after_an_install(source, tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path)

    run(sys.executable, "-m", "venv", "venv")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("venv/bin/pip", "wheel", "--no-deps", ROOT)
        [package] = tmp_path.glob("driftset-*.whl")
    run("venv/bin/pip", "install", package)
    output = run("venv/bin/driftset", "demo", "--baskets", "20000", "--json")
    messages = list(map(json.loads, output.splitlines()))
    assert [m["position"] for m in messages if m["type"] == "snapshot"][-1] == 20_000
