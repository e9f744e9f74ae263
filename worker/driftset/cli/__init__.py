"""The `driftset` command. A subcommand's module is imported only when it is called."""

import atexit
import errno
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import cast

import click

from driftset.errors import DriftsetError
from driftset.text import printable

SUMMARIES = {
    "demo": "Run the real worker on an embedded broker, with a live view.",
    "worker": "Mine Kafka topics and publish itemsets and drift events.",
    "mine": "Run the same pipeline on a file, without Kafka.",
    "evolve": "Run the genetic algorithm alone on a file's last window.",
    "feed": "Publish a file's baskets to a topic.",
    "generate": "Write a synthetic stream with drift.",
    "watch": "Follow the output topics in the terminal.",
    "dashboard": "Follow the output topics in a browser.",
    "alert": "Forward drift events to Alertmanager or a webhook.",
    "reset": "Discard an app's state, so that it starts over.",
    "compile": "Compile the kernels now rather than on first use.",
}
_NO_ROOM = {code: os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            return None
        return cast(click.Command, getattr(import_module(f"driftset.cli.{cmd_name}"), cmd_name))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUMMARIES.items()))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="driftset")
def driftset() -> None:
    """Exact closed itemsets and drift events from streams of baskets."""


def main() -> None:
    _lighten_process()
    for name in [name for name in os.environ if name.startswith(("FAUST_", "F_"))]:
        del os.environ[name]  # Faust reads these when it is imported
    unwritable = _NO_ROOM if sys.stdout else _NO_ROOM | {errno.EBADF: "standard output is closed"}
    _replace_closed_streams()
    try:
        _run()
    except click.ClickException as error:
        _refuse(error.format_message())
    except DriftsetError as error:
        _refuse(str(error))
    except click.Abort:
        sys.exit(130)
    except OSError as error:
        if error.errno not in unwritable:
            raise
        with suppress(OSError):  # or Python would try again at the exit
            sys.stdout.close()
        _refuse(f"cannot write {error.filename or 'the output'}: {unwritable[error.errno]}")


def _run() -> None:
    try:
        sys.exit(driftset(prog_name="driftset", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())


def _replace_closed_streams() -> None:
    """Python leaves None for a closed stream. Using input or output must fail, but not logging."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="replace")


def _lighten_process() -> None:
    # Nothing here does linear algebra, for which Numba would load SciPy and NumPy start threads.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and batches make many objects and few cycles, and a last collection delays the exit.
    gc.set_threshold(200_000, 5, 5)
    atexit.register(gc.freeze)


def _refuse(reason: str) -> None:
    click.echo(f"driftset: {printable(reason)}", err=True)
    sys.exit(2)
