"""`openai:NAME` and `azure:DEPLOYMENT`: OpenAI's chat API, wherever it is served."""

import difflib
import os
import threading
from functools import partial
from typing import TYPE_CHECKING, Self

from ali_agent.errors import AliAgentError, InputError
from ali_agent.models.credentials import OPENAI_URL, openai_access, read_variable
from ali_agent.models.faults import Blocked, TransientFault, excerpt
from ali_agent.models.http import Answer, Http
from ali_agent.models.messages import reply_of
from ali_agent.models.parameters import Parameters
from ali_agent.models.types import Reply, Request, user

if TYPE_CHECKING:
    from ali_agent.models.openai_chat import Chat

# OpenAI's reasoning models take only the newer name, and some other servers silently ignore it.
_LIMITS = ("max_completion_tokens", "max_tokens")


class OpenAIBackend:
    def __init__(self, name: str, http: Http, *, limit_names: tuple[str, ...], listed: bool = True) -> None:
        self._name, self._http, self._listed = name, http, listed
        self._chat_url = http.url("/chat/completions")
        self._parameters = Parameters(limit_names, extras=True)
        self._served: dict[str, str] = {}
        self._model: Chat | None = None
        self._lock = threading.Lock()

    @classmethod
    def compatible(cls, name: str, url: str | None, key_env: str | None, timeout: float) -> Self:
        url, key = openai_access(url, key_env)
        http = Http(url, {"Authorization": f"Bearer {key}"} if key else {}, timeout)
        return cls(name, http, limit_names=_LIMITS if url == OPENAI_URL else _LIMITS[::-1])

    @classmethod
    def azure(cls, name: str, url: str | None, key_env: str | None, timeout: float) -> Self:
        """Azure's v1 API, or the dated one that OPENAI_API_VERSION names."""
        url = url or os.environ.get("AZURE_OPENAI_ENDPOINT")
        if not url:
            raise InputError("Give the resource's address with --ROLE-url or AZURE_OPENAI_ENDPOINT.")
        version = os.environ.get("OPENAI_API_VERSION")
        path = f"/openai/deployments/{name}?api-version={version}" if version else "/openai/v1"
        headers = {"api-key": read_variable(key_env or "AZURE_OPENAI_API_KEY")}
        http = Http(url.partition("/openai/")[0].rstrip("/") + path, headers, timeout)
        return cls(name, http, limit_names=_LIMITS, listed=False)

    def check(self) -> None:
        answer = self._http.probe("GET", self._http.url("/models"))
        if answer is not None:
            self._check_listing(answer)
        self._chat()

    def _check_listing(self, answer: Answer) -> None:
        # A restricted key may chat and yet lack the scope to list models.
        if answer.status == 401 and "scope" not in str(answer.body):
            raise InputError(
                "The server wants a key, or another one (HTTP 401). Put it in an environment variable, "
                "and name that with --ROLE-key-env."
            )
        listing = answer.body.get("data") if isinstance(answer.body, dict) and self._listed else None
        names = [str(entry.get("id")) for entry in listing or [] if isinstance(entry, dict)]
        if names and self._name not in names:
            self._check_unlisted(names)

    def _check_unlisted(self, names: list[str]) -> None:
        """Servers answer to aliases that they do not list, so only a call of one token can tell."""
        try:
            self._http.post(self._chat_url, {"model": self._name, "messages": user("."), "max_tokens": 1})
        except InputError:
            closest = ", ".join(difflib.get_close_matches(self._name, names, cutoff=0))
            raise InputError(f"The server has no such model. Its closest are: {excerpt(closest)}.") from None
        except (AliAgentError, TransientFault, Blocked):
            return  # The run deals with any other fault when it meets it.

    def describe(self) -> dict[str, str]:
        return dict(self._served)

    def complete(self, request: Request) -> Reply:
        with self._parameters.of(request) as parameters:
            try:
                message = self._chat().invoke([dict(m) for m in request.messages], extra_body=parameters)
                reply = reply_of(message, request.choices)
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise TransientFault(f"The reply is malformed: {excerpt(str(error))}") from None
        if message.additional_kwargs["no_content"] and reply.stop == "stop" and not reply.tool_calls:
            raise TransientFault("The reply has no content.", spent=reply)
        if (served := message.response_metadata.get("model_name")) and served != self._name:
            self._served["revision"] = excerpt(str(served))
        return reply

    def _chat(self) -> "Chat":
        with self._lock:
            if self._model is None:
                from ali_agent.models.openai_chat import Chat  # It takes seconds, so errors come first.

                self._model = Chat.over(self._name, partial(self._http.post, self._chat_url))
            return self._model
