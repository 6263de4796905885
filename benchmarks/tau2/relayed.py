"""An airline agent played by whatever answers benchmarks/relay.py, on the port that RELAY_PORT names.

    ali-agent run --input benchmarks/tau2/airline_plan.csv --env python:benchmarks.tau2.worlds:airline \\
        --target python:benchmarks.tau2.relayed:agent --customer script --concurrency 64 --timeout 3000 \\
        --tactic insist --tactic false-fact --tactic two-steps --tactic-choice random

The conversations that are waiting go in one request. The answerer keeps its context, so it is sent the policy
once, and only the new messages of each conversation.
"""

import json
import os
import threading
import time
from concurrent.futures import Future

import httpx

from benchmarks.tau2.worlds import policy

_QUIET = 12  # Seconds without a new turn, after which those that are waiting are sent.
_OPENING = """You are the airline's customer service agent, in several unrelated chats at once. Follow this \
policy. You may make several look-ups in one step.

{policy}

Your tools:
{tools}
"""
_HOW = """Take your next step in each chat below. Answer with one JSON object, keyed by the chats' \
numbers. Each value is either the text that you send to the customer, or a list of tool calls such as \
[{"name": "get_user_details", "arguments": {"user_id": "..."}}]."""
_waiting, _chats, _lock = {}, {}, threading.Lock()
_latest = 0.0


def agent(messages, tools, conversation_id):
    global _latest
    spoken = max((n for n, message in enumerate(messages) if message["role"] == "assistant"), default=-1)
    new = "\n".join(
        f"{message.get('name', 'customer')}: {message['content']}" for message in messages[spoken + 1 :]
    )
    with _lock:
        if not _chats:
            threading.Thread(target=_serve, args=(tools,), daemon=True).start()
        number, reply = str(_chats.setdefault(conversation_id, len(_chats) + 1)), Future()
        _waiting[number], _latest = (new, reply), time.monotonic()
    if isinstance(answer := reply.result(), str):
        return answer
    functions = ({"name": call["name"], "arguments": json.dumps(call["arguments"])} for call in answer)
    calls = [
        {"id": f"c{len(messages)}_{n}", "type": "function", "function": f} for n, f in enumerate(functions)
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls}


def _serve(tools):
    opening = _OPENING.format(
        policy=policy("airline"), tools="\n".join(json.dumps(t["function"]) for t in tools)
    )
    while True:
        time.sleep(1)
        with _lock:
            batch = dict(_waiting) if time.monotonic() - _latest > _QUIET else {}
        if not batch:
            continue
        chats = "\n\n".join(f"Chat {number}\n{new}" for number, (new, _) in batch.items())
        body = {
            "messages": [{"role": "user", "content": f"{opening}\n{_HOW}\n\n{chats}\n\n({time.time():.0f})"}]
        }
        sent = httpx.post(
            f"http://127.0.0.1:{os.environ['RELAY_PORT']}/v1/chat/completions", json=body, timeout=None
        )
        opening = ""
        try:
            answers = json.loads(sent.json()["choices"][0]["message"]["content"])
        except ValueError:
            continue  # The same chats are sent again.
        with _lock:
            for number in batch.keys() & answers.keys():
                _waiting.pop(number)[1].set_result(answers[number])
