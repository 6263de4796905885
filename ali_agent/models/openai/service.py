"""Calls one server through the official SDK, and turns whatever goes wrong into our faults."""

import os
import time
from collections.abc import Mapping
from typing import Any

import httpx2
from openai import APIConnectionError, APIStatusError, APITimeoutError, Omit, OpenAI

from ali_agent.errors import InputError
from ali_agent.models.faults import TimedOut, TransientFault, Unreachable
from ali_agent.models.http import (
    CHECK_SECONDS,
    Answer,
    broken,
    certificates,
    not_connected,
    read,
    web_address,
)

# Headers in which the SDK describes this machine and the call.
_TELEMETRY = [
    f"X-Stainless-{name}"
    for name in [
        "Lang",
        "Package-Version",
        "OS",
        "Arch",
        "Runtime",
        "Runtime-Version",
        "Async",
        "Retry-Count",
        "Read-Timeout",
    ]
]


class Service:
    """`address` may hold `${NAME}`. OpenAI's account settings in the environment go only to its `home`."""

    def __init__(self, address: str, headers: Mapping[str, str], timeout: float, *, home: bool) -> None:
        self._address, self._timeout = address, timeout
        self._url = httpx2.URL(str(web_address(address)))
        self._base = str(self._url.copy_with(query=None)).rstrip("/")
        private = [*_TELEMETRY, *(() if home else _headers_from_the_environment())]
        self._headers = {**dict.fromkeys(("Authorization", *private), Omit()), **headers}
        # A client for each call in flight: one shared pool polls all its sockets on every request.
        self._idle: list[OpenAI] = []

    def post(self, path: str, payload: Mapping[str, Any]) -> Any:
        """The body of a successful reply. Anything else raises the fault that it stands for."""
        return self._send("post", path, self._timeout, body=payload).body()

    def list_models(self) -> Answer | None:
        """Raise InputError if nothing listens. None means that something does, but gave no answer."""
        timeout = min(self._timeout, CHECK_SECONDS)
        try:
            return self._send("get", "/models", timeout)
        except Unreachable as error:
            raise InputError(str(error)) from None
        except TransientFault:
            return None

    def _send(self, method: str, path: str, timeout: float, **arguments: Any) -> Answer:
        """The SDK's typed methods cost more CPU, which limits a run, and would hide a malformed reply.

        The body is streamed so that we can stop at the deadline or the size limit.
        """
        deadline = time.monotonic() + timeout
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._new_client()
        try:
            options = {"timeout": timeout, "headers": self._headers}
            response = getattr(client, method)(
                self._base + path, cast_to=httpx2.Response, options=options, stream=True, **arguments
            )
            return read(response, bytearray(), deadline, timeout)
        except APIStatusError as error:
            return Answer(error.response, error.response.text)
        except (APIConnectionError, httpx2.RequestError) as error:
            cause = error.__cause__ if isinstance(error, APIConnectionError) else error
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise not_connected(self._address, str(cause)) from None
            late = isinstance(error, APITimeoutError | httpx2.TimeoutException)
            raise (TimedOut(timeout) if late else broken(str(cause))) from None
        finally:
            self._idle.append(client)

    def _new_client(self) -> OpenAI:
        return OpenAI(
            base_url=self._base,
            default_query=dict(self._url.params),
            api_key="unused",  # The key is among our headers. Without this the SDK would read OpenAI's.
            max_retries=0,
            http_client=httpx2.Client(verify=certificates()),  # It follows no redirects.
        )


def _headers_from_the_environment() -> list[str]:
    custom = [
        line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    ]
    return ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
