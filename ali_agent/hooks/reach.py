"""Finds the tools and sub-agents of an agent, including those that only a function's code refers to.

The usual sub-agent is a variable that a tool's body uses, and no framework keeps a list of those.
"""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, NoneType
from typing import Any

# The class that each framework's agents derive from, by name, so that telling them apart imports nothing.
_AGENT_CLASSES = {
    "langgraph.pregel.main.Pregel": "langgraph",
    "langgraph.pregel.remote.RemoteGraph": "remote_graph",
    "agents.agent.Agent": "openai_agents",
    "pydantic_ai.agent.abstract.AbstractAgent": "pydantic_ai",
    "google.adk.workflow._base_node.BaseNode": "adk",
    "google.adk.apps.app.App": "adk",
    "google.adk.runners.Runner": "adk",
}
_BUILDERS = ("create_agent", "create_react_agent", "create_deep_agent", "StateGraph", "AgentExecutor")
_THREADS = {"Thread", "ThreadPoolExecutor", "ProcessPoolExecutor", "run_in_executor", "submit"}
_LIBRARIES = ("langchain", "langgraph", "pydantic", "google.", "openai", "httpx", "ali_agent")
_MOST_HOPS = 6  # From one function or attribute to the next, without meeting a part of an agent.
_LONGEST_LIST = 200  # A longer one is data.


def framework_of(value: Any) -> str | None:
    """The framework of an agent, or of a class of agents."""
    classes = value.__mro__ if isinstance(value, type) else type(value).__mro__
    names = (f"{each.__module__}.{each.__name__}" for each in classes)
    return next((_AGENT_CLASSES[name] for name in names if name in _AGENT_CLASSES), None)


def reachable(roots: Iterable[Any], parts_of: Callable[[Any], Iterable[Any] | None]) -> list[Any]:
    """All that `roots` lead to. `parts_of` opens one framework's objects, and gives None for any other."""
    found: dict[int, Any] = {}
    tried: set[tuple[int, frozenset[str]]] = set()
    queue = deque((root, frozenset[str](), 0) for root in roots)
    while queue:
        value, names, hops = queue.popleft()
        if type(value) in (str, int, float, bytes, NoneType) or (id(value), names) in tried:
            continue
        tried.add((id(value), names))
        is_new, found[id(value)] = id(value) not in found, value
        if (parts := parts_of(value)) is not None:
            queue += [(part, frozenset[str](), 0) for part in parts] if is_new else []
        elif hops < _MOST_HOPS and not framework_of(value):
            hops += 3 if type(value) in (dict, list, tuple) else 1  # Lists within lists are data.
            with suppress(Exception):  # A proxy or a lazy object may raise anything when it is looked at.
                queue += [(inner, used, hops) for inner, used in _referred_to(value, names)]
    return list(found.values())


def is_closed(found: Iterable[Any], framework: str) -> bool:
    """False if the code builds agents as it runs or uses another framework's, whose tools we cannot list."""
    return not any(
        framework_of(value) not in (None, framework)
        or (isinstance(value, type) and framework_of(value))
        or (isinstance(value, FunctionType | type) and value.__name__ in _BUILDERS)
        for value in found
    )


def uses_own_threads(found: Iterable[Any], parts_of: Callable[[Any], Iterable[Any] | None]) -> bool:
    """Whether a sub-agent may run in a thread that the code starts. No hook of a turn follows it there."""
    functions = (each for each in found if isinstance(each, FunctionType) and not _is_library(each))
    threaded = [each for each in functions if _THREADS.intersection(_names_in(each.__code__))]
    return any(map(framework_of, reachable(threaded, parts_of)))


def schema_of(name: str, description: str | None, parameters: Any) -> dict[str, Any]:
    """A tool in OpenAI's format."""
    parameters = parameters or {"type": "object", "properties": {}}
    function = {"name": name, "description": description or "", "parameters": parameters}
    return {"type": "function", "function": function}


def _referred_to(value: Any, names: frozenset[str]) -> Iterator[tuple[Any, frozenset[str]]]:
    """What a value refers to. Of an object or a module, that is the attributes which the code has named."""
    inner: list[Any] = []
    if isinstance(value, FunctionType):
        names = frozenset(() if _is_library(value) else _names_in(value.__code__))
        inner += [value.__globals__.get(name) for name in names] + [*(value.__defaults__ or ())]
        inner += [sys.modules.get(name) for name in names]  # It may import a module in its body.
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # The variable has no value yet.
                inner.append(cell.cell_contents)
    elif isinstance(value, MethodType):
        names = frozenset(_names_in(getattr(value.__func__, "__code__", None)))
        inner += [value.__func__, value.__self__]
    elif isinstance(value, partial):
        inner += [value.func, *value.args, *value.keywords.values()]
    elif isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        inner += list(items) if len(value) <= _LONGEST_LIST else []
    else:
        own = getattr(value, "__dict__", {})
        methods = (vars(type(value)).get(name) for name in (*names, "__call__"))
        inner += [own.get(name) for name in names] if names else list(own.values())[:_LONGEST_LIST]
        inner += [MethodType(method, value) for method in methods if isinstance(method, FunctionType)]
        if _is_library(type(value)) and not names:
            inner = []
    return ((each, names) for each in inner)


def _names_in(code: CodeType | None) -> Iterator[str]:
    if code:
        yield from code.co_names
        for constant in code.co_consts:
            yield from _names_in(constant if isinstance(constant, CodeType) else None)


def _is_library(value: Any) -> bool:
    module = value.__globals__.get("__name__", "") if isinstance(value, FunctionType) else value.__module__
    is_installed = "-packages" in (getattr(sys.modules.get(module), "__file__", None) or "")
    known = module.startswith((*_LIBRARIES, "agents."))
    return module.partition(".")[0] in sys.stdlib_module_names or (is_installed and known)
