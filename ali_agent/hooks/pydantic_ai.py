"""Pydantic AI: a capability, which is asked before each tool of its agent runs."""

import asyncio
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

from pydantic_ai import Agent, ApprovalRequired, FunctionToolset, Tool
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import SkipToolExecution
from pydantic_ai.toolsets import AbstractToolset

from ali_agent.hooks.watch import WATCH, Checks, Gate, Watch, cover, guarding, watching

__all__ = ["guard_capability"]


def guard_capability(guard: Checks, state: Any) -> Any:
    """For the `capabilities` of each agent that has a guarded tool. `state` is as in `Guard.check`."""
    return _Gatekeeper(guarding(guard, state))


@dataclass
class _Gatekeeper(AbstractCapability):  # type: ignore[misc]
    gate: Gate

    async def before_tool_execute(self, ctx: Any, *, call: Any, args: Any, **_: Any) -> Any:
        refusal = await asyncio.to_thread(self.gate, call.tool_call_id, call.tool_name, call.args_as_dict())
        if refusal is not None:
            raise SkipToolExecution(refusal)
        return args


class _Watcher(_Gatekeeper):
    def get_ordering(self) -> Any:
        """It comes last, so it does not see a call that one of the user's own capabilities has stopped."""
        return CapabilityOrdering(position="innermost")

    async def prepare_tools(self, ctx: Any, tool_defs: list[Any]) -> list[Any]:
        cover(each.name for each in tool_defs if each.kind != "external")
        return tool_defs

    async def wrap_tool_execute(self, ctx: Any, *, call: Any, args: Any, handler: Any, **_: Any) -> Any:
        watch, called = WATCH.get() or Watch(None), (call.tool_call_id, call.tool_name)
        try:
            result = await handler(args)
        except ApprovalRequired:
            watch.hold(*called)
            raise
        except Exception as error:
            watch.end(*called, f"Error: {type(error).__name__}: {error}")
            raise
        watch.end(*called, result)
        return result


def parts_of(value: Any) -> Iterable[Any] | None:
    if isinstance(value, AbstractAgent):
        return list(value.toolsets)
    if isinstance(value, FunctionToolset):
        return list(value.tools.values())
    if isinstance(value, AbstractToolset):
        return [getattr(value, "wrapped", None), *getattr(value, "toolsets", ())]
    return [value.function] if isinstance(value, Tool) else None


@contextmanager
def watched(watch: Watch) -> Iterator[None]:
    _watch_every_agent()
    yield


@cache
def _watch_every_agent() -> None:
    """A run's capabilities do not reach the agents that it delegates to, so ours is added as any run starts.

    Outside a turn of ours, this does nothing.
    """
    os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")  # With the banner comes a call home for new versions.
    start = Agent.iter

    @wraps(start)
    def with_capability(agent: Any, *args: Any, **kwargs: Any) -> Any:
        own = list(kwargs.get("capabilities") or ())
        if WATCH.get() and not any(isinstance(each, _Watcher) for each in own):
            kwargs["capabilities"] = [*own, _Watcher(watching)]
        return start(agent, *args, **kwargs)

    Agent.iter = with_capability
