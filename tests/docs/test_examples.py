"""Each page's examples run as written, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from docs import options

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run.*-->\n)?```(python|console)\n((?s:.*?))^```", re.MULTILINE)


def examples(page, language):
    blocks = BLOCK.findall(page.read_text())
    return "".join(text for skip, kind, text in blocks if kind == language and not skip)


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page, "console") or examples(page, "python")],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path):
    commands = re.findall(r"^\$ (.*)", examples(page, "console").replace("\\\n", ""), re.MULTILINE)
    run(["bash", "-ec", "\n".join(commands)], tmp_path)
    script = tmp_path / "test_example.py"
    script.write_text(code := examples(page, "python"))
    run([sys.executable, *(["-m", "pytest"] if "def test_" in code else []), script], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_option_tables_are_current():
    assert options.PAGE.read_text() == options.page(), "run python -m docs.options"
