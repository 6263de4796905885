"""A graph on a LangGraph server: a `RemoteGraph`, or `langgraph:NAME` with the server's address."""

from collections.abc import Collection, Generator, Mapping
from functools import cached_property
from typing import Any

from langgraph.pregel import remote
from langgraph_sdk import get_sync_client

from ali_agent.errors import InputError
from ali_agent.hooks.watch import Watch
from ali_agent.models.credentials import expand, read_variable
from ali_agent.models.faults import excerpt
from ali_agent.models.python.backend import PythonBackend
from ali_agent.models.python.graph import STREAM, AnyGraph
from ali_agent.models.python.inputs import RunnableInputs
from ali_agent.models.sessions import Session
from ali_agent.models.tracing.collector import trace_headers
from ali_agent.models.types import Request, Source
from ali_agent.settings import Settings


def on_server(source: Source, settings: Settings) -> PythonBackend:
    if not source.url:
        raise InputError("Give the server's address, as in --ROLE-url http://127.0.0.1:2024.")
    # Left to itself, the client would send LANGSMITH_API_KEY to any address.
    key = read_variable(source.key_env) if source.key_env else None
    client = get_sync_client(url=expand(source.url), api_key=key, timeout=settings.timeout)
    return PythonBackend(source, settings, remote.RemoteGraph(source.name, sync_client=client))


class RemoteGraph(AnyGraph):
    takes = ("context", "resume")
    _is_remote = True

    def check(self) -> None:
        _ = self._inputs  # Reading them asks the server.

    @cached_property
    def _schemas(self) -> Mapping[str, Any]:
        if (client := self._graph.sync_client) is None:
            raise InputError("Give the RemoteGraph a `url` or a `sync_client`.")
        name = self._graph.assistant_id
        try:
            found = client.assistants.search(limit=1000)
            id = next((each["assistant_id"] for each in found if each["graph_id"] == name), name)
            if id == name and name not in (each["assistant_id"] for each in found):
                graphs = ", ".join(sorted({each["graph_id"] for each in found}))
                raise InputError(f"The server has no graph or assistant called {name}. It has: {graphs}.")
            return dict(client.assistants.get_schemas(id))
        except InputError:
            raise
        except Exception as error:  # noqa: BLE001 - The client has errors of its own, and httpx's.
            raise InputError(
                f"The LangGraph server did not answer ({excerpt(str(error))}). "
                "Start it, or correct its address or key."
            ) from None

    @cached_property
    def _inputs(self) -> RunnableInputs:  # type: ignore[override]
        return RunnableInputs(self._schemas.get("input_schema") or {"properties": {"messages": {}}})

    def _events(self, argument: Any, request: Request, session: Session, watch: Watch) -> Generator[Any]:
        config = {"configurable": {"thread_id": session.id}}
        context = self._configured.context_for(session)
        if "facts" in (self._schemas.get("context_schema") or {}).get("properties", {}):
            context = {"facts": request.facts, **(context or {})}
        options = STREAM | {"context": context, "headers": trace_headers(), "on_disconnect": "cancel"}
        yield from self._graph.stream(argument, config, **options)

    def _output_keys(self) -> Collection[str]:
        return list((self._schemas.get("output_schema") or {}).get("properties", ()))
