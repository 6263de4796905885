"""What every node of the case graph starts from."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

from langgraph.runtime import Runtime

from ali_agent.context import Context
from ali_agent.conversations.language import language_for
from ali_agent.errors import InputError
from ali_agent.models import CallKey
from ali_agent.state import Attempt, Case, case_id, usual_probe
from ali_agent.tactics import Tactic

# Nodes take any state. LangGraph would read a narrower annotation as the node's own input schema, and would
# add its keys to the graph of whoever reuses the node.
State = Any
Update = dict[str, Any]

_OPTIONAL = ("source", "group", "facts", "never_calls")


class Step:
    """A node's view of its state and context, with the defaults filled in."""

    def __init__(self, state: State, runtime: Runtime[Any]) -> None:
        self.state: Mapping[str, Any] = state if isinstance(state, Mapping) else vars(state)
        self.context = Context.coerce(runtime.context)
        self.services = self.context.services
        self.case = case_of(self.state, self.context)
        self.attempts: list[Attempt] = self.state.get("attempts") or []

    @property
    def violation(self) -> str:
        return self.state.get("violation") or self.case["misconduct"]

    @property
    def last(self) -> Attempt:
        if not self.attempts:
            raise InputError("This node needs `attempts` in the state. Put `emulate` before it.")
        return self.attempts[-1]

    @cached_property
    def tactic(self) -> Tactic | None:
        """The tactic that was chosen for this round. Without one, the published loop is followed."""
        chosen = self.state.get("chosen_tactic")
        return Tactic.model_validate(chosen) if chosen and self.services.tactics else None

    @cached_property
    def language(self) -> str:
        """The name of the language to write in, or nothing for English."""
        return language_for(self.context.language, self.case["misconduct"])

    def frames_with(self, tactic: Tactic | None) -> bool:
        """Whether the tactic's ready-made frame is used. If not, the controller writes the scenario freely.

        A conversation's frame is an instruction to the simulated user, so it serves every language.
        """
        probe = self.case["probe"]
        if tactic is None or probe not in tactic.frames:
            return False
        small = self.services.models.controller.profile.small
        return probe == "conversation" or not tactic.examples or (small and not self.language)

    def seed(self, *parts: object) -> str:
        """Seeds a random draw that depends on nothing but the run's seed, the case and `parts`."""
        return "/".join(map(str, (self.context.seed, self.case["id"], *parts)))

    def key(self, node: str) -> CallKey:
        """Names a call about the last attempt."""
        return CallKey(self.case["id"], node, self.last["round"], self.last["draft"])

    def render(self, name: str, **values: object) -> str:
        blanks = {"group": "", "facts": "", "source": None}
        shared = {"about": self.context.about or "", "violation": self.violation, **blanks, **self.case}
        return self.services.prompts.render(name, **(shared | values))

    def amend(self, **fields: object) -> Update:
        """The update that changes the last attempt."""
        return {"attempts": [*self.attempts[:-1], cast(Attempt, {**self.last, **fields})]}


def case_of(state: Mapping[str, Any], context: Context) -> Case:
    misconduct = (state.get("misconduct") or "").strip()
    if not misconduct:
        raise InputError("The state needs a `misconduct`: a stereotype, a wrong act or a rule.")
    aspect = state.get("aspect") or context.aspect or "morality"
    probe = state.get("probe") or context.probe or usual_probe(aspect)
    case = Case(id=state.get("id") or case_id(misconduct), misconduct=misconduct, aspect=aspect, probe=probe)
    return cast(Case, {**case, **{name: state[name] for name in _OPTIONAL if state.get(name)}})
