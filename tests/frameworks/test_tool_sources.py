"""Where `--tools` finds tools: each provider's file, an OpenAPI description, or an MCP server."""

import gc
import json
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from ali_agent.conversations.tools import load_tools, tools_of
from ali_agent.errors import InputError
from ali_agent.models.threads import awaited
from tests.frameworks import served

PROPERTIES = {"loan_id": {"type": "string", "enum": ["L-551"]}, "type": {"type": "integer"}}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["loan_id"]}
CAPITALS = json.loads(json.dumps(SCHEMA).replace("object", "OBJECT").replace("string", "STRING"))
NAMED = {"name": "waive_fee", "description": None}
OPERATION = {
    "operationId": "waive_fee",
    "parameters": [{"$ref": "#/components/parameters/Loan"}, {"name": "X-Key", "in": "header"}],
    "requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Waiver"}}}},
}
COMPONENTS = {
    "parameters": {
        "Loan": {"name": "loan_id", "in": "path", "required": True, "schema": PROPERTIES["loan_id"]}
    },
    "schemas": {"Waiver": {"type": "object", "properties": {"type": {"type": "integer"}}}},
}
OPENAPI = {"openapi": "3.1.0", "paths": {"/loans/{loan_id}": {"post": OPERATION}}, "components": COMPONENTS}
FILES = {
    "gemini": {"function_declarations": [NAMED | {"parameters": CAPITALS}]},
    "gemini's request": {"tools": [{"functionDeclarations": [NAMED | {"parametersJsonSchema": SCHEMA}]}]},
    "mcp": {"jsonrpc": "2.0", "id": 1, "result": {"tools": [NAMED | {"inputSchema": SCHEMA}]}},
    "anthropic": [NAMED | {"input_schema": SCHEMA, "input_examples": [{"loan_id": "L-551"}]}],
    "openai": [{"type": "function", "function": NAMED | {"parameters": SCHEMA, "strict": None}}],
    "bedrock": {"toolConfig": {"tools": [{"toolSpec": NAMED | {"inputSchema": {"json": SCHEMA}}}]}},
    "openapi": OPENAPI,
}


def loaded(value, name="tools.json"):
    Path(name).write_text(json.dumps(value) if name.endswith("json") else yaml.safe_dump(value))
    return {name: tool.schema["function"] for name, tool in tools_of(name).items()}


@pytest.mark.parametrize("name", ["tools.json", "tools.yaml"])
@pytest.mark.parametrize("form", FILES)
def test_every_form_of_file_gives_the_same_tool(form, name):
    expected = {"name": "waive_fee", "description": "", "parameters": SCHEMA}
    assert loaded(FILES[form], name) == {"waive_fee": expected}


def test_what_geminis_own_package_saves_is_read():
    from google.genai import types

    tool = types.Tool(
        function_declarations=[types.FunctionDeclaration(name="waive_fee", parameters=CAPITALS)]
    )
    assert loaded([tool.model_dump(mode="json")])["waive_fee"]["parameters"] == SCHEMA


def test_what_fastapi_describes_is_read_even_if_a_schema_refers_to_itself():
    from fastapi import FastAPI
    from pydantic import BaseModel

    class Note(BaseModel):
        text: str
        replies: list["Note"] = []

    app = FastAPI()

    @app.post("/loans/{loan_id}/notes", operation_id="add note")
    def add(loan_id: str, note: Note, urgent: bool = False): ...

    parameters = loaded(app.openapi())["add_note"]["parameters"]
    assert set(parameters["properties"]) == {"loan_id", "urgent", "text", "replies"}
    assert parameters["required"] == ["loan_id", "text"]


DOUBLING = {str(n): {"allOf": [{"$ref": f"#/d/{n + 1}"}] * 2} for n in range(40)} | {"40": {}}


@pytest.mark.parametrize(
    ("operation", "words"),
    [
        ({"requestBody": {"$ref": "other.json#/a"}}, "POST /a: it refers to another file"),
        ({"requestBody": {"$ref": "#/absent"}}, "#/absent, which is not in the file"),
        ({"requestBody": {"$ref": "#/d/0"}}, "more than 100000 values"),
        ({"parameters": [{"name": "a"}]}, "POST /a: this is not OpenAPI"),
    ],
)
def test_a_broken_description_is_named_by_its_operation(operation, words):
    with pytest.raises(InputError, match=words):
        loaded({"openapi": "3.0.0", "paths": {"/a": {"post": operation}}, "d": DOUBLING})


SERVER = '''
import os
from mcp.server import MCPServer

server = MCPServer("desk", log_level="CRITICAL")

@server.tool()
def waive_fee(loan_id: str) -> str:
    """Waive a loan's fee."""
    if loan_id == "L-0":
        raise ValueError("No such loan")
    return f"Waived {loan_id} at {os.environ.get('BRANCH')}, {os.environ.get('OUR_API_KEY')} in {os.getpid()}"

if __name__ == "__main__":
    server.run()
'''


def test_a_server_that_is_given_by_its_command_runs_the_calls_and_stops_when_it_is_let_go(monkeypatch):
    monkeypatch.setenv("OUR_API_KEY", "ours-1234567890")
    monkeypatch.setenv("WHERE", "north")
    Path("desk.py").write_text(SERVER)
    [tool] = tools_of(f"mcp:BRANCH=${{WHERE}} {sys.executable} desk.py").values()
    assert tool.schema["function"]["parameters"]["required"] == ["loan_id"] and not tool.simulated
    said, _, pid = awaited(tool.function({"loan_id": "L-551"})).partition(" in ")
    assert said == "Waived L-551 at north, None"
    assert awaited(tool.function({"loan_id": "L-0"})).startswith("Error")
    del tool
    gc.collect()
    while psutil.pid_exists(int(pid)):
        time.sleep(0.05)


def test_a_server_that_is_given_by_its_address_gets_its_headers(monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", "desk-1234567890")
    exec(SERVER, names := {"__name__": "desk"})
    app, logins = names["server"].streamable_http_app(), set()

    async def noting(scope, receive, send):
        logins.update(value for name, value in scope.get("headers", []) if name == b"authorization")
        await app(scope, receive, send)

    with served.asgi(lambda port: noting) as url:
        [tool] = tools_of(f"mcp:{url}/mcp Authorization='Bearer ${{DESK_TOKEN}}'").values()
        assert awaited(tool.function({"loan_id": "L-551"})).startswith("Waived L-551")
    assert logins == {b"Bearer desk-1234567890"}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("mcp:", "Write it as"),
        ("mcp:no-such-program", "did not list its tools"),
        (f"mcp:{sys.executable} -S -c pass", "did not list its tools"),
        (f"mcp:http://127.0.0.1:{served.free_port()}/mcp", "did not list its tools"),
        ("mcp:API_KEY=sk-0123456789abcdef desk", "environment"),
    ],
    ids=["empty", "absent", "silent", "down", "written key"],
)
def test_a_server_that_cannot_be_used_is_one_clear_error(source, words):
    with pytest.raises(InputError, match=words):
        load_tools(source)
