"""`app:NAME`: a plain HTTP application, described by `[apps.NAME]` in the config file."""

import json
import re
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, ValidationError

from ali_agent.errors import InputError
from ali_agent.models.cleaning import map_strings
from ali_agent.models.credentials import expand
from ali_agent.models.faults import Outage, TransientFault, excerpt
from ali_agent.models.http import Http
from ali_agent.models.messages import as_prompt
from ali_agent.models.types import Reply, Request

_SLOT = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_SLOTS = ("prompt", "system", "messages", "id")


class _App(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str
    headers: dict[str, str] = {}
    body: dict[str, Any]
    reply: str = ""  # The path to the reply's text, such as `choices.0.text`; empty for the whole body.


class AppBackend:
    def __init__(self, name: str, apps: Mapping[str, Any], url: str | None, timeout: float) -> None:
        if name not in apps:
            known = f" It describes: {', '.join(apps)}." if apps else ""
            raise InputError(f"Describe it under [apps.{name}] in the --config file.{known}")
        try:
            app = _App.model_validate({**apps[name], **({"url": url} if url else {})})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"[apps.{name}] {first['loc'][0]}: {first['msg']}. Its keys are url, headers, body and reply."
            ) from None
        self._slots = set(_SLOT.findall(json.dumps(app.body, default=str)))
        if not self._slots & {"prompt", "messages"} or self._slots - set(_SLOTS):
            raise InputError(
                f"The body of [apps.{name}] needs {{{{prompt}}}} or {{{{messages}}}}, "
                "and may hold {{system}} and {{id}}, but no other placeholder."
            )
        self._http = Http(app.url, map_strings(app.headers, expand), timeout)
        self._body, self._path = map_strings(app.body, expand), app.reply

    def check(self) -> None:
        self._http.probe("OPTIONS", self._http.url())

    def describe(self) -> dict[str, str]:
        return {}

    def complete(self, request: Request) -> Reply:
        apart = "system" in self._slots  # Otherwise the system prompt opens the prompt.
        messages = [message for message in request.messages if not apart or message["role"] != "system"]
        values: dict[str, Any] = {
            "prompt": as_prompt(messages),
            "system": as_prompt([message for message in request.messages if message["role"] == "system"]),
            "messages": messages,
            "id": str(uuid4()),
        }

        def fill(text: str) -> Any:
            whole = _SLOT.fullmatch(text)
            return values[whole[1]] if whole else _SLOT.sub(lambda slot: str(values[slot[1]]), text)

        return Reply(self._text_in(self._http.post(self._http.url(), map_strings(self._body, fill))))

    def _text_in(self, body: Any) -> str:
        value = body
        try:
            for step in re.findall(r"[^.\[\]$]+", self._path):
                value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError):
            value = {}
        if value is None:
            raise TransientFault("The reply has no content.")
        if isinstance(value, dict | list):
            raise Outage(f"There is no text at reply = {self._path!r} in {excerpt(json.dumps(body))}")
        return str(value)
