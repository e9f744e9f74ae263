"""Just enough of a Schema Registry to serve schemas on loopback."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro


class RegistryServer:
    def __init__(self):
        self.pages = {}
        self.requests = 0
        self.failure = None
        """An HTTP status with which to answer everything, or "hang up"."""
        self.authorization = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def register(self, kind, schema, subject="orders", references=()):
        """The header of the records that are written with this schema."""
        schema_id = len(self.pages) + 1
        page = {
            "id": schema_id,
            "subject": subject,
            "version": 1,
            "schema": schema if isinstance(schema, str) else json.dumps(schema),
            "references": [{"name": name, "subject": name, "version": 1} for name in references],
        }
        if kind != "AVRO":
            page["schemaType"] = kind
        self.pages[f"/schemas/ids/{schema_id}"] = page
        self.pages[f"/subjects/{subject}/versions/1"] = page
        return b"\0" + schema_id.to_bytes(4)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server.registry
        registry.requests += 1
        path, _, query = self.path.partition("?")
        if registry.failure == "hang up":
            return
        status, page = 200, registry.pages.get(path)
        if registry.failure:
            status, page = registry.failure, {"error_code": registry.failure, "message": "no"}
        elif self.headers["Authorization"] != registry.authorization:
            status, page = 401, {"error_code": 401, "message": "Unauthorized"}
        elif page is None:
            code = 40403 if path.startswith("/schemas") else 40401
            status, page = 404, {"error_code": code, "message": "Not found"}
        elif page.get("schemaType") == "PROTOBUF" and "format=serialized" not in query:
            page = page | {"schema": 'syntax = "proto3";'}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_):
        pass


def avro(schema, record):
    payload = io.BytesIO()
    fastavro.schemaless_writer(payload, schema, record)
    return payload.getvalue()
