"""Writes the tables of configuration.md from the settings: `python -m docs.options`."""

from collections import defaultdict
from importlib import import_module
from pathlib import Path

import click

from driftset.cli import SUMMARIES

PAGE = Path(__file__).with_name("configuration.md")
MARK = "<!-- From here on, written by `python -m docs.options`. -->\n"


def page() -> str:
    sections: defaultdict[str, dict[str, click.Option]] = defaultdict(dict)
    users: defaultdict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(["worker", "mine", *SUMMARIES]):
        command = getattr(import_module(f"driftset.cli.{name}"), name)
        for option in command.params:
            if group := getattr(option, "group", None):
                section = group.__name__.removesuffix("Settings")
                sections[section][option.name] = option
                if name not in users[section]:
                    users[section].append(name)
    tables = (_table(title, users[title], options) for title, options in sections.items())
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(tables)


def _table(title: str, commands: list[str], options: dict[str, click.Option]) -> str:
    lines = [f"\n## {title}\n", "For " + ", ".join(f"`{name}`" for name in commands) + ".\n"]
    lines += ["| Option | Meaning |", "|---|---|"]
    for option in options.values():
        value = "" if option.is_flag else f" {option.metavar}"
        name = option.envvar if option.hidden else option.opts[0] + value
        cells = (f"`{name}`", str(option.help).replace("*", r"\*"))
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
