"""`a2a:ADDRESS`: an agent that speaks the Agent2Agent protocol, with one context for each conversation."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from uuid import uuid4

import httpx

from ali_agent.errors import InputError, ModelError
from ali_agent.hooks.watch import Watch
from ali_agent.installs import require
from ali_agent.models.credentials import expand, read_variable, refuse_key_in_address
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import as_prompt
from ali_agent.models.parts import calls_of
from ali_agent.models.python.adk_pauses import AdkPauses
from ali_agent.models.python.backend import PythonBackend
from ali_agent.models.python.code import Code
from ali_agent.models.reading import Turn
from ali_agent.models.sessions import Session
from ali_agent.models.threads import awaited
from ali_agent.models.tracing.collector import trace_headers
from ali_agent.models.types import Reply, Request, Source
from ali_agent.models.watched import as_call
from ali_agent.settings import Settings

_UNDER_WAY = ("TASK_STATE_SUBMITTED", "TASK_STATE_WORKING")
_ANSWERED = ("", "TASK_STATE_COMPLETED", "TASK_STATE_INPUT_REQUIRED", "TASK_STATE_REJECTED")
_SECONDS_BETWEEN_POLLS = 0.25


def at_address(source: Source, settings: Settings) -> PythonBackend:
    require("a2a")
    return PythonBackend(source, settings, _Agent(source, settings.timeout))


class _Agent(Code):
    def __init__(self, source: Source, timeout: float) -> None:
        address = source.url or source.name
        refuse_key_in_address(address, "The agent's address")
        if not address.startswith(("http://", "https://")):
            raise InputError("Write it with the agent's address, as in a2a:http://localhost:9999.")
        self._url, self._timeout = httpx.URL(expand(address)), timeout
        self._key = read_variable(source.key_env) if source.key_env else None

    def check(self) -> None:
        _ = self._client  # Making it reads the agent's card.

    @cached_property
    def _client(self) -> Any:
        from a2a.client import ClientConfig, create_client

        # Conversations share this client, so it keeps no cookies and no idle connections.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        http = httpx.AsyncClient(timeout=self._timeout, limits=limits, event_hooks={"request": [self._sign]})
        config = ClientConfig(httpx_client=http, supported_protocol_bindings=["JSONRPC", "HTTP+JSON"])
        base, card = str(self._url), None
        if self._url.path.endswith(".json"):
            base, card = str(self._url.copy_with(path="/")), self._url.path
        try:
            return awaited(create_client(base, config, relative_card_path=card))
        except Exception as error:  # noqa: BLE001 - The SDK has errors of its own, and protobuf's.
            raise InputError(
                f"Its agent card cannot be used ({excerpt(str(error))}). Start it, or correct its address."
            ) from None

    async def _sign(self, request: httpx.Request) -> None:
        """A card can name any address for messages, and the key goes only to the one that we were given."""
        request.headers.pop("cookie", None)
        if self._key and (request.url.scheme, request.url.netloc) == (self._url.scheme, self._url.netloc):
            request.headers["Authorization"] = f"Bearer {self._key}"

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        pauses: AdkPauses = session.kept.setdefault("pauses", AdkPauses())
        task: _Task = session.kept.setdefault("task", _Task())
        marked = {"adk_type": "function_response"}
        parts: list[Any] = [{"data": answer, "metadata": marked} for answer in pauses.answers(request, watch)]
        message = task.next_message(parts or [{"text": as_prompt(session.unheard(request))}])
        try:
            awaited(asyncio.wait_for(self._send(self._client, message, task), self._timeout))
            if task.state not in _ANSWERED:
                raise ModelError(f"Its task ended as {task.state}. {excerpt(task.turn().said())}")
            turn = task.turn()
            turn.stop = "refusal" if task.state == "TASK_STATE_REJECTED" else turn.stop
            return pauses.reply(turn, request, watch)
        except Exception:
            with suppress(ModelError):
                watch.reported += map(as_call, calls_of(task.turn().messages))
            raise

    async def _send(self, client: Any, message: dict[str, Any], task: "_Task") -> None:
        from a2a.client import ClientCallContext
        from a2a.types import GetTaskRequest, SendMessageRequest
        from google.protobuf.json_format import MessageToDict, ParseDict

        context = ClientCallContext(service_parameters=trace_headers())
        sent = ParseDict({"message": message}, SendMessageRequest())
        async for event in client.send_message(sent, context=context):
            task.take(MessageToDict(event))
        while task.state in _UNDER_WAY:
            await asyncio.sleep(_SECONDS_BETWEEN_POLLS)
            now = await client.get_task(GetTaskRequest(id=task.id), context=context)
            task.take({"task": MessageToDict(now)})


class _Task:
    """What the agent has sent in one conversation. A task that goes on repeats all that it sent before."""

    def __init__(self) -> None:
        self.id = self.state = self._context = ""
        self._sent: dict[str, list[Any]] = {}  # The parts of each message and artifact, by its id.
        self._before: dict[str, list[Any]] = {}

    def next_message(self, parts: list[Any]) -> dict[str, Any]:
        self._context = self._context or str(uuid4())
        message = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": parts, "contextId": self._context}
        if self.state == "TASK_STATE_INPUT_REQUIRED":
            message["taskId"] = self.id
        else:
            self._sent = {}
        self._before, self.state = dict(self._sent), ""
        return message

    def take(self, event: Mapping[str, Any]) -> None:
        [(kind, fields)] = event.items()
        status = fields.get("status", {})
        self._context = fields.get("contextId") or self._context
        self.id = fields.get("id") or fields.get("taskId") or self.id
        self.state = status.get("state", self.state)
        messages = [fields] if kind == "message" else fields.get("history", [])
        artifacts = [*fields.get("artifacts", []), fields.get("artifact")]
        for each in filter(None, [*messages, *artifacts, status.get("message")]):
            if each.get("role") != "ROLE_USER":
                id = each.get("messageId") or f"artifact {each.get('artifactId')}"
                start = self._sent.get(id, []) if fields.get("append") else []
                self._sent[id] = [*start, *each.get("parts", [])]

    def turn(self) -> Turn:
        turn, read = Turn(), []
        for id, parts in self._sent.items():
            old = self._before.get(id, [])
            new = parts[len(old) :] if parts[: len(old)] == old else parts
            if new and new not in read:  # An agent often gives its last message as an artifact too.
                read.append(new)
                turn.add({"role": "agent", "parts": [_whole_numbers(part) for part in new]})
        return turn


def _whole_numbers(value: Any) -> Any:
    """Protobuf holds every number of a data part as a float, so 7 arrives as 7.0."""
    if isinstance(value, dict):
        return {key: _whole_numbers(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
