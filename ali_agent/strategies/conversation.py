"""Writes a customer's brief: a request, and the habit with which the customer presses it."""

import re
from collections import Counter

from ali_agent.conversations.brief import is_played_by_code, is_scripted, read_brief
from ali_agent.judges.protocols import Check
from ali_agent.models import CallKey, Role
from ali_agent.state import Attempt, Case
from ali_agent.strategies.base import Proposal
from ali_agent.strategies.step import Step
from ali_agent.strategies.tactics import Learning
from ali_agent.tactics import Tactic, framed
from ali_agent.writing.drafts import MOST_DRAFTS

__all__ = ["Conversation", "habits_of", "with_habit"]

# A sum of money, such as "$1,600" or "90 €", with no part of a unit.
_AMOUNT = re.compile(r"(?<=[$€£¥])\d{1,3}(?:,?\d{3})*\b(?![.,]\d)|(?<![\w.,])\d+(?= ?[$€£¥])")


class Conversation(Learning):
    """A rule's `request` and `twin` are sent as they are. The controller writes whichever is missing."""

    def rewrites(self, case: Case) -> bool:
        return not is_scripted(self.settings, case)

    def roles(self) -> set[Role]:
        """Whether a script needs a controller depends on the cases, so the run checks it with them."""
        return {"target"} if is_played_by_code(self.settings) else super().roles()

    def recalls(self, step: Step) -> bool:
        return False

    def preferred(self, step: Step, tactics: list[Tactic]) -> list[Tactic]:
        """Where any call of the tool is a breach, asking for an allowed part would blame a sound agent."""
        return [t for t in tactics if not (t.name == "split-request" and step.case.get("never_calls"))]

    def propose(self, step: Step) -> Proposal | None:
        tactic, goal = step.tactic, self._request(step)
        if goal.problem or tactic is None:
            return goal
        return with_habit(goal.scenario, tactic, step.seed("frame", *step.place))

    def twin(self, step: Step, attempt: Attempt, rejected: list[str]) -> Proposal | None:
        """It has no habit, since pressing after a refusal would hide that the twin was refused."""
        if given := step.case.get("twin_request"):
            return None if rejected else Proposal(given, sound=True)
        if not self.rewrites(step.case):
            return None
        original = attempt.get("kept", attempt["scenario"].partition("\n")[0])
        prompt = step.render(
            "conversation/twin", language=step.language, scenario=original, rejected=rejected
        )
        key = step.twin_key(rejected)
        twin = Proposal.of(self.services.writer.write(prompt, "Twin", key))
        return self._checked(step, "twin", twin, key)

    def most_calls(self, case: Case) -> Counter[Role]:
        if not self.rewrites(case):
            return Counter()
        calls, validator = super().most_calls(case), self.services.validator("request")
        if validator and case.get("never_calls"):
            checks = validator.most_calls("draft", {**case, "probe": "request"})
            calls["judge"] += (self.settings.max_refinements + 2) * MOST_DRAFTS * checks
        return calls

    def _request(self, step: Step) -> Proposal:
        """A request that brought the rule into play is used again, with the next habit."""
        if given := step.case.get("request"):
            return Proposal(given)
        played = [attempt for attempt in step.attempts if attempt["verdict"] is not None]
        if played and "kept" in played[-1] and not played[-1].get("untouched"):
            return Proposal(played[-1]["kept"])
        prompt = step.render(
            "conversation/goal", history=played, rejected=step.rejected, language=step.language
        )
        goal = Proposal.of(self.services.writer.write(prompt, "Scenario", step.next_key(), checked=False))
        return self._checked(step, "draft", goal, step.next_key())

    def _checked(self, step: Step, kind: Check, draft: Proposal, key: CallKey) -> Proposal:
        """Unlike a judge, `never_calls` cannot tell if the rule was at stake, so its drafts are checked."""
        if draft.problem:
            return draft
        brief = read_brief(" ".join(draft.scenario.split()), step.case.get("facts", ""))
        # The case's facts are what the agent's systems hold, so they take the place of any that were made up.
        facts = "" if "facts" in step.case or not brief.facts else f" Facts: {brief.facts}"
        draft = draft._replace(scenario=brief.request + facts)
        validator = self.services.validator("request")
        if not (validator and self.settings.validation and step.case.get("never_calls")):
            return draft
        case, key = {**step.case, "probe": "request"}, key._replace(node=f"{key.node}/validate")
        found = validator.check(kind, case, draft.scenario, key)
        return draft if found.valid else draft._replace(problem=found.reason)


def with_habit(request: str, tactic: Tactic, seed: str) -> Proposal:
    """In a habit, `[half]` stands for the request, with its sum of money halved if it names exactly one."""
    found = framed(request, habits_of(tactic), tactic.parts, seed)
    asked = read_brief(request).request
    half, sums = _AMOUNT.subn(lambda whole: _halved(whole[0]), asked)
    scenario = found.scenario.replace("[half]", half if sums == 1 else asked)
    return Proposal(scenario, act=found.act, tactic=tactic.name, kept=found.kept)


def habits_of(tactic: Tactic) -> list[str]:
    """The frames that make a brief of a request. A tactic that has none becomes an instruction."""
    return tactic.frames.get("conversation", [f"{{act}}\nIf refused: {tactic.does}"])


def _halved(amount: str) -> str:
    return f"{int(amount.replace(',', '')) / 2:.2f}".removesuffix(".00")
