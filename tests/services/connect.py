"""Kafka Connect on loopback, with Debezium's PostgreSQL source and its JDBC sink."""

from contextlib import closing
from http.client import HTTPConnection

import orjson

from driftset.testing.cluster import QUICK_START
from driftset.testing.jars import LOGGER, maven_jars
from driftset.testing.process import Process
from driftset.testing.support import free_port
from tests.services.postgres import USER

VERSION = "4.2.0"  # the first whose JsonConverter takes a schema from its settings
JSON = "org.apache.kafka.connect.json.JsonConverter"
PLUGINS = {
    "debezium-postgres-3.6.1": ["io.debezium:debezium-connector-postgres:3.6.1.Final"],
    "debezium-jdbc-3.2.0": [
        "io.debezium:debezium-connector-jdbc:3.2.0.Final",
        # Or its Jackson would load Connect's copies of these, which belong to another Jackson.
        "com.fasterxml.jackson.datatype:jackson-datatype-jdk8:2.16.2",
        "com.fasterxml.jackson.module:jackson-module-blackbird:2.16.2",
        "com.fasterxml.jackson.module:jackson-module-jakarta-xmlbind-annotations:2.16.2",
    ],
}


class Connect(Process):
    """A standalone worker. Keys and values are JSON with schemas, unless a connector says else."""

    def __init__(self, broker, folder):
        self.port = free_port()
        runtime = f"org.apache.kafka:connect-runtime:{VERSION}"
        jars = maven_jars(f"connect-{VERSION}", LOGGER, runtime)
        plugins = folder / "plugins"
        plugins.mkdir()
        for name, artifacts in PLUGINS.items():
            (plugins / name).symlink_to(maven_jars(name, *artifacts))
        properties = {
            "bootstrap.servers": broker.address,
            "listeners": f"http://127.0.0.1:{self.port}",
            "key.converter": JSON,
            "value.converter": JSON,
            "offset.storage.file.filename": folder / "offsets",
            "offset.flush.interval.ms": 1_000,
            "plugin.path": plugins,
            "plugin.discovery": "service_load",  # scanning every class takes many seconds
        }
        path = folder / "connect.properties"
        path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        main = "org.apache.kafka.connect.cli.ConnectStandalone"
        super().__init__(["java", *QUICK_START, "-cp", f"{jars}/*", main, path], folder / "log")

    def wait_ready(self):
        self.wait_until(lambda: "Kafka Connect started" in self.log, "Connect serves")
        return self

    def add(self, name, config):
        """Starts a connector, and waits until its task runs."""
        self._request("PUT", f"/connectors/{name}/config", config)
        self.wait_until(lambda: self.check(name), f"connector {name} runs")

    def add_source(self, name, database, config=None):
        """Debezium, which writes a table's changes to the topic `NAME.public.TABLE`."""
        source = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": "127.0.0.1",
            "database.port": database.port,
            "database.user": USER,
            "database.dbname": database.name,
            "plugin.name": "pgoutput",
            "slot.name": database.name,
            "topic.prefix": name,
        }
        self.add(name, source | (config or {}))

    def add_sink(self, name, database, config):
        """The JDBC sink. `config` says at least which `topics` it reads."""
        sink = {
            "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
            "connection.url": f"jdbc:postgresql://127.0.0.1:{database.port}/{database.name}",
            "connection.username": USER,
            "connection.password": "unused",
        }
        self.add(name, sink | config)

    def check(self, name):
        """Whether the connector's task runs. If it has failed, this raises with its trace."""
        status = self._request("GET", f"/connectors/{name}/status")
        for part in (status["connector"], *status["tasks"]):
            if part["state"] == "FAILED":
                raise RuntimeError(part["trace"])
        return any(task["state"] == "RUNNING" for task in status["tasks"])

    def remove_all(self):
        for name in self._request("GET", "/connectors"):
            self._request("DELETE", f"/connectors/{name}")

    def _request(self, method, path, body=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            headers = {"Content-Type": "application/json"}
            connection.request(method, path, body and orjson.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read()
        if response.status >= 300:
            raise RuntimeError(answer.decode())
        return orjson.loads(answer) if answer else None
