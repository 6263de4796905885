"""`langchain:PROVIDER:NAME`: any chat model whose LangChain package is installed."""

import math
import os
from functools import cache
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models.credentials import expand, read_variable
from ali_agent.models.faults import excerpt
from ali_agent.models.http import Http
from ali_agent.models.messages import as_sent
from ali_agent.models.ollama import refuse_cut_prompt
from ali_agent.models.parameters import Parameters
from ali_agent.models.reading import read_reply
from ali_agent.models.threads import call_foreign
from ali_agent.models.types import Reply, Request, Source
from ali_agent.settings import Settings


class LangChainBackend:
    def __init__(self, source: Source, settings: Settings) -> None:
        provider, _, model = source.name.partition(":")
        if not model:
            raise InputError("Write it as langchain:PROVIDER:NAME, such as langchain:ollama:llama3.2.")
        self._url, self._timeout, self._ollama = source.url, settings.timeout, provider == "ollama"
        self._options = {"model": model, "model_provider": provider, **_options(provider, source, settings)}
        self._parameters = Parameters(("num_predict" if self._ollama else "max_tokens",), extras=False)
        # Providers agree on their constructors' arguments more than on those of a call.
        self._model = cache(self._build)

    def check(self) -> None:
        self._model()
        if self._url:
            server = Http(self._url, {}, self._timeout)
            server.probe("OPTIONS", server.url())

    def describe(self) -> dict[str, str]:
        return {}

    def complete(self, request: Request) -> Reply:
        with self._parameters.of(request) as parameters:
            model = self._model(**parameters)
            reply = call_foreign(lambda: ask_chat_model(model, request), self._timeout)
        if self._ollama:
            refuse_cut_prompt(request, reply)
        return reply

    def _build(self, **parameters: Any) -> Any:
        from langchain.chat_models import init_chat_model

        try:
            return init_chat_model(**self._options, **parameters)
        except Exception as error:  # noqa: BLE001 - Each provider has its own error for a missing key.
            raise InputError(excerpt(str(error))) from None


def ask_chat_model(model: Any, request: Request) -> Reply:
    if request.tools:
        try:
            model = model.bind_tools(list(request.tools))
        except NotImplementedError:
            raise InputError("This chat model takes no tools. Leave out --tools.") from None
    return read_reply(model.invoke(as_sent(request.messages)), request.messages)


def _options(provider: str, source: Source, settings: Settings) -> dict[str, Any]:
    """The address, the key and the timeout, and no retries behind our back."""
    key = read_variable(source.key_env) if source.key_env else None
    options: dict[str, Any] = {"base_url": expand(source.url)} if source.url else {}
    if provider == "ollama":  # It ignores the usual arguments.
        headers = {"Authorization": f"Bearer {key or 'none'}"} if key or source.url else {}
        return options | {"client_kwargs": {"timeout": settings.timeout, "headers": headers}}
    # The provider's usual key must not go to another address. AWS signs its requests, and sends no secret.
    signs = provider.startswith("bedrock") and not os.environ.get("AWS_BEARER_TOKEN_BEDROCK")
    if key or (source.url and not signs):
        options["api_key"] = key or "none"
    if provider == "bedrock" and source.url:
        options["endpoint_url"] = options.pop("base_url")
    # Google counts the first try as a retry, and reads 0 as its default. Bedrock takes whole seconds.
    return options | {"timeout": math.ceil(settings.timeout), "max_retries": int(provider == "google_genai")}
