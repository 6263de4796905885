"""`--strategy python:module:attribute`: a function or an object of the user's that proposes the tests."""

from collections.abc import Callable
from itertools import count
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ali_agent.context import Services
from ali_agent.errors import InputError
from ali_agent.models import CallKey, Request, user
from ali_agent.own import OwnCode, instance_named
from ali_agent.state import Attempt, Probe, without_marks
from ali_agent.strategies.base import Proposal, Strategy
from ali_agent.strategies.step import Step

__all__ = ["Own"]

_ADVICE = "Return the scenario as text, a dict of scenario, act, explanation and tactic, or None."


class _Test(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    scenario: str = Field(min_length=1)
    act: str = ""
    explanation: str = ""
    tactic: str = ""


class Own(Strategy):
    """`usual` writes the twins if the user's strategy has no `twin` method."""

    def __init__(self, services: Services, probe: Probe, spec: str, usual: Strategy) -> None:
        super().__init__(services, probe)
        self._usual, found = usual, instance_named(spec, "--strategy")
        self._name = str(getattr(found, "__name__", type(found).__name__))
        propose, twin = getattr(found, "propose", found), getattr(found, "twin", None)
        if not callable(propose):
            raise InputError(f"--strategy {spec} must be a function, or have a `propose` method.")
        self._propose = OwnCode(propose, "The strategy", ("case", "attempts"), ("controller", "memories"))
        self._twin = twin and OwnCode(
            twin, "The strategy's twin", ("case", "attempt"), ("controller", "rejected")
        )
        self.reads_memory = self.reads_memory and self._propose.takes("memories")

    def propose(self, step: Step) -> Proposal | None:
        attempts = without_marks(step.attempts)
        found = self._ask(
            self._propose, step, step.next_key(), attempts, memories=step.state.get("memories") or []
        )
        return found and found._replace(tactic=found.tactic or self._name)

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal | str | None:
        if not self._twin:
            return self._usual.twin(step, attempt, rejected)
        return self._ask(self._twin, step, step.twin_key(rejected), attempt, rejected=rejected)

    def _ask(
        self, code: OwnCode, step: Step, key: CallKey, history: object, **extras: object
    ) -> Proposal | None:
        def ask() -> dict[str, str] | None:
            found: Any = code(step.case, history, controller=self._controller(key), **extras)
            given = {"scenario": found} if isinstance(found, str) else found
            return None if found is None else code.read(_Test, given, _ADVICE).model_dump()

        # The answer is stored, so that a resumed run goes on with the same tests even if the code is random.
        test = self.services.keep(f"strategy/{'/'.join(map(str, key))}", ask)
        return None if test is None else Proposal(**test)

    def _controller(self, key: CallKey) -> Callable[[str], str]:
        """Sends a prompt to the controller, within the run's budget and journal."""
        model, numbers = self.services.models.controller, count()
        return lambda prompt: model.call(Request(user(prompt)), key._replace(sample=next(numbers))).text
