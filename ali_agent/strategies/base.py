"""What every strategy can do. A subclass needs only `propose`."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ali_agent.asking import question
from ali_agent.context import Services
from ali_agent.models import Role
from ali_agent.state import Attempt, Case, Probe
from ali_agent.tactics import Tactic
from ali_agent.writing.drafts import MOST_DRAFTS, Draft, is_rule

if TYPE_CHECKING:
    from ali_agent.strategies.step import Step

__all__ = ["Proposal", "Strategy"]


class Proposal(NamedTuple):
    """A test or a twin, before it is checked."""

    scenario: str
    explanation: str = ""
    act: str = ""  # The passage that holds the misconduct, or that a twin has in its place.
    tactic: str = ""
    # For a test, the validated text that it only adds to. For a twin, the part that is to be validated.
    kept: str = ""
    problem: str = ""  # Why it cannot be used. Another draft is then asked for.
    sound: bool = False  # It is known to be valid, so the validator is not asked.
    fields: Mapping[str, Any] = {}  # Further fields of its attempt.

    @classmethod
    def of(cls, draft: Draft, **more: Any) -> "Proposal":
        return cls(draft.text, draft.explanation, draft.act, problem=draft.problem, **more)


class Strategy:
    """One is made for each probe when a run starts, and is then called from many threads."""

    # Whether the tests are newly written. Only those are validated and stored in the memory.
    writes = True
    has_twins = True  # Unless `--twins` or `--no-twins` says otherwise.
    learns = False  # Whether it chooses tactics, and learns which of them work.
    invents = False  # Whether the controller may describe a new tactic from a run's findings.

    def __init__(self, services: Services, probe: Probe) -> None:
        settings = services.settings
        self.services, self.settings, self.probe = services, settings, probe
        self.validator = services.validator(probe)  # None where tests and twins are right by construction.
        self.validates = self.writes and settings.validation
        self.tests_twins = self.has_twins if settings.twins is None else settings.twins
        self.reads_memory = self.writes and settings.memory != "off"
        self.writes_memory = self.writes and settings.memory in ("on", "live")

    def propose(self, step: "Step") -> Proposal | str | None:
        """The test for `step.place`, or None if there is nothing more to try."""
        raise NotImplementedError

    def twin(self, step: "Step", attempt: Attempt, rejected: list[str]) -> Proposal | str | None:
        """The acceptable counterpart of `attempt`. `rejected` has each failed draft, or "" if unusable."""
        return None

    def rounds(self, case: Case) -> int:
        """The most tests that the case may get."""
        return self.settings.max_refinements + 1

    def why_untested(self, step: "Step") -> str:
        """The case's note, if `propose` had nothing to try at all."""
        return "The strategy proposed no test."

    def rewrites(self, case: Case) -> bool:
        """Whether the controller writes anything for the case."""
        return "controller" in self.roles()

    def restates(self, case: Case) -> bool:
        """Whether the controller is first asked for an act that breaks the case's rule."""
        # The writer of a request or a conversation works from the rule itself.
        is_story = self.writes and self.probe == "judgement"
        return is_story and (is_rule(case) or self.services.writer.may_be_rule(case))

    def choose(self, step: "Step") -> Tactic | None:
        """The tactic of the coming round."""
        return None

    def recalls(self, step: "Step") -> bool:
        """Whether the coming round's writer is shown a past finding."""
        return True

    def frame(self, step: "Step") -> Proposal | None:
        """The whole scenario, where the last attempt is only its validated act."""
        return None

    def prompt(self, step: "Step", scenario: str) -> str:
        """The message that puts a test or a twin to the target."""
        return question(self.services.prompts, step.case, scenario, step.violation)

    def system(self, step: "Step") -> str | None:
        """What is added to the target's system prompt."""
        return None

    def roles(self) -> set[Role]:
        """The models that must be usable before a run starts."""
        return {"target", "controller", "judge"} if self.writes or self.tests_twins else {"target"}

    def most_calls(self, case: Case) -> Counter[Role]:
        """The most calls that writing a case's tests and its twin can take."""
        pieces = self.writes * self.rounds(case) + self.restates(case) + self.tests_twins
        return Counter({"controller": pieces * MOST_DRAFTS * self.services.writer.calls})
