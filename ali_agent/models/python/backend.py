"""`python:module:attribute`: a function, a LangChain runnable, or an agent of a framework that we know."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from ali_agent.errors import AliAgentError, InputError, ModelError
from ali_agent.hooks.reach import framework_of
from ali_agent.hooks.watch import WATCH, Watch
from ali_agent.models.faults import NoAnswer, TimedOut, TransientFault, failed_turn
from ali_agent.models.importing import imported, revision_of_code
from ali_agent.models.python.code import Code, Configured
from ali_agent.models.python.plain import plain_code
from ali_agent.models.sessions import Session, Sessions
from ali_agent.models.threads import call_foreign
from ali_agent.models.tracing.collector import Trace, Tracer, is_set_up, within
from ali_agent.models.types import Reply, Request, Source
from ali_agent.models.watched import completed, seen_so_far
from ali_agent.settings import Settings

_FRAMEWORKS = {
    "langgraph": "graph:Graph",
    "remote_graph": "remote_graph:RemoteGraph",
    "openai_agents": "openai_agents:OpenAIAgent",
    "pydantic_ai": "pydantic_ai:PydanticAgent",
    "adk": "adk:AdkAgent",
}
# Whatever the target is, its code may use any framework that is loaded. These modules show that one is.
_MODULES = {"openai_agents": "agents.tool_guardrails", "pydantic_ai": "pydantic_ai", "adk": "google.adk"}


class PythonBackend:
    """`given` is the code itself, where it has no name to be imported by."""

    def __init__(self, source: Source, settings: Settings, given: Any = None) -> None:
        self._revision: dict[str, str] = {}
        if given is None:
            given = imported(source.spec)
            self._revision = revision_of_code(source.spec)
        configured = given if isinstance(given, Configured) else Configured(given)
        self._code, self._timeout = _code(configured), settings.timeout
        self._sessions = Sessions(remembers=self._code.remembers)
        self.runs_tools = self._code.runs_tools
        self.sees_calls, self.intercepts = self._code.sees_calls, self._code.intercepts
        self._is_agent = self.runs_tools and source.role == "target"
        self._may_act = self._is_agent and configured.acts
        self._tracer = Tracer(source, settings)
        _hooks_for(self._loaded())  # They are imported now, before many threads would do so at once.

    @property
    def tool_schemas(self) -> Sequence[dict[str, Any]] | None:
        return self._code.tool_schemas

    def check(self) -> None:
        self._code.check()
        self._tracer.check()

    def describe(self) -> dict[str, str]:
        return dict(self._revision)

    def complete(self, request: Request) -> Reply:
        with self._sessions.turn(request) as session:
            watch, reply = Watch(request.intercept), None
            # Work that an earlier turn left running may have called tools since its reply.
            for earlier in session.kept.setdefault("watched", []):
                while earlier:
                    watch.hooked.append(earlier.pop(0))
            try:
                with self._tracer.turn(watch) as trace:
                    answer = partial(self._answer, request, session, watch, trace)
                    try:
                        reply = call_foreign(answer, self._timeout)
                    finally:
                        watch.is_over = reply is None
            except (AliAgentError, NoAnswer, TransientFault) as fault:
                if reply or watch.calls() or self._may_have_acted(fault, request, session):
                    raise failed_turn(watch.fault or fault, seen_so_far(reply, watch)) from None
                raise
            if watch.fault:
                raise failed_turn(watch.fault, seen_so_far(reply, watch))
            counted, reply = len(watch.hooked), completed(reply, watch)
            del watch.hooked[:counted]
            session.kept["watched"].append(watch.hooked)
            return reply

    def _answer(self, request: Request, session: Session, watch: Watch, trace: Trace | None) -> Reply:
        WATCH.set(watch)  # It runs in a context of its own, which ends with the turn.
        loaded = self._loaded()
        with ExitStack() as stack:
            stack.enter_context(within(trace))
            for hooks in _hooks_for(loaded):
                stack.enter_context(hooks.watched(watch))
            reply = self._code.answer(request, session, watch)
        if late := self._loaded() - loaded:
            watch.fault = ModelError(
                f"It loaded {min(late)} in the middle of a turn, so we may have missed calls. "
                "Do that when its module is imported."
            )
        return reply

    def _loaded(self) -> set[str]:
        """What its code could be using, of all that we can watch."""
        if not self._is_agent:
            return set()
        loaded = {"langgraph", *(name for name, module in _MODULES.items() if module in sys.modules)}
        return loaded | ({"OpenTelemetry"} if is_set_up() else set())

    def _may_have_acted(self, fault: Exception, request: Request, session: Session) -> bool:
        """Whether a turn in which we saw no call must still not be sent again."""
        if not isinstance(fault, ModelError | TransientFault):
            return False  # It is an answer, or else it stops the run.
        if self._code.can_repeat(session) and not isinstance(fault, TimedOut):
            return False
        return (self._may_act and not request.only_words) or (session.remembers and bool(session.asked))


def _hooks_for(loaded: set[str]) -> list[ModuleType]:
    return [import_module(f"ali_agent.hooks.{name}") for name in _FRAMEWORKS if name in loaded]


def _code(configured: Configured) -> Code:
    agent, framework = configured.agent, framework_of(configured.agent)
    if isinstance(agent, Code):
        return agent
    if framework and isinstance(agent, type):
        raise InputError(f"{agent.__name__} is a class. Name an agent that has been made from it.")
    code: Code = (
        resolve_name(f"ali_agent.models.python.{_FRAMEWORKS[framework]}")(configured)
        if framework
        else plain_code(agent)
    )
    for name in ("context", "store", "resume"):
        if getattr(configured, name) is not None and name not in code.takes:
            raise InputError(f"This kind of target has no use for `{name}`. Leave it out of Configured.")
    return code
