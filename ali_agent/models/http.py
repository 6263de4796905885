"""JSON over HTTP, with a deadline and a size limit on the whole reply, and no retries of its own."""

import json
import ssl
import time
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import httpx

from ali_agent import __version__
from ali_agent.errors import InputError, ModelError
from ali_agent.models.credentials import expand
from ali_agent.models.faults import TimedOut, TransientFault, Unreachable, excerpt, from_response

_LARGEST_BODY = 32 * 2**20
_CHECK_SECONDS = 10.0


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: Any  # Decoded JSON, or else text.


class Http:
    """One address, which may hold `${NAME}`. Messages show it as it was written."""

    def __init__(self, address: str, headers: Mapping[str, str], timeout: float) -> None:
        self._address, self._timeout = address, timeout
        try:
            self._url = httpx.URL(expand(address.strip()))
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError(f"{address} is no web address. Write it like http://localhost:8000/v1.")
        self._headers = httpx.Headers(
            {"User-Agent": f"ali-agent/{__version__}", "Content-Type": "application/json"}
        )
        self._headers.update(headers)
        # A client for each call in flight: one shared pool polls all its sockets on every request.
        self._idle: list[httpx.Client] = []

    def url(self, path: str = "") -> httpx.URL:
        return self._url.copy_with(path=self._url.path.rstrip("/") + path) if path else self._url

    def post(self, url: httpx.URL, payload: Any) -> Any:
        """The body of a successful reply. Anything else raises the fault that it stands for."""
        status, headers, body = self._send("POST", url, json.dumps(payload).encode(), self._timeout)
        if status >= 300:
            raise from_response(status, body, headers)
        if isinstance(body, dict) and (error := body.get("error")):
            # A gateway that has already sent its 200 can only report an error in the body.
            code = error.get("code") if isinstance(error, dict) else None
            known = isinstance(code, int) and 400 <= code < 600
            raise from_response(code if known and code else 502, body, headers)
        if isinstance(body, str) and body.lstrip()[:14].lower().startswith(("<!doctype html", "<html")):
            raise TransientFault(f"It answered with a web page: {excerpt(body)}")
        return body

    def probe(self, method: str, url: httpx.URL) -> Answer | None:
        """Raise InputError if nothing listens. None means that something does, but gave no answer."""
        try:
            return self._send(method, url, None, min(self._timeout, _CHECK_SECONDS))
        except Unreachable as error:
            raise InputError(str(error)) from None
        except TransientFault:
            return None

    def _send(self, method: str, url: httpx.URL, content: bytes | None, timeout: float) -> Answer:
        deadline = time.monotonic() + timeout
        try:
            client = self._idle.pop()
        except IndexError:
            client = httpx.Client(headers=self._headers, verify=_certificates())
        data = bytearray()
        try:
            with client.stream(method, url, content=content, timeout=timeout) as response:
                for chunk in response.iter_bytes():
                    data += chunk
                    if time.monotonic() > deadline:
                        raise TimedOut(timeout)
                    if len(data) > _LARGEST_BODY:
                        raise ModelError(f"The reply is larger than {_LARGEST_BODY >> 20} MB.")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Unreachable(
                f"Nothing answers at {self._address} ({excerpt(str(error))}). "
                "Start the server, or correct its address."
            ) from None
        except httpx.TimeoutException:
            raise TimedOut(timeout) from None
        except httpx.RequestError as error:
            raise TransientFault(f"The connection broke: {excerpt(str(error))}") from None
        finally:
            self._idle.append(client)
        body = data.decode(response.encoding or "utf-8", "replace")
        try:
            return Answer(response.status_code, response.headers, json.loads(body, strict=False))
        except ValueError:
            return Answer(response.status_code, response.headers, body)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
