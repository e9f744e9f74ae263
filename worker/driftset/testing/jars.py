"""The jars of Apache Kafka and its tools, fetched once by Maven."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from driftset.testing.support import UnavailableError

KAFKA_VERSION = "4.1.1"
LOGGER = "org.slf4j:slf4j-simple:1.7.36"
LEAST_JAVA = 17

_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>driftset</groupId><artifactId>test-jars</artifactId><version>1</version>
<dependencies>{}</dependencies></project>"""
_DEPENDENCY = """<dependency>
<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"""


def kafka_classpath() -> str:
    broker = f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}"
    return str(maven_jars(f"kafka-{KAFKA_VERSION}", broker, LOGGER) / "*")


@cache
def maven_jars(name: str, *artifacts: str) -> Path:
    """A cached folder of these `GROUP:ARTIFACT:VERSION` and all that they depend on."""
    _check_java()
    folder = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache", "driftset", name)
    if not folder.is_dir():
        _fetch(folder, _POM.format("".join(_DEPENDENCY.format(*a.split(":")) for a in artifacts)))
    return folder


def _check_java() -> None:
    if not shutil.which("java"):
        raise UnavailableError("Java is not installed")
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', banner)
    if not version or int(version[1]) < LEAST_JAVA:
        raise UnavailableError(f"Kafka {KAFKA_VERSION} needs Java {LEAST_JAVA} or later")


def _fetch(folder: Path, pom: str) -> None:
    """The folder appears whole or not at all, so that test processes may race for it."""
    maven = shutil.which("mvn")
    if not maven:
        raise UnavailableError("Maven is not installed")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        Path(scratch, "pom.xml").write_text(pom)
        command = [maven, "--batch-mode", "--quiet", _COPY_DEPENDENCIES, "-DoutputDirectory=jars"]
        run = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        if run.returncode == 0:
            with suppress(OSError):
                Path(scratch, "jars").rename(folder)
    if not folder.is_dir():
        reason = (run.stdout + run.stderr).strip().partition("\n")[0]
        raise UnavailableError(f"Maven could not fetch {folder.name}: {reason}")
