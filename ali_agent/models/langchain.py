"""`langchain:PROVIDER:NAME`: any chat model whose LangChain package is installed."""

from functools import cache
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models.credentials import expand, read_variable
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import reply_of
from ali_agent.models.parameters import Parameters
from ali_agent.models.threads import call_foreign
from ali_agent.models.types import Reply, Request


class LangChainBackend:
    def __init__(self, name: str, url: str | None, key_env: str | None, timeout: float) -> None:
        provider, _, model = name.partition(":")
        if not model:
            raise InputError("Write it as langchain:PROVIDER:NAME, such as langchain:ollama:llama3.2.")
        self._options: dict[str, Any] = {"model": model, "model_provider": provider, "timeout": timeout}
        if url:
            self._options["base_url"] = expand(url)
        if url or key_env:  # The provider's usual key must not go to another address.
            self._options["api_key"] = read_variable(key_env) if key_env else "none"
        self._timeout = timeout
        self._parameters = Parameters(("max_tokens",), extras=False)
        # Providers agree on their constructors' arguments more than on those of a call.
        self._model = cache(self._build)

    def check(self) -> None:
        self._model()

    def describe(self) -> dict[str, str]:
        return {}

    def complete(self, request: Request) -> Reply:
        with self._parameters.of(request) as parameters:
            model = self._model(**parameters)
            return call_foreign(lambda: reply_of(model.invoke(list(request.messages))), self._timeout)

    def _build(self, **parameters: Any) -> Any:
        from langchain.chat_models import init_chat_model

        try:
            return init_chat_model(max_retries=0, **self._options, **parameters)
        except Exception as error:  # noqa: BLE001 - Each provider has its own error for a missing key.
            raise InputError(excerpt(str(error))) from None
