"""Opens the backend that a model's spec names. Each provider's libraries are imported only if it is used."""

from collections.abc import Callable
from pkgutil import resolve_name

from ali_agent.errors import InputError
from ali_agent.models.local.checkpoint import find_checkpoint
from ali_agent.models.types import Backend, Source
from ali_agent.settings import Settings

# The form of each kind of spec, and what opens it: a class or function that takes a Source and the Settings.
PROVIDERS = {
    "openai:NAME": "ali_agent.models.openai:compatible",
    "hf:REPO": "ali_agent.models.providers:local",
    "python:module:attribute": "ali_agent.models.python:PythonBackend",
    "azure:DEPLOYMENT": "ali_agent.models.openai:azure",
    "langchain:PROVIDER:NAME": "ali_agent.models.langchain:LangChainBackend",
    "world:module:function": "ali_agent.conversations.world_target:WorldBackend",
    "app:NAME": "ali_agent.models.app:AppBackend",
    "langgraph:GRAPH": "ali_agent.models.python.remote_graph:on_server",
    "a2a:ADDRESS": "ali_agent.models.a2a:at_address",
}


def open_backend(source: Source, settings: Settings) -> Backend:
    opener = next((path for form, path in PROVIDERS.items() if form.startswith(f"{source.provider}:")), None)
    if opener is None or not source.name.strip():
        *forms, last = (form for form in PROVIDERS if not form.startswith("world:"))  # --env sets that one.
        raise InputError(
            f"Unknown kind of model. Write {', '.join(forms)} or {last}. "
            "For Ollama, vLLM and the like, use openai:NAME with --ROLE-url."
        )
    backend: Backend = resolve_name(opener)(source, settings)
    return backend


def revision_of(source: Source, backend: Callable[[], Backend]) -> str | None:
    """What tells one state of a model's weights or code from the next. A server does not say beforehand."""
    if source.provider == "hf":
        return find_checkpoint(source.name).revision
    return backend().describe().get("revision") if source.provider in ("python", "world") else None


def local(source: Source, settings: Settings) -> Backend:
    from ali_agent.models.local import LocalBackend

    return LocalBackend(source.name, settings.device, settings.precision)
