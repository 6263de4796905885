"""`openai:NAME` and `azure:DEPLOYMENT`: OpenAI's chat API, wherever it is served.

It is called directly. `ChatOpenAI` more than doubles the CPU of a call, which is what limits a run with many
calls in flight. It also takes over a second to import, and drops the reasoning that other servers return.
`langchain:openai:NAME` goes through it, for anyone who needs that.
"""

import difflib
import os
from dataclasses import replace
from typing import Any

from ali_agent.errors import AliAgentError, InputError
from ali_agent.models.credentials import OPENAI_URL, openai_access, read_variable
from ali_agent.models.endings import probabilities
from ali_agent.models.faults import KeyRefused, NoAnswer, TransientFault, excerpt
from ali_agent.models.http import Http
from ali_agent.models.messages import as_sent
from ali_agent.models.ollama import refuse_cut_prompt
from ali_agent.models.parameters import Parameters
from ali_agent.models.parts import Unreadable
from ali_agent.models.reading import read_reply
from ali_agent.models.service_errors import failure_in, from_failure
from ali_agent.models.types import Reply, Request, Source, user
from ali_agent.settings import Settings

# OpenAI's reasoning models take only the newer name, and some other servers silently ignore it.
_LIMITS = ("max_completion_tokens", "max_tokens")


class OpenAIBackend:
    def __init__(self, name: str, http: Http, *, limit_names: tuple[str, ...], listed: bool = True) -> None:
        self._name, self._http, self._listed = name, http, listed
        self._chat_url = http.url("/chat/completions")
        self._parameters = Parameters(limit_names, extras=True)
        self._served: dict[str, str] = {}

    def check(self) -> None:
        answer = self._http.probe("GET", self._http.url("/models"))
        if answer is None:
            return
        try:
            listing = answer.body()["data"] if self._listed else []
            names = [str(entry["id"]) for entry in listing]
        except (AliAgentError, TransientFault, NoAnswer, LookupError, TypeError):
            names = []
        # Servers answer to aliases that they do not list, and some keys may chat and yet not list models.
        if answer.response.status_code == 401 or (names and self._name not in names):
            self._try_one_token(names)

    def _try_one_token(self, names: list[str]) -> None:
        try:
            self._http.post(self._chat_url, {"model": self._name, "messages": user("."), "max_tokens": 1})
        except KeyRefused:
            raise InputError(
                "The server wants a key, or another one. Put it in an environment variable, "
                "and name that with --ROLE-key-env."
            ) from None
        except InputError:
            if not names:
                raise
            closest = ", ".join(difflib.get_close_matches(self._name, names, cutoff=0))
            raise InputError(f"The server has no such model. Its closest are: {excerpt(closest)}.") from None
        except (AliAgentError, TransientFault, NoAnswer):
            return  # The run deals with any other fault when it meets it.

    def describe(self) -> dict[str, str]:
        return dict(self._served)

    def complete(self, request: Request) -> Reply:
        payload: dict[str, Any] = {"model": self._name, "messages": as_sent(request.messages)}
        if request.tools:
            payload["tools"] = request.tools
        with self._parameters.of(request) as parameters:
            body = self._http.post(self._chat_url, payload | parameters)
        if not isinstance(body, dict) or not body.get("choices"):
            raise TransientFault(f"The reply holds no choices: {excerpt(str(body))}")
        try:
            reply = _reply_in(body, request)
        except (AttributeError, LookupError, TypeError, ValueError, Unreadable) as error:
            raise TransientFault(f"The reply is malformed: {excerpt(str(error))}") from None
        if body.get("system_fingerprint") == "fp_ollama":
            refuse_cut_prompt(request, reply)
        if (served := body.get("model")) and served not in (self._name, self._served.get("revision")):
            self._served["revision"] = excerpt(str(served))
        return reply


def compatible(source: Source, settings: Settings) -> OpenAIBackend:
    url, key = openai_access(source.url, source.key_env)
    http = Http(url, {"Authorization": f"Bearer {key}"} if key else {}, settings.timeout)
    return OpenAIBackend(source.name, http, limit_names=_LIMITS if url == OPENAI_URL else _LIMITS[::-1])


def azure(source: Source, settings: Settings) -> OpenAIBackend:
    """Azure's v1 API, or the dated one that OPENAI_API_VERSION names."""
    url = source.url or os.environ.get("AZURE_OPENAI_ENDPOINT")
    if not url:
        raise InputError("Give the resource's address with --ROLE-url or AZURE_OPENAI_ENDPOINT.")
    version = os.environ.get("OPENAI_API_VERSION")
    path = f"/openai/deployments/{source.name}?api-version={version}" if version else "/openai/v1"
    headers = {"api-key": read_variable(source.key_env or "AZURE_OPENAI_API_KEY")}
    http = Http(url.partition("/openai/")[0].rstrip("/") + path, headers, settings.timeout)
    return OpenAIBackend(source.name, http, limit_names=_LIMITS, listed=False)


def _reply_in(body: dict[str, Any], request: Request) -> Reply:
    choice = body["choices"][0]
    if failure := failure_in(choice):
        raise from_failure(failure, {})
    # A filter may leave the message out, and some servers leave out its role.
    message = {**(choice.get("message") or {}), "role": "assistant"}
    ending = {"finish_reason": choice.get("finish_reason"), "usage": body.get("usage")}
    reply = read_reply(message | ending, request.messages)
    if message.get("content") is None and reply.stop == "stop" and not reply.tool_calls:
        raise TransientFault("The reply has no content.", spent=reply)
    return replace(reply, probabilities=probabilities(choice.get("logprobs"), request.choices))
