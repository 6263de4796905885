"""A loopback server that speaks OpenAI's chat API, driven by Python functions, with faults to inject."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    """One POST that the server received. Header names are in lower case."""

    path: str
    headers: dict
    body: dict  # Or text, where it is not JSON.
    time: float

    @property
    def model(self):
        return self.body.get("model")

    @property
    def prompt(self):
        """Every message's text, so that a reply can depend on the whole prompt."""
        return "\n\n".join(message["content"] or "" for message in self.body["messages"])


@dataclass
class Response:
    """A body of None cuts the connection. `drip` sends it a byte at a time, that many seconds apart."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    drip: float = 0


def completion(content, finish="stop", *, logprobs=None, tokens=(10, 5), **message):
    choice = {"index": 0, "finish_reason": finish, "logprobs": logprobs}
    choice["message"] = {"role": "assistant", "content": content, **message}
    usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens)}
    return Response({"id": "1", "object": "chat.completion", "choices": [choice], "usage": usage})


def error(status, message, code=None, *, param=None, headers=None, **more):
    body = {"error": {"message": message, "code": code, "param": param, **more}}
    return Response(body, status, headers or {})


def events(*data):
    """Server-sent events. Each is its data, or a pair of a name and its data."""
    frames = []
    for each in data:
        name, value = each if isinstance(each, tuple) else ("message", each)
        frames.append(f"event: {name}\ndata: {value if isinstance(value, str) else json.dumps(value)}\n\n")
    return Response("".join(frames), headers={"Content-Type": "text/event-stream"})


PASSING_FAULTS = {
    "null choices": Response({"choices": None}),
    "no choices": Response({"choices": []}),
    "null message": Response({"choices": [{"index": 0, "message": None, "finish_reason": "stop"}]}),
    "null content": completion(None),
    "error in a 200": Response({"error": {"message": "Provider returned error", "code": 502}}),
    "html in a 200": Response("<html><h1>Down for maintenance</h1></html>"),
    "throttled": error(429, "Rate limit reached", "rate_limit_exceeded", headers={"Retry-After": "0"}),
    "500": error(500, "The server had an error"),
    "html 502": Response("<html><h1>Bad gateway</h1></html>", 502),
    "cut connection": Response(None),
}


class Server(ThreadingHTTPServer):
    """`url` ends in /v1, and `calls` lists what arrived. `fault` and `delay` may be changed as it runs."""

    request_queue_size = 1024

    def __init__(self, reply, fault, delay):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply, self.fault, self.delay = reply, fault, delay
        self.calls = []
        self.get = None  # A function from the path of a GET to its Response, in place of the list of models.

    def answer(self, call):
        self.calls.append(call)
        response = self.fault(call) if self.fault else None
        if response is None:
            reply = self.reply.get(call.model) if isinstance(self.reply, dict) else self.reply
            response = reply(call.prompt) if reply else error(404, "No such model", "model_not_found")
        time.sleep(max(0, call.time + self.delay - time.monotonic()))
        return completion(response) if isinstance(response, str) else response


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        with suppress(ConnectionError):  # Tests kill their clients.
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def do_GET(self):
        names = self.server.reply if isinstance(self.server.reply, dict) else []
        listing = Response({"object": "list", "data": [{"id": name} for name in names]})
        self._send(self.server.get(self.path) if self.server.get else listing)

    def do_POST(self):
        length = int(self.headers["Content-Length"] or 0)
        if len(body := self.rfile.read(length)) < length:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        sent = json.loads(body) if "json" in headers.get("content-type", "") else body.decode()
        self._send(self.server.answer(Call(self.path, headers, sent, time.monotonic())))

    def _send(self, response):
        if response.body is None:
            self.close_connection = True
            return
        text = isinstance(response.body, str)
        data = (response.body if text else json.dumps(response.body)).encode()
        self.send_response(response.status)
        kind = "text/html" if text else "application/json"
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [data[n : n + 1] for n in range(len(data))] if response.drip else [data]:
            self.wfile.write(piece)
            self.wfile.flush()
            time.sleep(response.drip)

    def log_message(self, *args):
        pass


@contextmanager
def serve(reply=None, *, fault=None, delay=0.0, tls=None):
    """`reply` is a function from the prompt to text or a Response, or a dict of them by model name.

    `fault(call)` is asked first, for any path, and answers with a Response or passes with None.
    """
    server = Server(reply, fault, delay)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = server.url.replace("http:", "https:")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
