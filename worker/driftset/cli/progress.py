"""Reading a file for a command, with a progress bar on a terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from driftset.settings.input import FileSettings, InputSettings
from driftset.settings.views import View

if TYPE_CHECKING:
    from driftset.baskets.decoded import Decoded

file_argument = click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))


class ProgressBar:
    """Call it with the number of bytes read. It shows only for a regular file, on a terminal."""

    def __init__(self, path: str | Path) -> None:
        self._bar = None
        if sys.stderr.isatty() and Path(path).is_file():
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._task = self._bar.add_task("Reading", total=Path(path).stat().st_size)

    def __call__(self, done: int) -> None:
        if self._bar is not None:
            self._bar.update(self._task, completed=done)
            self._bar.start()

    def clear(self) -> None:
        """Make way for other output, until there is more progress."""
        if self._bar is not None:
            self._bar.live.stop()


@contextmanager
def progress_bar(path: str | Path) -> Iterator[ProgressBar]:
    bar = ProgressBar(path)
    try:
        yield bar
    finally:
        bar.clear()


def read_with_progress(
    path: str | Path,
    settings: InputSettings,
    files: FileSettings,
    *,
    timed: bool,
    views: Sequence[View] = (),
) -> Iterator["Decoded"]:
    from driftset.baskets.files.read import read_file

    with progress_bar(path) as on_progress:
        yield from read_file(
            path, settings, files, timed=timed, on_progress=on_progress, views=views
        )
