"""Checks a model, and chooses between the chat API and the Responses API for each request."""

import difflib
import os
import re
from collections.abc import Mapping

from ali_agent.errors import AliAgentError, InputError
from ali_agent.models.credentials import OPENAI_URL, openai_access, read_variable
from ali_agent.models.faults import KeyRefused, NoAnswer, ParameterRejected, Rejected, TransientFault, excerpt
from ali_agent.models.ollama import refuse_cut_prompt
from ali_agent.models.openai.chat import Chat
from ali_agent.models.openai.responses import Responses
from ali_agent.models.openai.service import Service
from ali_agent.models.parts import Unreadable
from ali_agent.models.types import Reply, Request, Source, user
from ali_agent.settings import Settings

# OpenAI's reasoning models take only the newer name, and some other servers silently ignore it.
_LIMITS = ("max_completion_tokens", "max_tokens")
# The models that langchain-openai sends to the Responses API. Any other goes there when its server says to.
_ALWAYS_RESPONSES = re.compile(r"gpt-5[\d.]*-pro|gpt-5\.6-sol|[\w.-]*codex")
_RESPONSES_FOR_TOOLS = re.compile(r"gpt-6")
_SAYS_RESPONSES = re.compile(r"/responses|responses (api|endpoint)", re.I)


class OpenAIBackend:
    def __init__(self, name: str, service: Service, chat: Chat, *, listed: bool) -> None:
        self._name, self._service, self._listed = name, service, listed
        self._chat, self._responses = chat, Responses(service, name)
        always = bool(_ALWAYS_RESPONSES.match(name))
        # By whether a request has tools.
        self._needs_responses = {False: always, True: always or bool(_RESPONSES_FOR_TOOLS.match(name))}
        self._has_responses: bool | None = None
        self._served: dict[str, str] = {}

    def check(self) -> None:
        answer = self._service.list_models()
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
            self.complete(Request(user("."), max_tokens=1))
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
        except (AliAgentError, TransientFault, NoAnswer, ParameterRejected):
            return  # The run deals with any other fault when it meets it.

    def describe(self) -> dict[str, str]:
        return dict(self._served)

    def complete(self, request: Request) -> Reply:
        responses = self._needs_responses[bool(request.tools)] and self._has_responses is not False
        api = self._responses if responses else self._chat
        try:
            body = api.send(request)
        except (InputError, Rejected) as error:
            self._change_api(request, error, responses)
            raise
        if not isinstance(body, Mapping):
            raise TransientFault(f"The reply is malformed: {excerpt(str(body))}")
        try:
            reply = api.read(body, request)
        except (AttributeError, LookupError, TypeError, ValueError, Unreadable) as error:
            raise TransientFault(f"The reply is malformed: {excerpt(str(error))}") from None
        if responses:
            self._has_responses = True
        if body.get("system_fingerprint") == "fp_ollama":
            refuse_cut_prompt(request, reply)
        if (served := body.get("model")) and served not in (self._name, self._served.get("revision")):
            self._served["revision"] = excerpt(str(served))
        return reply

    def _change_api(self, request: Request, error: Exception, responses: bool) -> None:
        """Raises ParameterRejected, so that the call is made again, if the other API may take it."""
        if responses and isinstance(error, InputError) and not self._has_responses:
            self._has_responses = False
            raise ParameterRejected("The server has no Responses API for it, so the chat API is used.")
        if not responses and self._has_responses is not False and _SAYS_RESPONSES.search(str(error)):
            self._needs_responses |= {True: True, bool(request.tools): True}
            raise ParameterRejected("The server asks for the Responses API, so that is used.")


def compatible(source: Source, settings: Settings) -> OpenAIBackend:
    url, key = openai_access(source.url, source.key_env)
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    service = Service(url, headers, settings.timeout, home=url == OPENAI_URL or source.url is None)
    chat = Chat(service, source.name, _LIMITS if url == OPENAI_URL else _LIMITS[::-1])
    return OpenAIBackend(source.name, service, chat, listed=True)


def azure(source: Source, settings: Settings) -> OpenAIBackend:
    """Azure's v1 API, or for chat the dated one that OPENAI_API_VERSION names."""
    url = source.url or os.environ.get("AZURE_OPENAI_ENDPOINT")
    if not url:
        raise InputError("Give the resource's address with --ROLE-url or AZURE_OPENAI_ENDPOINT.")
    resource, version = url.partition("/openai/")[0].rstrip("/"), os.environ.get("OPENAI_API_VERSION")
    headers = {"api-key": read_variable(source.key_env or "AZURE_OPENAI_API_KEY")}
    service = for_chat = Service(f"{resource}/openai/v1", headers, settings.timeout, home=False)
    if version:
        dated = f"{resource}/openai/deployments/{source.name}?api-version={version}"
        for_chat = Service(dated, headers, settings.timeout, home=False)
    return OpenAIBackend(source.name, service, Chat(for_chat, source.name, _LIMITS), listed=False)
