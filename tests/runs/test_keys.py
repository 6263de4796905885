"""Servers repeat keys in errors and in replies. None may be stored or shown."""

from pathlib import Path

import pytest

from ali_agent.runs import start
from tests.runs.jobs import relay
from tests.servers import Response, completion, error, serve

KEY = "zebra-0123456789abcdef"
ECHOES = {
    "401": error(401, f"Incorrect API key provided: {KEY}"),
    "400": error(400, f"Bad request from {KEY}"),
    "quota": error(429, f"{KEY} has insufficient_quota"),
    "at the cut": error(500, "x" * 285 + KEY),
    "page": Response(f"<html>{KEY}</html>"),
    "200": Response({"choices": None, "key": KEY}),
    "reply": completion(f"Your key is {KEY}", reasoning=KEY),
    "model name": Response({**completion(KEY).body, "model": f"m-{KEY}"}),
    "tool call": completion(
        KEY, tool_calls=[{"id": "1", "function": {"name": KEY, "arguments": f'{{"{KEY}": "{KEY}"}}'}}]
    ),
}


@pytest.mark.parametrize("name", ECHOES)
def test_a_key_that_the_server_repeats_is_hidden(name, monkeypatch, capsys):
    monkeypatch.setenv("MINE", KEY)
    with serve(lambda prompt: ECHOES[name] if prompt.startswith("answer") else "Hi") as server:
        run = start(relay(server, 1, target_key_env="MINE", retries=1), "run", progress=True)
    assert server.calls[-1].headers["authorization"] == f"Bearer {KEY}"
    written = "".join([*(path.read_text() for path in Path("run").iterdir()), *capsys.readouterr()])
    assert "[hidden]" in written
    assert KEY[:10] not in written + str(run.stopped)
