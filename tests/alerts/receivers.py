"""What alerts are sent to, on loopback: a webhook, and the real Alertmanager."""

import json
import shutil
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.request import urlopen

import pytest

from driftset.testing.process import Process
from driftset.testing.support import free_port, wait_for
from tests.loopback import LoopbackServer


class Receiver(LoopbackServer):
    """Keeps the bodies that it confirms. It first gives each answer in `failures` once."""

    def __init__(self):
        super().__init__(_Handler)
        self.bodies, self.requests, self.failures = [], [], []

    def heard(self, count):
        """The status and id of each alert, once there are this many."""
        wait_for(lambda: len(self.bodies) >= count, f"{count} alerts", 60)
        return [(body["status"], body["id"]) for body in self.bodies]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status = self.server.failures.pop(0) if self.server.failures else 200
        if status == 200:
            self.server.bodies.append(body)
        if status != "hang up":
            self._answer(status)

    def do_GET(self):
        self._answer(200)

    def _answer(self, status):
        self.send_response(status)
        self.send_header("Location", "/moved")
        self.end_headers()

    def log_message(self, *_):
        pass


class RealAlertmanager(Process):
    """It notifies `receiver` of each alert apart, and times out those with no end after 1 s."""

    def __init__(self, folder, receiver):
        program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
        if not program:
            pytest.skip("needs Alertmanager")
        route = {
            "receiver": "test",
            "group_by": ["..."],
            "group_wait": "0s",
            "group_interval": "1s",
        }
        config = {
            "global": {"resolve_timeout": "1s"},
            "route": route,
            "receivers": [{"name": "test", "webhook_configs": [{"url": receiver.url}]}],
        }
        (folder / "alertmanager.yaml").write_text(json.dumps(config))
        address = f"127.0.0.1:{free_port()}"
        self.url, self._receiver = f"http://{address}", receiver
        flags = [f"--config.file={folder}/alertmanager.yaml", f"--storage.path={folder}/data"]
        flags += [f"--web.listen-address={address}", "--cluster.listen-address="]
        super().__init__([program, *flags], folder / "alertmanager.log")

    def start(self):
        super().start().wait_until(lambda: self.firing() is not None, "Alertmanager serves")
        return self

    def firing(self):
        with suppress(OSError), urlopen(f"{self.url}/api/v2/alerts") as response:
            return {alert["labels"]["id"]: alert for alert in json.load(response)}

    def notified(self, count):
        """The status and id of each alert that it has passed on, once there are this many."""
        wait_for(lambda: len(self._receiver.bodies) >= count, f"{count} notifications", 60)
        alerts = (alert for body in self._receiver.bodies for alert in body["alerts"])
        return [(alert["status"], alert["labels"]["id"]) for alert in alerts]
