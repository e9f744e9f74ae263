"""A stand-in for Docker's API on loopback, whose Kafka container is a real Apache Kafka.

The broker gets the settings that the container is sent, with every listener moved to loopback.
"""

import io
import json
import re
import socket
import subprocess
import tarfile
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler

from driftset.testing.cluster import QUICK_START
from driftset.testing.jars import kafka_classpath
from driftset.testing.process import Process
from driftset.testing.support import free_port
from tests.loopback import LoopbackServer


class Container(ExitStack):
    def __init__(self, request, folder):
        super().__init__()
        self.request, self.folder = request, folder
        self.published = request["HostConfig"]["PortBindings"]
        self.ports = {port.removesuffix("/tcp"): free_port() for port in self.published}
        self.status, self.broker = "running", None
        if "ryuk" in request["Image"]:  # testcontainers' reaper, which only has to listen
            self.enter_context(socket.create_server(("127.0.0.1", self.ports["8080"])))

    def start_kafka(self, script):
        variables = dict(entry.split("=", 1) for entry in self.request["Env"])
        variables.update(re.findall(r"export (\w+)=(.*)", script.replace("$(hostname -i)", "host")))

        def on_loopback(address):
            if int(address[1]) in self.ports.values():
                return address[0].replace("localhost", "127.0.0.1")
            return f"127.0.0.1:{self.ports.setdefault(address[1], free_port())}"

        lines = [f"log.dirs={self.folder}/data"]
        for name, value in variables.items():
            if name.startswith("KAFKA_"):
                key = name.removeprefix("KAFKA_").lower().replace("_", ".")
                lines.append(key + "=" + re.sub(r"[\w.]+:(\d+)", on_loopback, value))
        path = self.folder / "server.properties"
        path.write_text("\n".join(lines))
        java = ["java", *QUICK_START, "-cp", kafka_classpath()]
        tool = ["kafka.tools.StorageTool", "format", "-t", variables["CLUSTER_ID"], "-c", path]
        subprocess.run([*java, *tool], check=True, capture_output=True)
        self.broker = self.enter_context(Process([*java, "kafka.Kafka", path], self.folder / "log"))

    def inspect(self, name):
        ports = {
            f"{inner}/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(outer)}]
            for inner, outer in self.ports.items()
        }
        return {
            "Id": name,
            "State": {"Status": self.status},
            "Config": {"Tty": True},  # so that the log is plain text
            "NetworkSettings": {"Ports": ports},
        }


class DockerApi(LoopbackServer):
    """`failure` makes Kafka's container fail: at "pull", at "start", or "exit" once started."""

    def __init__(self, folder, failure=None):
        super().__init__(_Handler)
        self.folder, self.failure = folder, failure
        self.containers, self.removed = {}, []
        self.environment = {
            "DOCKER_HOST": f"tcp://127.0.0.1:{self.server_port}",
            "DOCKER_CONFIG": str(folder),
            "TC_HOST": "127.0.0.1",
            "TESTCONTAINERS_CONNECTION_MODE": "docker_host",
            "TESTCONTAINERS_DOCKER_SOCKET_OVERRIDE": str(folder / "unused.sock"),
        }

    def __exit__(self, *_):
        super().__exit__()
        for container in self.containers.values():
            container.close()

    def answer(self, method, path, body):
        match method, path.partition("?")[0].split("/")[1:]:
            case "GET", ["version"]:
                return 200, {"ApiVersion": "1.44"}
            case _, [_, "images", *_] if "kafka" in path and self.failure == "pull":
                return 404, {"message": "No such image"}
            case "GET", [_, "images", *_]:
                return 200, {"Id": "sha256:0"}
            case "POST", [_, "containers", "create"]:
                request = json.loads(body)
                name = "kafka" if "kafka" in request["Image"] else "reaper"
                self.containers[name] = Container(request, self.folder)
                return 201, {"Id": name}
            case "POST", [_, "containers", "kafka", "start"] if self.failure == "start":
                return 500, {"message": "no space left on device"}
            case "POST", [_, "containers", _, "start"]:
                return 200, {}
            case "GET", [_, "containers", name, "json"]:
                return 200, self.containers[name].inspect(name)
            case "GET", [_, "containers", name, "logs"]:
                broker = self.containers[name].broker
                return 200, broker.log if broker else ""
            case "PUT", [_, "containers", name, "archive"] if self.failure == "exit":
                self.containers[name].status = "exited"
                return 200, {}
            case "PUT", [_, "containers", name, "archive"]:
                with tarfile.open(fileobj=io.BytesIO(body)) as archive:
                    script = archive.extractfile(archive.next()).read().decode()
                self.containers[name].start_kafka(script)
                return 200, {}
            case "DELETE", [_, "containers", name]:
                self.containers[name].close()
                self.removed.append(name)
                return 200, {}
        return 404, {"message": f"the stand-in lacks {method} {path}"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, page = self.server.answer(self.command, self.path, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write((page if isinstance(page, str) else json.dumps(page)).encode())

    def do_POST(self):
        self.do_GET()

    def do_PUT(self):
        self.do_GET()

    def do_DELETE(self):
        self.do_GET()

    def log_message(self, *_):
        pass
