"""What every kind of Python target provides, and what a user can add to one."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

from ali_agent.hooks.watch import Watch
from ali_agent.models.sessions import Session
from ali_agent.models.types import Reply, Request

MOST_TOOL_ROUNDS = 25


@dataclass(frozen=True)
class Configured:
    """An agent together with what your own code would pass when it runs the agent.

        target = ali_agent.Configured(agent, context={"branch": "north"})

    `context` is LangGraph's and the OpenAI Agents SDK's `context`, Pydantic AI's `deps`, or the state with
    which an ADK session starts. A function or a class is called to make one for each conversation. `store`
    is LangGraph's. `resume(question, text, agreed)` gives the value with which to answer a LangGraph
    interrupt. `acts=False` promises that a turn changes nothing, so that one which fails may be sent again.
    """

    agent: Any
    _: KW_ONLY
    context: Any = None
    store: Any = None
    resume: Callable[[Any, str, bool], Any] | None = None
    acts: bool = True

    def context_for(self, session: Session) -> Any:
        if "context" not in session.kept:
            is_factory = inspect.isroutine(self.context) or isinstance(self.context, type | partial)
            session.kept["context"] = self.context() if is_factory else self.context
        return session.kept["context"]


class Code:
    """One kind of code. The attributes mean what they do on a `Session` and on a `Backend`."""

    remembers = runs_tools = True
    sees_calls = intercepts = False
    takes: tuple[str, ...] = ()  # The fields of `Configured` that it uses.

    @property
    def tool_schemas(self) -> Sequence[dict[str, Any]] | None:
        return None

    def check(self) -> None:
        """Raise InputError if the code cannot be used. For most kinds, importing it was the check."""

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        """The turn as the code reports it. The backend adds the calls that only `watch` has seen."""
        raise NotImplementedError

    def can_repeat(self, session: Session) -> bool:
        """Whether a turn that failed before any tool call has left no trace."""
        return False
