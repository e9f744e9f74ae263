"""Just enough of a Schema Registry to serve schemas on loopback."""

import json
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler
from typing import Any

from tests.loopback import LoopbackServer


class RegistryServer(LoopbackServer):
    def __init__(self) -> None:
        super().__init__(_Handler)
        self.pages: dict[str, dict[str, Any]] = {}
        self.requests = 0
        self.failure: int | str | None = None
        """An HTTP status with which to answer everything, or "hang up"."""
        self.authorization: str | None = None
        self.serializes = True
        """False for a registry that gives Protobuf only as text."""

    def register(
        self, kind: str, schema: Any, subject: str = "orders", references: Sequence[str] = ()
    ) -> bytes:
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
    server: RegistryServer

    def do_GET(self) -> None:
        registry = self.server
        registry.requests += 1
        path, _, query = self.path.partition("?")
        if registry.failure == "hang up":
            return
        status, page = 200, registry.pages.get(path)
        if registry.failure:
            status, page = int(registry.failure), {"error_code": registry.failure, "message": "no"}
        elif self.headers["Authorization"] != registry.authorization:
            status, page = 401, {"error_code": 401, "message": "Unauthorized"}
        elif page is None:
            code = 40403 if path.startswith("/schemas") else 40401
            status, page = 404, {"error_code": code, "message": "Not found"}
        elif page.get("schemaType") == "PROTOBUF" and not (
            registry.serializes and "format=serialized" in query
        ):
            page = page | {"schema": 'syntax = "proto3";'}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_: Any) -> None:
        pass
