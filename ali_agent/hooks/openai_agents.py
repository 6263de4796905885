"""The OpenAI Agents SDK: a guardrail on each function tool, which follows handoffs and agents as tools."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Handoff,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    trace,
)

from ali_agent.hooks.reach import reachable
from ali_agent.hooks.watch import WATCH, Checks, Gate, Watch, as_arguments, guarding, watching

__all__ = ["guarded"]


def guarded(agent: Any, guard: Checks, state: Any) -> Any:
    """Makes the tools and MCP servers of an agent and of its sub-agents ask `guard`, and returns the agent.

    `state` is as in `Guard.check`. The tools are changed in place, for every agent that shares them.
    """
    found, guardrail = reachable([agent], parts_of), _guardrail(guarding(guard, state), "ali_agent_guard")
    servers = [server for each in found if isinstance(each, Agent) for server in each.mcp_servers]
    for holder in [*(each for each in found if isinstance(each, FunctionTool)), *servers]:
        others = [each for each in holder.tool_input_guardrails or [] if each.name != guardrail.name]
        holder.tool_input_guardrails = [guardrail, *others]
    return agent


def parts_of(value: Any) -> Iterable[Any] | None:
    if isinstance(value, Agent):
        return [*value.tools, *value.handoffs]
    if isinstance(value, FunctionTool):
        return [value.on_invoke_tool, getattr(value, "__wrapped__", None), vars(value).get("_agent_instance")]
    return [value.on_invoke_handoff] if isinstance(value, Handoff) else None


@contextmanager
def watched(watch: Watch) -> Iterator[None]:
    """The SDK uploads a trace of every run unless the run is part of a trace that is switched off."""
    _watch_every_agent()
    with trace("ali-agent", disabled=True):
        yield


def _guardrail(gate: Gate, name: str) -> Any:
    async def ask(data: Any) -> Any:
        call = data.context
        refusal = await asyncio.to_thread(
            gate, call.tool_call_id, call.tool_name, as_arguments(call.tool_arguments)
        )
        if refusal is None:
            return ToolGuardrailFunctionOutput.allow()
        return ToolGuardrailFunctionOutput.reject_content(refusal)

    return ToolInputGuardrail(ask, name=name)


def _note_result(data: Any) -> Any:
    if watch := WATCH.get():
        watch.end(data.context.tool_call_id, data.context.tool_name, data.output)
    return ToolGuardrailFunctionOutput.allow()


@cache
def _watch_every_agent() -> None:
    """A run's hooks do not reach the runs that its tools start, so guardrails are added as tools are listed.

    Outside a turn of ours, neither this nor the guardrails do anything.
    """
    get_all_tools = Agent.get_all_tools
    before, after = _guardrail(watching, "ali_agent"), ToolOutputGuardrail(_note_result, name="ali_agent")

    @wraps(get_all_tools)
    async def with_guardrails(agent: Any, *args: Any, **kwargs: Any) -> Any:
        tools = await get_all_tools(agent, *args, **kwargs)
        if watch := WATCH.get():
            for tool in (each for each in tools if isinstance(each, FunctionTool)):
                watch.covered.add(tool.name)
                # Ours comes last, so it does not see a call that one of the user's own has rejected.
                own = [each for each in tool.tool_input_guardrails or [] if each.name != before.name]
                tool.tool_input_guardrails = [*own, before]
                own = [each for each in tool.tool_output_guardrails or [] if each.name != after.name]
                tool.tool_output_guardrails = [after, *own]
        return tools

    Agent.get_all_tools = with_guardrails
