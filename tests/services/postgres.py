"""A PostgreSQL server in a temporary folder, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import orjson

from driftset.testing.process import Process
from driftset.testing.support import UnavailableError, free_port

USER = "postgres"


class Database:
    """The superuser `postgres` needs no password."""

    def __init__(self, programs, port, name="postgres"):
        self._programs, self.port, self.name = programs, port, name

    def run(self, sql):
        """Runs statements, each in a transaction of its own unless they say BEGIN."""
        where = ["-h", "127.0.0.1", "-p", str(self.port), "-U", USER, "-d", self.name]
        command = [self._programs / "psql", *where, "-XqAt", "--set=ON_ERROR_STOP=1"]
        result = subprocess.run(command, input=sql, capture_output=True, encoding="utf-8")
        if result.returncode:
            raise RuntimeError(result.stderr)
        return result.stdout

    def rows(self, query):
        """A dict for each row."""
        return orjson.loads(self.run(f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q"))

    def has_table(self, name):
        return self.run(f"SELECT to_regclass('{name}') IS NOT NULL").strip() == "t"

    def create_database(self, name):
        self.run(f"CREATE DATABASE {name}")
        return Database(self._programs, self.port, name)


@contextmanager
def postgres_server():
    programs, port = _programs(), free_port()
    with tempfile.TemporaryDirectory(prefix="driftset-postgres-") as folder:
        as_owner = []
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, USER)
            as_owner = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
        data = f"--pgdata={folder}/data"
        options = [f"--username={USER}", "--auth=trust", "--no-sync", "-E", "UTF8", "--no-locale"]
        initdb = [*as_owner, programs / "initdb", data, *options]
        subprocess.run(initdb, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        command = [*as_owner, f"{programs}/postgres", "-D", f"{folder}/data", f"--port={port}"]
        command += ["--listen_addresses=127.0.0.1", "--unix_socket_directories="]
        command += ["--wal_level=logical", "--fsync=off"]
        with Process(command, Path(folder, "log")) as server:
            try:
                server.wait_until(lambda: "ready to accept" in server.log, "PostgreSQL serves")
                yield Database(programs, port)
            finally:
                server.child.send_signal(signal.SIGQUIT)  # which also ends its children
                server.wait()


def _programs():
    """Debian keeps the server's programs off the PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        raise UnavailableError("PostgreSQL is not installed")
    return Path(found[0]).resolve().parent
