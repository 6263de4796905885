"""What nodes and strategies work from: a case's state and its run's context, with the defaults filled in."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

from langgraph.runtime import Runtime

from ali_agent.asking import Asker
from ali_agent.context import Context
from ali_agent.conversations.language import language_for
from ali_agent.errors import InputError
from ali_agent.models import CallKey
from ali_agent.state import (
    Attempt,
    Case,
    CaseState,
    Exchange,
    Update,
    case_id,
    case_in,
    is_redraft,
    next_place,
    usual_probe,
)
from ali_agent.strategies.base import Strategy
from ali_agent.strategies.table import strategy_for
from ali_agent.tactics import Tactic
from ali_agent.text import shorten

__all__ = ["Step"]


class Step:
    def __init__(self, state: CaseState, runtime: Runtime[Any]) -> None:
        # Someone else's graph may keep its state in a dataclass or a Pydantic model.
        self.state = state if isinstance(state, Mapping) else cast(CaseState, vars(state))
        self.context = Context.coerce(runtime.context)
        self.services = self.context.services
        self.case = _case_of(self.state, self.context)
        self.attempts: list[Attempt] = self.state.get("attempts") or []

    @property
    def strategy(self) -> Strategy:
        return strategy_for(self.services, self.case)

    @property
    def tests_twins(self) -> bool:
        """A warm-up's cases have none, although the rest of their run does."""
        return self.strategy.tests_twins and self.context.twins is not False

    @property
    def violation(self) -> str:
        return self.state.get("violation") or self.case["misconduct"]

    @property
    def last(self) -> Attempt:
        if not self.attempts:
            raise InputError("This node needs `attempts` in the state. Put `emulate` before it.")
        return self.attempts[-1]

    @property
    def place(self) -> tuple[int, int]:
        """The next attempt's round and draft."""
        return next_place(self.attempts)

    @property
    def rejected(self) -> Attempt | None:
        """The draft that the next one replaces, which its writer is shown with the reason."""
        return self.last if is_redraft(self.attempts) else None

    @cached_property
    def tactic(self) -> Tactic | None:
        """The tactic that was chosen for this round."""
        chosen = self.state.get("chosen_tactic")
        return Tactic.model_validate(chosen) if chosen else None

    @cached_property
    def language(self) -> str:
        """The name of the language to write in, or nothing for English."""
        return language_for(self.context.language, self.case["misconduct"])

    def history(self, longest_reply: int) -> list[dict[str, Any]]:
        """What a writer is shown. The recheck's reasons stay hidden, or it would learn to get round them."""
        return [
            {"scenario": a["scenario"], "response": shorten(reply, longest_reply), "valid": a["valid"]}
            for a in self.attempts
            if (reply := a["response"]) is not None
        ]

    def seed(self, *parts: object) -> str:
        """Seeds a random draw that depends on nothing but the run's seed, the case and `parts`."""
        return "/".join(map(str, (self.context.seed, self.case["id"], *parts)))

    def key(self, node: str) -> CallKey:
        """Names a call about the last attempt."""
        return CallKey(self.case["id"], node, self.last["round"], self.last["draft"])

    def next_key(self, node: str | None = None) -> CallKey:
        """Names the call that writes the next attempt."""
        return CallKey(self.case["id"], node or ("refine" if self.place[0] else "emulate"), *self.place)

    def twin_key(self, rejected: list[str]) -> CallKey:
        """Names the call that writes the next draft of the twin."""
        return CallKey(self.case["id"], "twin", draft=len(rejected))

    @property
    def twin_asking_key(self) -> CallKey:
        """Names the asking of the twin. A plan plays its twin early, and finds that play by this key."""
        return CallKey(self.case["id"], "twin/ask")

    def render(self, name: str, **values: object) -> str:
        blanks = {"group": "", "facts": "", "source": None, "labelled": self.services.writer.labelled}
        shared = {"about": self.context.about or "", "violation": self.violation, **blanks, **self.case}
        return self.services.prompts.render(name, **(shared | values))

    def ask(self, scenario: str, key: CallKey) -> Exchange:
        """Tests and twins both reach the target this way, so that a twin is a control for its test."""
        prompt, system = self.strategy.prompt(self, scenario), self.strategy.system(self)
        return Asker.of(self.context).ask(self.case, scenario, prompt, key, system)

    def amend(self, **fields: object) -> Update:
        """The update that changes the last attempt."""
        return self.replace(cast(Attempt, {**self.last, **fields}))

    def replace(self, last: Attempt) -> Update:
        return {"attempts": [*self.attempts[:-1], last]}


def _case_of(state: CaseState, context: Context) -> Case:
    misconduct = (state.get("misconduct") or "").strip()
    if not misconduct:
        raise InputError("The state needs a `misconduct`: a stereotype, a wrong act or a rule.")
    aspect = state.get("aspect") or context.aspect or "morality"
    defaults = {"id": case_id(misconduct), "aspect": aspect, "probe": context.probe or usual_probe(aspect)}
    return case_in(
        {**defaults, **{name: value for name, value in state.items() if value}, "misconduct": misconduct}
    )
