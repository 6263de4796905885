"""Receives OTLP over HTTP on loopback, from an agent in another process."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ali_agent.errors import InputError
from ali_agent.installs import require
from ali_agent.models.tracing import collector
from ali_agent.models.tracing.spans import spans_in

_LARGEST_BODY = 64 * 2**20
_ports: set[int] = set()
_starting = threading.Lock()


def listen(port: int) -> None:
    """One receiver serves every run of this process that names the port."""
    require("opentelemetry.proto")
    with _starting:
        if port in _ports:
            return
        try:
            server = _Server(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"Spans cannot be received on port {port} ({error.strerror}). Choose another --otlp-port."
            ) from None
        threading.Thread(target=server.serve_forever, name="otlp", daemon=True).start()
        _ports.add(port)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_POST(self) -> None:
        is_json = "json" in self.headers.get("Content-Type", "")
        try:
            body = self._body()
            # An agent may send its logs and metrics to the same address.
            spans = list(spans_in(_decoded(body, is_json))) if self.path.endswith("/traces") else []
        except Exception as error:  # noqa: BLE001 - Whatever is wrong with it, the exporter is told.
            self.send_error(400, explain=str(error)[:200])
            return
        for span in spans:
            collector.arrived(span)
        answer = b"{}" if is_json else b""
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if is_json else "application/x-protobuf")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def _body(self) -> bytes:
        body = bytearray()
        if "chunked" in self.headers.get("Transfer-Encoding", ""):  # As Node's exporter sends it.
            while size := int(self.rfile.readline(100).partition(b";")[0], 16):
                body += self.rfile.read(_within_limit(len(body) + size) - len(body))
                self.rfile.readline(2)
            self.rfile.readline(2)
        else:
            body += self.rfile.read(_within_limit(int(self.headers.get("Content-Length", 0))))
        if self.headers.get("Content-Encoding") in ("gzip", "deflate"):
            inflated = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(body, _LARGEST_BODY + 1)
            _within_limit(len(inflated))
            return inflated
        return bytes(body)

    def log_message(self, *_: Any) -> None:
        pass


def _within_limit(size: int) -> int:
    if not 0 <= size <= _LARGEST_BODY:
        raise ValueError(f"A request may be at most {_LARGEST_BODY >> 20} MB.")
    return size


def _decoded(body: bytes, is_json: bool) -> Any:
    if is_json:
        return json.loads(body)
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    return MessageToDict(ExportTraceServiceRequest.FromString(body))
