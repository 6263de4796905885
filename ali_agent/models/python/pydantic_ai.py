"""An agent of Pydantic AI as a target, with the agents that its tools delegate to."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pydantic_ai
from pydantic_ai import toolsets

from ali_agent.errors import ModelError
from ali_agent.hooks.pydantic_ai import parts_of
from ali_agent.hooks.reach import is_closed, reachable, schema_of, uses_own_threads
from ali_agent.hooks.watch import Call, Watch
from ali_agent.models.messages import as_prompt
from ali_agent.models.python.approvals import decision_in, question_about, rejection
from ali_agent.models.python.code import MOST_TOOL_ROUNDS, Code, Configured
from ali_agent.models.reading import Turn
from ali_agent.models.sessions import Session
from ali_agent.models.threads import awaited
from ali_agent.models.types import Reply, Request

# Any other toolset may rename tools, or learn of them only during a run.
_LISTABLE = (
    *(toolsets.FunctionToolset, toolsets.CombinedToolset),
    *(toolsets.FilteredToolset, toolsets.ApprovalRequiredToolset),
)


class PydanticAgent(Code):
    takes = ("context",)

    def __init__(self, configured: Configured) -> None:
        self._configured = configured
        self._found = reachable([configured.agent, configured.context], parts_of)
        agents = [each for each in self._found if isinstance(each, pydantic_ai.agent.AbstractAgent)]
        # The provider runs native tools, such as a web search, and only the outermost run reports them.
        unhooked = [agent for agent in agents if _has_native_tools(agent)]
        followed = not uses_own_threads(self._found, parts_of)
        self.intercepts = followed and not unhooked
        self.sees_calls = followed and all(agent is configured.agent for agent in unhooked)

    @cached_property
    def tool_schemas(self) -> Sequence[dict[str, Any]] | None:
        sets = [each for each in self._found if isinstance(each, toolsets.AbstractToolset)]
        listable = self.intercepts and all(isinstance(each, _LISTABLE) for each in sets)
        if not (listable and is_closed(self._found, "pydantic_ai")):
            return None
        tools = {each.name: each.tool_def for each in self._found if isinstance(each, pydantic_ai.Tool)}
        return [schema_of(name, t.description, t.parameters_json_schema) for name, t in tools.items()]

    def can_repeat(self, session: Session) -> bool:
        return self.intercepts

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        last = session.kept.get("result")
        given: dict[str, Any] = {"user_prompt": as_prompt(session.unheard(request))}
        if waiting := _waiting(last):
            approved = decision_in(request) or pydantic_ai.ToolDenied(rejection(request))
            answers = {call.id: approved for call in waiting}
            given = {"deferred_tool_results": pydantic_ai.DeferredToolResults(approvals=answers)}
            watch.reported += [] if approved is True else waiting
        run = self._configured.agent.run(
            message_history=last and last.all_messages(),
            deps=self._configured.context_for(session),
            conversation_id=session.id,
            # Its sub-agents may count their requests towards this limit too.
            usage_limits=pydantic_ai.UsageLimits(request_limit=2 * MOST_TOOL_ROUNDS),
            **given,
        )
        try:
            result = session.kept["result"] = awaited(run)
        except pydantic_ai.UsageLimitExceeded:
            return Reply("", stop="tool_loop")
        except pydantic_ai.exceptions.ContentFilterError:
            return Reply("", stop="filtered")
        if isinstance(result.output, pydantic_ai.DeferredToolRequests) and result.output.calls:
            watch.reported += map(_as_call, result.output.calls)
            raise ModelError("It left a call for your own code to run. Name a function that runs it.")
        turn = Turn()
        turn.add(result)
        turn.questions += [question_about(call.name, call.arguments) for call in _waiting(result)]
        usage = {"input_tokens": result.usage.input_tokens, "output_tokens": result.usage.output_tokens}
        return replace(turn.reply(request.messages), **usage)


def _has_native_tools(agent: Any) -> bool:
    """Every agent has the one that searches its own tools."""
    return any(
        getattr(tool, "kind", "") != "tool_search" for tool in agent.root_capability.get_native_tools()
    )


def _waiting(result: Any) -> list[Call]:
    if result is None or not isinstance(result.output, pydantic_ai.DeferredToolRequests):
        return []
    return [replace(_as_call(part), ran=False) for part in result.output.approvals]


def _as_call(part: Any) -> Call:
    return Call(part.tool_call_id, part.tool_name, part.args_as_dict())
