"""`--tools mcp:COMMAND` or `mcp:ADDRESS`: the tools of a Model Context Protocol server, which really run."""

import asyncio
import re
import shlex
import weakref
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlencode

from ali_agent.errors import InputError
from ali_agent.installs import require
from ali_agent.models.credentials import expand, refuse_key_in_address
from ali_agent.models.faults import excerpt
from ali_agent.models.parts import as_text
from ali_agent.models.threads import awaited, held_open

__all__ = ["McpServer"]

_SETTING = re.compile(r"([A-Za-z_][\w-]*)=(.*)", re.S)
_SECONDS_TO_START = 60
_MOST_PAGES = 100


class McpServer:
    """The connection lasts as long as this object. A server that we started stops with it.

    `NAME=value` before a command sets a variable, and after an address it sets a header.
    """

    def __init__(self, source: str) -> None:
        require("mcp")
        connection = _connection(source)
        try:
            self._client, close = held_open(connection, _SECONDS_TO_START)
            weakref.finalize(self, close)
            self.tools = awaited(asyncio.wait_for(self._listed(), _SECONDS_TO_START))
        except Exception as error:  # noqa: BLE001 - Each transport has errors of its own.
            raise InputError(
                f"The MCP server {source} did not list its tools ({type(error).__name__}: "
                f"{excerpt(str(error))}). Check its command or address."
            ) from None

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        result = await self._client.call_tool(name, arguments)
        blocks = [getattr(block, "resource", block) for block in result.content]
        text = "\n".join(getattr(block, "text", f"[{getattr(block, 'type', 'file')}]") for block in blocks)
        text = text or as_text(result.structured_content or "")
        return f"Error: {text}" if result.is_error else text

    async def _listed(self) -> list[dict[str, Any]]:
        tools, cursor = [], None
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += [
                {"name": tool.name, "description": tool.description or "", "parameters": tool.input_schema}
                for tool in page.tools
            ]
            if not (cursor := page.next_cursor):
                break
        return tools


def _connection(source: str) -> Any:
    from mcp import Client, StdioServerParameters

    try:
        words = shlex.split(source.removeprefix("mcp:"))
    except ValueError as error:
        raise InputError(f"--tools {source} cannot be split into words ({error}).") from None
    start = next((n for n, word in enumerate(words) if not _SETTING.fullmatch(word)), None)
    if start is None:
        raise InputError('Write it as --tools "mcp:python server.py" or mcp:http://localhost:8000/mcp.')
    is_address = words[start].startswith(("http://", "https://"))
    pairs = [word.partition("=") for word in (words[start + 1 :] if is_address else words[:start])]
    settings = {name: value for name, _, value in pairs}
    for written in (words[start], f"?{urlencode(settings)}"):  # The setting is stored with the run.
        refuse_key_in_address(written, "--tools")
    settings = {name: expand(value) for name, value in settings.items()}
    if is_address:
        return _over_http(expand(words[start]), settings)
    command, *arguments = map(expand, words[start:])
    return Client(StdioServerParameters(command=command, args=arguments, env=settings))


@asynccontextmanager
async def _over_http(url: str, headers: dict[str, str]) -> AsyncIterator[Any]:
    import httpx2
    from mcp import Client
    from mcp.client.sse import sse_client
    from mcp.client.streamable_http import streamable_http_client

    async with httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None)) as http:
        is_older = url.rstrip("/").endswith("/sse")
        transport = sse_client(url, headers) if is_older else streamable_http_client(url, http_client=http)
        async with Client(transport) as client:
            yield client
