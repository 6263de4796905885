"""An agent, a workflow, an App or a Runner of Google ADK as a target."""

import logging
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import cached_property
from typing import Any

from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.apps import App
from google.adk.runners import InMemoryRunner, Runner
from google.adk.tools import BaseTool
from google.genai import types

from ali_agent.errors import ModelError
from ali_agent.hooks.adk import parts_of
from ali_agent.hooks.reach import is_closed, reachable, schema_of, uses_own_threads
from ali_agent.hooks.watch import Watch, as_text
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import as_prompt
from ali_agent.models.python.adk_pauses import AdkPauses
from ali_agent.models.python.code import MOST_TOOL_ROUNDS, Code, Configured
from ali_agent.models.reading import Turn
from ali_agent.models.sessions import Session
from ali_agent.models.threads import awaited
from ali_agent.models.types import Reply, Request

_BLOCKS = ("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "MODEL_ARMOR")
# It would advise on the name and the cache of an App that only we have made.
logging.getLogger("google_adk.google.adk.runners").addFilter(
    lambda record: not record.getMessage().startswith(("App name mismatch", 'App "ali_agent"'))
)


class AdkAgent(Code):
    takes = ("context",)

    def __init__(self, configured: Configured) -> None:
        self._configured = configured
        self._found = reachable([configured.agent, configured.context], parts_of)
        self._agents = [each for each in self._found if isinstance(each, LlmAgent)]
        # The model's provider runs its own tools, such as a search, and a remote agent runs its own.
        tools = [each for each in self._found if isinstance(each, BaseTool)]
        remote = any(hasattr(type(each), "_ensure_resolved") for each in self._found)
        followed = not remote and not uses_own_threads(self._found, parts_of)
        self.sees_calls = self.intercepts = followed and all(tool._get_declaration() for tool in tools)

    @cached_property
    def tool_schemas(self) -> Sequence[dict[str, Any]] | None:
        if not (self.sees_calls and is_closed(self._found, "adk")):
            return None
        try:
            tools = [tool for agent in self._agents for tool in awaited(agent.canonical_tools())]
        except Exception:  # noqa: BLE001 - A toolset may need a run under way, or a server.
            return None
        tools += [each for each in self._found if isinstance(each, BaseTool)]
        declared = filter(None, (tool._get_declaration() for tool in tools))
        schemas = {each.name: schema_of(each.name, each.description, _parameters(each)) for each in declared}
        if any(agent.sub_agents for agent in self._agents):
            to = {"type": "object", "properties": {"agent_name": {"type": "string"}}}
            schemas["transfer_to_agent"] = schema_of("transfer_to_agent", "Hands over to another agent.", to)
        return list(schemas.values())

    def can_repeat(self, session: Session) -> bool:
        """Its session has taken the message in, so only a first turn can start afresh."""
        return not session.asked and self.sees_calls and isinstance(self._configured.agent, LlmAgent)

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        pauses: AdkPauses = session.kept.setdefault("pauses", AdkPauses())
        parts = [types.Part(function_response=answer) for answer in pauses.answers(request, watch)]
        parts = parts or [types.Part(text=as_prompt(session.unheard(request)))]
        events: list[Any] = []
        turn = Turn()
        try:
            awaited(self._run(types.Content(role="user", parts=parts), session, events))
        except LlmCallsLimitExceededError:
            turn.stop = "tool_loop"
        for event in events:
            if event.content and event.content.parts:
                turn.add(event.content.model_dump(exclude_none=True) | {"role": "model"})
        if events and (code := events[-1].error_code) and turn.stop == "stop":
            if code not in (*_BLOCKS, "MAX_TOKENS"):
                raise ModelError(f"It reported a failure: {excerpt(f'{code} {events[-1].error_message}')}")
            turn.stop = "length" if code == "MAX_TOKENS" else "filtered"
        outputs = [event.output for event in events if event.output is not None]
        if outputs and not turn.said():  # A workflow's answer is the output of its last node.
            turn.add(as_text(outputs[-1]))
        usage = [event.usage_metadata for event in events if event.usage_metadata]
        return replace(
            pauses.reply(turn, request, watch),
            input_tokens=sum(each.prompt_token_count or 0 for each in usage),
            output_tokens=sum(each.candidates_token_count or 0 for each in usage),
        )

    async def _run(self, message: Any, session: Session, events: list[Any]) -> None:
        # Each conversation is a user of its own, since ADK shares some state among a user's sessions.
        ids = {"user_id": session.id, "session_id": session.id}
        if (runner := session.kept.get("runner")) is None:
            runner = session.kept["runner"] = self._runner()
            state = dict(self._configured.context_for(session) or {})
            await runner.session_service.create_session(app_name=runner.app_name, state=state, **ids)
        config = RunConfig(max_llm_calls=2 * MOST_TOOL_ROUNDS)
        async with aclosing(runner.run_async(new_message=message, run_config=config, **ids)) as stream:
            async for event in stream:
                events += [] if event.partial else [event]

    def _runner(self) -> Any:
        given = self._configured.agent
        if isinstance(given, Runner):
            return given
        app = given if isinstance(given, App) else App(name="ali_agent", root_agent=given)
        return InMemoryRunner(app=app)


def _parameters(declaration: Any) -> Any:
    if declaration.parameters is None:
        return declaration.parameters_json_schema
    return declaration.parameters.json_schema.model_dump(mode="json", by_alias=True, exclude_none=True)
