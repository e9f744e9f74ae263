import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from driftset.cli.generate import generate
from driftset.errors import InputError


def lines(*flags):
    return CliRunner().invoke(generate, flags, catch_exceptions=False).stdout.splitlines()


def test_both_forms_hold_the_same_baskets():
    flags = "--baskets=2500", "--seed=3"
    plain = [{"items": line.split()} for line in lines(*flags)]
    assert plain == list(map(json.loads, lines(*flags, "--json")))
    assert len(plain) == 2_500
    assert lines(*flags) != lines("--baskets=2500")


def test_files_are_concepts(tmp_path):
    (one := tmp_path / "one.dat").write_text("a b\nc\n")
    (two := tmp_path / "two.csv").write_text("x,y\n")
    written = lines(str(one), str(two), "--switch-every=3", "--baskets=7")
    assert written == ["a b", "c", "a b", "x y", "x y", "x y", "c"]


@pytest.mark.parametrize("basket", [["whole milk"], []])
def test_what_plain_lines_would_garble_needs_json(tmp_path, basket):
    (path := tmp_path / "concept.jsonl").write_text(json.dumps({"items": basket}))
    with pytest.raises(InputError, match="only --json"):
        lines(str(path))
    assert json.loads(*lines(str(path), "--json", "--baskets=1")) == {"items": basket}


def test_an_empty_concept_is_named(tmp_path):
    (path := tmp_path / "empty.dat").touch()
    with pytest.raises(InputError, match=r"empty\.dat has no baskets"):
        lines(str(path))


def test_a_closed_pipe_is_quiet():
    command = [sys.executable, "-m", "driftset", "generate"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_seed_and_the_form_come_from_a_configuration_file(tmp_path):
    config = tmp_path / "driftset.toml"
    config.write_text("seed = 3\njson = true\nbaskets = 50\n")
    seeded = lines("--seed=3", "--json", "--baskets=50")
    assert lines("--config", config) == seeded != lines("--json", "--baskets=50")
