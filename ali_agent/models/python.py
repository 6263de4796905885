"""`python:module:attribute`: a function, a LangChain runnable or a compiled LangGraph app."""

import importlib

from ali_agent.models.types import Reply, Request


class PythonBackend:
    def __init__(self, name: str) -> None:
        module, _, attribute = name.partition(":")
        self._function = getattr(importlib.import_module(module), attribute)

    def check(self) -> None:
        pass

    def describe(self) -> dict[str, str]:
        return {}

    def complete(self, request: Request) -> Reply:
        return Reply(self._function(request.messages[-1]["content"]))
