"""The environment of an HTTP application, whose config names the addresses `reset` and `state`."""

import json
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx

from ali_agent.errors import InputError
from ali_agent.models.credentials import expand
from ali_agent.models.http import Http
from ali_agent.worlds.world import World

__all__ = ["app_environment"]


def app_environment(name: str, app: Mapping[str, Any], timeout: float) -> Callable[[], World]:
    """Each conversation starts with a POST to `reset`, and reads JSON with a GET of `state`."""
    if not all(isinstance(app.get(key), str) for key in ("reset", "state")):
        raise InputError(
            f"[apps.{name}] needs both `reset`, an address that restores its data when it gets a POST, "
            "and `state`, an address that gives the data as JSON."
        )
    reset, state = (_server(app, app[key], timeout) for key in ("reset", "state"))

    def read() -> Any:
        answer = state.send(httpx.Request("GET", state.url(), headers=state.headers))
        answer.raise_for_status()
        return json.loads(answer.text)

    def environment() -> World:
        request = httpx.Request("POST", reset.url(), headers=reset.headers, content=b"{}")
        reset.send(request).raise_for_status()
        return World(state=read)

    return environment


def _server(app: Mapping[str, Any], address: str, timeout: float) -> Http:
    """An address may be relative to the application's. Its headers, which may hold a key, go to no other."""
    home = str(app.get("url", ""))
    address = urljoin(home, address)
    headers = app.get("headers", {}) if urlsplit(address)[:2] == urlsplit(home)[:2] else {}
    return Http(address, {key: expand(text) for key, text in headers.items() if "{{" not in text}, timeout)
