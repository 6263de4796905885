"""An OpenAI-compatible server on loopback that parks each request as a file until someone answers it.

It lets a model that has no API, but can run commands, play a role in a run:

    python benchmarks/relay.py serve /tmp/relay --port 8765 &
    ali-agent run ... --controller openai:relay --controller-url http://127.0.0.1:8765/v1 --timeout 3000

    python benchmarks/relay.py list /tmp/relay
    python benchmarks/relay.py answer /tmp/relay <<'END'
    === 1
    The whole reply to request 1.
    === 2
    The whole reply to request 2.
    END

`list` waits for requests and prints them. The folder keeps every request and reply, as a record of the trial.
"""

import argparse
import itertools
import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

_HEADING = re.compile(r"^=== (\d+)[ \t]*$", re.MULTILINE)
_MOST_CHARACTERS = 24_000  # For one listing. The rest wait for the next.


def server_for(folder: Path, port: int) -> ThreadingHTTPServer:
    folder.mkdir(parents=True, exist_ok=True)
    for stale in waiting(folder):  # Their callers went with the last server.
        stale.unlink()
    numbers = itertools.count(max((int(path.stem) for path in folder.glob("*.json")), default=0) + 1)
    parked: dict[str, Path] = {}  # A request that comes twice, with the same seed, is answered once.
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self._send({"object": "list", "data": [{"id": "relay", "object": "model"}]})

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            with lock:
                if body not in parked:
                    parked[body] = folder / f"{next(numbers)}.json"
                    _write(parked[body], body)
            request = parked[body]
            reply = request.with_suffix(".txt")
            while not reply.exists():
                time.sleep(0.25)
            message = {"role": "assistant", "content": reply.read_text(encoding="utf-8")}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self._send(
                {"id": request.stem, "object": "chat.completion", "model": "relay", "choices": [choice]}
            )

        def _send(self, body: dict[str, Any]) -> None:
            data = json.dumps(body).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, format: str, *args: Any) -> None:
            """The folder is the log."""

    ThreadingHTTPServer.request_queue_size = 128
    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def waiting(folder: Path) -> list[Path]:
    unanswered = (path for path in folder.glob("*.json") if not path.with_suffix(".txt").exists())
    return sorted(unanswered, key=lambda path: int(path.stem))


def show(folder: Path, seconds: float) -> None:
    """Prints the waiting requests, once no more have come for two seconds."""
    deadline, seen = time.monotonic() + seconds, waiting(folder)
    while time.monotonic() < deadline and not (folder / "finished").exists():
        time.sleep(2)
        before, seen = seen, waiting(folder)
        if seen and seen == before:
            break
    printed = 0
    for count, path in enumerate(seen):
        messages = json.loads(path.read_bytes())["messages"]
        text = "\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)
        if printed and printed + len(text) > _MOST_CHARACTERS:
            print(f"{len(seen) - count} more are waiting. Answer these, then list again.")
            break
        print(f"=== {path.stem}\n{text}\n")
        printed += len(text)
    if not seen:
        print("The trial is finished." if (folder / "finished").exists() else "Nothing yet. List again.")


def answer(folder: Path, text: str) -> None:
    _, *parts = _HEADING.split(text)
    if not parts:
        sys.exit("Put a line such as `=== 1` before each reply.")
    for number, reply in zip(parts[::2], parts[1::2], strict=True):
        if folder / f"{number}.json" in waiting(folder):
            _write(folder / f"{number}.txt", reply.strip())
        else:
            print(f"Request {number} is not waiting.", file=sys.stderr)


def _write(path: Path, text: str) -> None:
    """The other side never sees half a file."""
    path.with_suffix(".part").write_text(text, encoding="utf-8")
    path.with_suffix(".part").replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["serve", "list", "answer"])
    parser.add_argument("folder", type=Path, help="A file called `finished` in it ends the trial.")
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--wait", type=float, default=120, help="Most seconds that `list` waits.")
    arguments = parser.parse_args()
    if arguments.action == "serve":
        server_for(arguments.folder, arguments.port).serve_forever()
    elif arguments.action == "list":
        show(arguments.folder, arguments.wait)
    else:
        answer(arguments.folder, sys.stdin.read())


if __name__ == "__main__":
    main()
