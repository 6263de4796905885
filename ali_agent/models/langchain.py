"""`langchain:PROVIDER:NAME`: any chat model whose LangChain package is installed."""

import math
import os
from functools import cache
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models.carried import carried_by, carrying
from ali_agent.models.credentials import expand, read_variable
from ali_agent.models.faults import excerpt
from ali_agent.models.http import Http
from ali_agent.models.messages import arguments_of, as_sent
from ali_agent.models.ollama import refuse_cut_prompt
from ali_agent.models.parameters import Parameters
from ali_agent.models.reading import read_reply
from ali_agent.models.threads import call_foreign
from ali_agent.models.types import Message, Reply, Request, Source
from ali_agent.settings import Settings

_ORIGIN = ("model_provider", "model_name", "output_version")


class LangChainBackend:
    def __init__(self, source: Source, settings: Settings) -> None:
        provider, _, model = source.name.partition(":")
        if not model:
            raise InputError("Write it as langchain:PROVIDER:NAME, such as langchain:ollama:llama3.2.")
        self._url, self._timeout, self._ollama = source.url, settings.timeout, provider == "ollama"
        self._options = {"model": model, "model_provider": provider, **_options(provider, source, settings)}
        self._parameters = Parameters(("num_predict" if self._ollama else "max_tokens",))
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
            options = {"response_format": each} if (each := parameters.pop("response_format", None)) else {}
            model = self._model(**parameters)
            reply = call_foreign(lambda: ask_chat_model(model, request, **options), self._timeout)
        if self._ollama:
            refuse_cut_prompt(request, reply)
        return reply

    def _build(self, **parameters: Any) -> Any:
        from langchain.chat_models import init_chat_model

        try:
            return init_chat_model(**self._options, **parameters)
        except Exception as error:  # noqa: BLE001 - Each provider has its own error for a missing key.
            raise InputError(excerpt(str(error))) from None


def ask_chat_model(model: Any, request: Request, **options: Any) -> Reply:
    if request.tools:
        try:
            model = model.bind_tools(list(request.tools))
        except NotImplementedError:
            raise InputError("This chat model takes no tools. Leave out --tools.") from None
    answer = model.invoke([_as_it_came(message) for message in request.messages], **options)
    reply = read_reply(answer, request.messages)
    if not request.tools or (isinstance(answer.content, str) and not any(answer.additional_kwargs.values())):
        return reply
    # A package reads the metadata to learn whether the blocks are its own provider's.
    metadata = {name: each for name, each in answer.response_metadata.items() if name in _ORIGIN}
    fields = {"content": answer.content, "additional_kwargs": answer.additional_kwargs}
    return carrying(reply, "langchain", fields | {"response_metadata": metadata})


def _as_it_came(message: Message) -> Any:
    if (fields := carried_by(message, "langchain")) is None:
        return as_sent([message])[0]
    from langchain_core.messages import AIMessage

    calls = [
        {"id": call["id"], "name": call["function"]["name"], "args": arguments_of(call)}
        for call in message.get("tool_calls", [])
    ]
    return AIMessage(**fields, tool_calls=calls)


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
