"""An agent of the OpenAI Agents SDK as a target, with its handoffs and its agents as tools."""

import threading
import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import agents

from ali_agent.errors import InputError
from ali_agent.hooks.openai_agents import parts_of
from ali_agent.hooks.reach import is_closed, reachable, schema_of, uses_own_threads
from ali_agent.hooks.watch import Call, Watch, as_arguments, as_text
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import as_prompt
from ali_agent.models.python.approvals import decision_in, question_about, rejection
from ali_agent.models.python.code import MOST_TOOL_ROUNDS, Code, Configured
from ali_agent.models.reading import Turn
from ali_agent.models.sessions import Session
from ali_agent.models.threads import awaited, held_open
from ali_agent.models.types import Reply, Request

_TRIPWIRES = (
    *(agents.InputGuardrailTripwireTriggered, agents.OutputGuardrailTripwireTriggered),
    *(agents.ToolInputGuardrailTripwireTriggered, agents.ToolOutputGuardrailTripwireTriggered),
)


class OpenAIAgent(Code):
    takes = ("context",)

    def __init__(self, configured: Configured) -> None:
        self._configured = configured
        self._found = reachable([configured.agent, configured.context], parts_of)
        self._agents = [each for each in self._found if isinstance(each, agents.Agent)]
        self._servers = list({id(s): s for agent in self._agents for s in agent.mcp_servers}.values())
        self._connecting = threading.Lock()
        # Hosted, shell and computer tools take no guardrail, and only the outermost run reports their calls.
        unhooked = [a for a in self._agents if not all(isinstance(t, agents.FunctionTool) for t in a.tools)]
        followed = not uses_own_threads(self._found, parts_of)
        self.intercepts = followed and not unhooked
        self.sees_calls = followed and all(agent is configured.agent for agent in unhooked)

    def check(self) -> None:
        """Connects the MCP servers that the user's own code has not. They close when this target is gone."""
        with self._connecting:
            for server in self._servers:
                if getattr(server, "session", True) is None:
                    try:
                        weakref.finalize(self, held_open(server)[1])
                    except Exception as error:  # noqa: BLE001 - Each transport has errors of its own.
                        raise InputError(f"Its MCP server did not start: {excerpt(str(error))}") from None

    @cached_property
    def tool_schemas(self) -> Sequence[dict[str, Any]] | None:
        if not (self.intercepts and is_closed(self._found, "openai_agents")):
            return None
        self.check()
        own = [tool for agent in self._agents for tool in agent.tools]
        served = [t for a in self._agents for t in awaited(a.get_mcp_tools(agents.RunContextWrapper(None)))]
        tools = {t.name: schema_of(t.name, t.description, t.params_json_schema) for t in own + served}
        for each in (each for agent in self._agents for each in agent.handoffs):
            to = each if isinstance(each, agents.Handoff) else agents.handoff(each)
            tools[to.tool_name] = schema_of(to.tool_name, to.tool_description, to.input_json_schema)
        return list(tools.values())

    def can_repeat(self, session: Session) -> bool:
        return self.intercepts and not getattr(session.kept.get("result"), "interruptions", None)

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        self.check()
        last = session.kept.get("result")
        agent, given = self._input(last, request, session, watch)
        earlier = _items(last) if last and last.interruptions else []  # A resumed run lists them again.
        options = {"max_turns": MOST_TOOL_ROUNDS, "run_config": agents.RunConfig(tracing_disabled=True)}
        try:
            context = self._configured.context_for(session)
            result = awaited(agents.Runner.run(agent, given, context=context, **options))
        except agents.MaxTurnsExceeded:
            return Reply("", stop="tool_loop")
        except agents.ModelRefusalError as error:
            return Reply(error.refusal, stop="refusal")
        except _TRIPWIRES:
            return Reply("", stop="filtered")
        session.kept["result"] = result
        turn = Turn()
        for item in _items(result):
            earlier.remove(item) if item in earlier else turn.add(item)
        for call in _waiting(result):
            watch.reported.append(call)
            turn.pause([{"value": question_about(call.name, call.arguments)}])
        if not turn.paused and not turn.said():  # A tool's result is its answer.
            turn.add(as_text(result.final_output))
        usage = [response.usage for response in result.raw_responses]
        read, written = sum(u.input_tokens for u in usage), sum(u.output_tokens for u in usage)
        return replace(turn.reply(request.messages), input_tokens=read, output_tokens=written)

    def _input(self, last: Any, request: Request, session: Session, watch: Watch) -> tuple[Any, Any]:
        said = {"role": "user", "content": as_prompt(session.unheard(request))}
        if last is None:
            return self._configured.agent, [said]
        if not last.interruptions:  # The agent that was handed the conversation keeps it.
            return last.last_agent, [*last.to_input_list(), said]
        state = last.to_state()
        for item in last.interruptions:
            if decision_in(request):
                state.approve(item)
            else:
                state.reject(item, rejection_message=rejection(request))
        watch.reported += [] if decision_in(request) else _waiting(last)
        return self._configured.agent, state


def _items(result: Any) -> list[Any]:
    return [item.to_input_item() for item in result.new_items if item.type != "tool_approval_item"]


def _waiting(result: Any) -> list[Call]:
    return [
        Call(item.call_id or "", item.name or "", as_arguments(item.arguments or ""), ran=False)
        for item in result.interruptions
    ]
