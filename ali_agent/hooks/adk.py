"""Google ADK: a plugin, which a runner asks before each tool of any of its agents runs."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner
from google.adk.tools import BaseTool
from google.adk.workflow import BaseNode

from ali_agent.hooks.watch import WATCH, Call, Checks, Gate, Watch, cover, guarding, watching

__all__ = ["guard_plugin"]


def guard_plugin(guard: Checks, state: Any) -> Any:
    """For the `plugins` of an App. `state` is as in `Guard.check`."""
    return _Gatekeeper("ali_agent_guard", guarding(guard, state))


class _Gatekeeper(BasePlugin):  # type: ignore[misc]
    def __init__(self, name: str, gate: Gate) -> None:
        super().__init__(name)
        self._gate = gate

    async def before_tool_callback(self, *, tool: Any, tool_args: Any, tool_context: Any) -> Any:
        return await _ask(self._gate, tool, tool_args, tool_context)


class _Watcher(BasePlugin):  # type: ignore[misc]
    async def before_model_callback(self, *, llm_request: Any, **_: Any) -> None:
        cover(llm_request.tools_dict)

    async def before_tool_callback(self, *, tool: Any, tool_args: Any, tool_context: Any) -> Any:
        agent, watch = tool_context.get_invocation_context().agent, WATCH.get()
        own = getattr(agent, "canonical_before_tool_callbacks", None)
        if not (own and watch and (tool.name in watch.covered or _watch_call in own)):
            return await _watch_call(tool, tool_args, tool_context)
        if _watch_call not in own:  # An agent's own callbacks come after plugins, and may stop the call.
            agent.before_tool_callback = [*own, _watch_call]
        return None

    async def on_event_callback(self, *, event: Any, **_: Any) -> None:
        if watch := WATCH.get():
            for result in event.get_function_responses():
                if result.id in event.actions.requested_tool_confirmations:
                    watch.hold(result.id, result.name)
                else:
                    watch.end(result.id, result.name, result.response)


async def _watch_call(tool: Any, args: Any, tool_context: Any) -> Any:
    answer, watch = tool_context.tool_confirmation, WATCH.get()
    if watch and answer and not answer.confirmed:
        watch.hooked.append(Call(tool_context.function_call_id, tool.name, dict(args), ran=False))
        return None
    return await _ask(watching, tool, args, tool_context)


async def _ask(gate: Gate, tool: Any, args: Any, context: Any) -> dict[str, str] | None:
    refusal = await asyncio.to_thread(gate, context.function_call_id or "", tool.name, dict(args))
    return None if refusal is None else {"error": refusal}


def parts_of(value: Any) -> Iterable[Any] | None:
    if isinstance(value, Runner | App):
        return [value.agent if isinstance(value, Runner) else value.root_agent]
    if isinstance(value, BaseNode):
        lists = [getattr(value, "sub_agents", ()), getattr(value, "tools", ())]
        lists.append(getattr(getattr(value, "graph", None), "nodes", ()))
        return [getattr(value, "tool", None), *(part for each in lists for part in each)]
    if isinstance(value, BaseTool):
        return [getattr(value, name, None) for name in ("agent", "node", "func")]
    return None


@contextmanager
def watched(watch: Watch) -> Iterator[None]:
    _watch_every_runner()
    yield


@cache
def _watch_every_runner() -> None:
    """A tool may start a runner without its parent's plugins, so ours is added as any run starts.

    Outside a turn of ours, neither this nor the plugin does anything.
    """
    run_async, watcher = Runner.run_async, _Watcher("ali_agent")

    @wraps(run_async)
    def with_plugin(runner: Any, *args: Any, **kwargs: Any) -> Any:
        if WATCH.get() and runner.plugin_manager.get_plugin(watcher.name) is None:
            runner.plugin_manager.register_plugin(watcher)
        return run_async(runner, *args, **kwargs)

    Runner.run_async = with_plugin
