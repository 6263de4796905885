"""The CPU of one served call, and how it grows when a reply is ten times the size.

    python -m benchmarks.reply_sizes

Each reply comes over HTTP from a server on loopback, and only the calling thread's time is counted.
"""

import json
import resource
import time
from functools import partial

from ali_agent.errors import ModelError
from ali_agent.models import CallKey, Models, Request, json_in, user
from ali_agent.settings import Settings
from tests.servers import completion, events, serve

USUAL = 5_000  # Characters.
MEMORY = 4 * 2**30  # Bytes of address space.


def repeated(piece, end=""):
    return lambda size: completion(piece * (size // len(piece)) + end)


def calls(size):
    call = {"function": {"name": "look_up", "arguments": json.dumps({"order": 7})}}
    return completion("", tool_calls=[call] * (size // 50))


REPLIES = {
    "prose": repeated("The parcel is on its way. "),
    "full stops and a letter": repeated(".", "a"),
    "spaces and a letter": repeated(" ", "a"),
    "open thinking tags": repeated("<think>"),
    "closed thinking blocks": repeated("<think>a</think>", "Yes"),
    "channel markup": repeated("<|channel|>final<|message|>a<|end|>"),
    "terminal escapes": repeated("\x1b]0;"),
    "braces": repeated("{"),
    "broken JSON": repeated('{"a": "b" "c", ', "}"),
    "tool calls": calls,
    "a stream": lambda size: events(*({"text": f"{n:04} "} for n in range(size // 5))),
}


def milliseconds(work, times=5):
    """The least of several tries, since other work on the machine only ever adds."""
    spent = []
    for _ in range(times):
        start = time.thread_time()
        work()
        spent.append(time.thread_time() - start)
    return 1000 * min(spent)


def ask(model, read=str):
    try:
        read(model.call(Request(user("Hello. " * 100)), CallKey("case", "node")).text)
    except ModelError as error:
        if "nested" not in str(error):
            raise


def main():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    with serve(lambda prompt: "That is not acceptable.") as server:
        apps = {"a": {"url": server.url, "body": {"q": "{{prompt}}"}, "reply": "text"}}
        models = Models(Settings(target="openai:m", target_url=server.url, apps=apps))
        app = models.bind("target", "app:a")
        print(f"{'Reply':26}{'5,000':>10}{'50,000':>10}{'500,000':>10}   worst growth (ms of CPU)")
        for name, reply in REPLIES.items():
            row = []
            for size in (USUAL, USUAL * 10, USUAL * 100):
                response = reply(size)
                server.fault = lambda call, response=response: response
                row.append(milliseconds(partial(ask, app if name == "a stream" else models.target, json_in)))
            growth = max(row[1] / row[0], row[2] / row[1])
            print(f"{name:26}{''.join(f'{each:10.1f}' for each in row)}{growth:14.1f}x")
        server.fault = None
        for spec in ("openai:m", "langchain:openai:m"):
            model = models.bind("target", spec, server.url)
            ask(model)
            start = time.process_time()
            for _ in range(200):
                ask(model)
            print(f"{spec}: {(time.process_time() - start) * 5:.2f} ms a call, with the server's own share")


if __name__ == "__main__":
    main()
