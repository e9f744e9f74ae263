"""Installs or builds the programs that the worker is compared with."""

import os
import subprocess
import sys
from pathlib import Path

from driftset.testing.jars import LOGGER, maven_jars
from driftset.testing.worker import DRIFTSET

ROOT = Path(__file__).parents[1]
QUIX = ROOT / ".venv-quix"
STREAMS_VERSION = "4.1.2"


def quix_python() -> str:
    python = str(QUIX / "bin" / "python")
    if not QUIX.is_dir():
        subprocess.run([sys.executable, "-m", "venv", QUIX], check=True)
    subprocess.run([python, "-m", "pip", "-qq", "install", "quixstreams", "pyfim"], check=True)
    return python


def streams_command(folder: Path) -> list[str]:
    """Runs StreamsPeer.java, with Java's full compiler and its cheapest garbage collector."""
    streams = f"org.apache.kafka:kafka-streams:{STREAMS_VERSION}"
    jars = maven_jars(f"streams-{STREAMS_VERSION}", streams, LOGGER) / "*"
    source = Path(__file__).with_name("StreamsPeer.java")
    subprocess.run(["javac", "-cp", jars, "-d", folder, source], check=True)
    return ["java", "-Xmx1g", "-XX:+UseSerialGC", "-cp", f"{jars}:{folder}", "StreamsPeer"]


def revision_environment(revision: str, folder: Path) -> dict[str, str]:
    """The variables under which `driftset` is that of a git revision, with its kernels compiled."""
    archive = subprocess.check_output(["git", "archive", revision, "worker"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    paths = filter(None, [str(folder / "worker"), os.getenv("PYTHONPATH")])
    env = {"PYTHONPATH": os.pathsep.join(paths)}
    subprocess.run([*DRIFTSET, "compile"], env=os.environ | env, check=True)
    return env
