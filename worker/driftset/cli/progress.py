"""Reading a file for a command, with a progress bar on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from driftset.settings.input import FileSettings, InputSettings

if TYPE_CHECKING:
    from driftset.baskets.decoded import Decoded

file_argument = click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))


@contextmanager
def progress_bar(path: str | Path) -> Iterator[Callable[[int], None] | None]:
    """Gives a function to call with the number of bytes read, or None if no bar can be shown."""
    if not (sys.stderr.isatty() and Path(path).is_file()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Results printed to the same terminal must go above the bar; piped ones must stay piped.
    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Reading", total=Path(path).stat().st_size)
        yield lambda done: bar.update(task, completed=done)


def read_with_progress(
    path: str | Path, settings: InputSettings, files: FileSettings, *, timed: bool
) -> Iterator["Decoded"]:
    from driftset.baskets.files import read_file

    with progress_bar(path) as on_progress:
        yield from read_file(path, settings, files, timed=timed, on_progress=on_progress)
