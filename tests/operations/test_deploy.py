"""The deployment files and the manual name only options and metrics that exist."""

import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
import yaml
from prometheus_client import REGISTRY

from driftset.cli.options import all_groups

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def command_lines():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    yield from (services[name]["command"] for name in ("worker", "dashboard"))
    yield from (part.split()[1:] for part in services["feeder"]["command"][0].split("|"))
    for role in ("miner", "genetic", "dashboard"):
        deployment = yaml.safe_load((DEPLOY / "kubernetes" / f"{role}.yaml").read_text())
        yield deployment["spec"]["template"]["spec"]["containers"][0]["args"]


def metrics_in(path):
    return set(re.findall(r"\bdriftset_[a-z_]+", path.read_text()))


@pytest.mark.parametrize("line", list(command_lines()), ids=" ".join)
def test_commands_parse(line):
    name, *arguments = line
    command = getattr(import_module(f"driftset.cli.{name}"), name)
    assert command.make_context(name, arguments).args == []


def test_variables_are_options():
    known = {f"DRIFTSET_{name.upper()}" for group in all_groups() for name in group.model_fields}
    texts = (path.read_text() for path in DEPLOY.rglob("*.yaml"))
    used = {name for text in texts for name in re.findall(r"DRIFTSET_\w+", text)}
    assert "DRIFTSET_BROKER" in used
    assert used <= known


def test_the_manual_lists_every_metric_and_alerts_use_no_other():
    import_module("driftset.streaming.process.metrics")
    served = {
        family.name + ("_total" if family.type == "counter" else "")
        for family in REGISTRY.collect()
        if family.name.startswith("driftset_")
    }
    assert metrics_in(ROOT / "docs" / "operations.md") == served
    assert metrics_in(DEPLOY / "prometheus" / "alerts.yaml") <= served


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus's promtool")
def test_the_alerts_fire_as_their_own_tests_say():
    command = ["promtool", "test", "rules", DEPLOY / "prometheus" / "alerts.test.yaml"]
    assert "SUCCESS" in subprocess.check_output(command, text=True)
