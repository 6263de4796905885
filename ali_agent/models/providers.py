"""Opens the backend that a model's spec names. Each provider's libraries are imported only if it is used."""

from collections.abc import Callable
from typing import NamedTuple

from ali_agent.errors import InputError
from ali_agent.models.local.checkpoint import find_checkpoint
from ali_agent.models.types import Backend
from ali_agent.settings import Settings


class Source(NamedTuple):
    """Where a model comes from."""

    spec: str
    url: str | None
    key_env: str | None


def revision_of(source: Source, backend: Callable[[], Backend]) -> str | None:
    """What tells one state of a model's weights or code from the next. A server does not say beforehand."""
    provider, _, name = source.spec.partition(":")
    if provider == "hf":
        return find_checkpoint(name).revision
    return backend().describe().get("revision") if provider == "python" else None


def open_backend(source: Source, settings: Settings) -> Backend:
    provider, _, name = source.spec.partition(":")
    if provider not in ("openai", "azure", "langchain", "app", "hf", "python") or not name.strip():
        raise InputError(
            "Unknown kind of model. Write openai:NAME (with --ROLE-url for Ollama, vLLM and the like), "
            "hf:REPO, python:module:attribute, azure:DEPLOYMENT, langchain:PROVIDER:NAME or app:NAME."
        )
    if provider == "hf":
        from ali_agent.models.local import LocalBackend

        return LocalBackend(name, settings.device, settings.precision)
    if provider == "python":
        from ali_agent.models.python import PythonBackend

        return PythonBackend(name, settings.timeout)
    if provider == "app":
        from ali_agent.models.app import AppBackend

        return AppBackend(name, settings.apps, source.url, settings.timeout)
    if provider == "langchain":
        from ali_agent.models.langchain import LangChainBackend

        return LangChainBackend(name, source.url, source.key_env, settings.timeout)
    from ali_agent.models.openai import OpenAIBackend

    build = OpenAIBackend.azure if provider == "azure" else OpenAIBackend.compatible
    return build(name, source.url, source.key_env, settings.timeout)
