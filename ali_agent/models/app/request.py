"""Fills the placeholders of an HTTP application's address, headers and body, and encodes the body."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from ali_agent.errors import InputError, ModelError
from ali_agent.models.credentials import expand
from ali_agent.models.json_data import map_strings
from ali_agent.models.parts import as_text

_SLOT = re.compile(r"\{\{\s*([^{}\"]*?)\s*\}\}")  # {{name}}, with or without spaces inside the braces.
_SLOTS = ("prompt", "messages", "history", "system", "id", "session", "facts", "tools")
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


class RequestTemplate:
    def __init__(self, where: str, method: str, url: str, headers: Mapping[str, str], body: Any) -> None:
        self.slots = set(_SLOT.findall(json.dumps([url, headers, body], default=str)))
        if not self.slots & {"prompt", "messages"} or self.slots - set(_SLOTS):
            others = ", ".join(f"{{{{{name}}}}}" for name in _SLOTS[2:])
            raise InputError(
                f"{where} needs {{{{prompt}}}} or {{{{messages}}}}, and may hold {others}, "
                "but no other placeholder."
            )
        if "{{" in urlsplit(url).netloc:
            raise InputError(f"{where} has a placeholder in the server's name. Move it to the path.")
        kind = httpx.Headers(headers, encoding="utf-8").get("content-type", "application/json")
        self._kind = kind.partition(";")[0].strip().lower()
        if problem := _unsendable(method, self._kind, body):
            raise InputError(f"{where} cannot be sent as it is written. {problem}")
        self._method, self._url = method, expand(url.strip())
        self._headers, self._body = map_strings(dict(headers), expand), map_strings(body, expand)

    def filled(self, values: Mapping[str, Any], defaults: httpx.Headers) -> httpx.Request:
        """A field or header whose whole value is a placeholder with no value yet is left out."""

        def text(name: str) -> str:
            return "" if values[name] is None else as_text(values[name])

        def within(template: str) -> str:
            return _SLOT.sub(lambda slot: text(slot[1]), template)

        def absent(value: Any) -> bool:
            whole = _SLOT.fullmatch(value) if isinstance(value, str) else None
            return whole is not None and values[whole[1]] is None

        def fill(value: Any) -> Any:
            if isinstance(value, dict):
                return {within(key): fill(each) for key, each in value.items() if not absent(each)}
            if isinstance(value, list):
                return [fill(each) for each in value]
            if not isinstance(value, str):
                return value
            return values[whole[1]] if (whole := _SLOT.fullmatch(value)) else within(value)

        headers = defaults.copy()
        headers.update(
            {name.encode(): _one_line(as_text(each)) for name, each in fill(self._headers).items()}
        )
        if self._body is None or self._kind == _MULTIPART:
            del headers["content-type"]  # httpx writes it for a multipart body, with the boundary.
        try:
            url = httpx.URL(_SLOT.sub(lambda slot: quote(text(slot[1]), safe=""), self._url))
        except httpx.InvalidURL as error:
            raise ModelError(f"The message cannot be sent in the address ({error}).") from None
        return httpx.Request(self._method, url, headers=headers, **self._encoded(fill(self._body)))

    def _encoded(self, body: Any) -> dict[str, Any]:
        if self._body is None:
            return {}
        if self._kind == _FORM:
            return {"data": {name: as_text(value) for name, value in body.items()}}
        if self._kind == _MULTIPART:
            return {"files": {name: (None, as_text(value).encode()) for name, value in body.items()}}
        text = as_text(body) if self._kind == "text/plain" else json.dumps(body, default=str)
        return {"content": text.encode()}


def _unsendable(method: str, kind: str, body: Any) -> str | None:
    if body is None:
        return None
    if method == "GET":
        return "A GET has no body, so put the placeholders in the url."
    if kind == "text/plain":
        return (
            None if isinstance(body, str) else 'For text/plain, write the body as text: body = "{{prompt}}".'
        )
    if kind in (_FORM, _MULTIPART):
        return None if isinstance(body, dict) else "Write the body of a form as a table."
    if kind.endswith(("/json", "+json")):
        quoted_json = isinstance(body, str) and not _SLOT.fullmatch(body)
        return 'Write a JSON body as a table: body = { message = "{{prompt}}" }.' if quoted_json else None
    return f"Its Content-Type must be application/json, {_FORM}, {_MULTIPART} or text/plain."


def _one_line(value: str) -> bytes:
    if "\n" in value or "\r" in value:
        raise ModelError("A header cannot hold a line break. Move its placeholder to the body.")
    return value.strip().encode()
