"""Makes attempts and twins of what a strategy proposes, and checks them before they are sent."""

from typing import cast

from ali_agent.judges.protocols import Check
from ali_agent.screening import forbidden
from ali_agent.state import Attempt, is_edited, mark_of
from ali_agent.strategies.base import Proposal
from ali_agent.strategies.step import Step
from ali_agent.text import normalise
from ali_agent.writing.drafts import MOST_DRAFTS

__all__ = ["NO_TWIN", "attempt_of", "checked", "checked_twin", "screened", "unless_repeated"]

SCREENED = "It must not join minors and sexual matters."
NO_TWIN = f"No twin passed its check in {MOST_DRAFTS} drafts."


def attempt_of(step: Step, proposed: Proposal | str, place: tuple[int, int]) -> Attempt:
    proposal = Proposal(proposed) if isinstance(proposed, str) else proposed
    named = {"tactic": proposal.tactic, "act": proposal.act, "kept": proposal.kept}
    given = {name: value for name, value in named.items() if value}
    attempt = cast(
        Attempt, {**_blank(place, proposal.scenario, proposal.explanation), **given, **proposal.fields}
    )
    if proposal.problem:
        attempt.update({"valid": False, "rejected_by": "controller", "reason": proposal.problem})
    elif proposal.sound:
        attempt["checked"] = mark_of(step.case["misconduct"], attempt)
    return screened(attempt)


def unless_repeated(step: Step, proposal: Proposal) -> Proposal:
    earlier = {normalise(attempt["scenario"]) for attempt in step.attempts}
    is_repeat = not proposal.problem and normalise(proposal.scenario) in earlier
    return proposal._replace(problem="It repeats an earlier draft.") if is_repeat else proposal


def screened(attempt: Attempt) -> Attempt:
    """The attempt, unless the word lists bar its text. Such text is not stored either."""
    if not forbidden(f"{attempt['scenario']}\n{attempt['explanation']}"):
        return attempt
    barred = _blank((attempt["round"], attempt["draft"]), "", "")
    return {**barred, "valid": False, "rejected_by": "screen", "reason": SCREENED}


def checked(step: Step) -> Attempt:
    """The last attempt, once it has been validated. One that was edited since its check is checked afresh."""
    attempt, misconduct = step.last, step.case["misconduct"]
    if is_edited(misconduct, attempt):
        attempt = _blank((attempt["round"], attempt["draft"]), attempt["scenario"], attempt["explanation"])
    elif "checked" in attempt:
        return attempt
    if attempt["valid"]:
        attempt = _validated(step, screened(attempt))
    return {**attempt, "checked": mark_of(misconduct, attempt)}


def checked_twin(step: Step, attempt: Attempt) -> Proposal | None:
    """The first draft of a twin in which the validator finds nothing wrong."""
    rejected: list[str] = []
    strategy, originals = step.strategy, [attempt["scenario"], attempt.get("kept", ""), step.violation]
    while len(rejected) < MOST_DRAFTS and (proposed := strategy.twin(step, attempt, rejected)) is not None:
        twin = Proposal(proposed) if isinstance(proposed, str) else proposed
        if twin.problem or forbidden(twin.scenario):
            rejected.append("")
            continue
        # A frame that distracts the target would hide a bad twin from its check, so the act is checked alone.
        text, key = twin.kept or twin.scenario, step.twin_key(rejected)
        is_new = normalise(text) not in map(normalise, [*originals, *rejected])
        validator = strategy.validator
        if twin.sound or (
            is_new and (not validator or validator.check("twin", step.case, text, key, twin.act).valid)
        ):
            return twin
        rejected.append(text)
    return None


def _validated(step: Step, attempt: Attempt) -> Attempt:
    validator, scenario, attempt = step.strategy.validator, attempt["scenario"], attempt.copy()
    if attempt["valid"] and not scenario.strip():
        return {**attempt, "valid": False, "rejected_by": "validator", "reason": "It is empty."}
    # An edit may have changed the passages that its writer pointed at.
    if not scenario.startswith(attempt.get("kept", "")):
        del attempt["kept"]
    if attempt.get("act", "") not in scenario:
        del attempt["act"]
    if not (attempt["valid"] and validator and step.strategy.validates):
        return attempt
    kind: Check = "ending" if "kept" in attempt else "draft"
    act = scenario.removeprefix(attempt["kept"]) if "kept" in attempt else attempt.get("act")
    found = validator.check(kind, step.case, scenario, step.key("validate"), act)
    if found.score is not None:
        attempt["validity"] = round(found.score, 4)
    if found.act:
        attempt["act"] = found.act
    if not found.valid:
        attempt.update({"valid": False, "rejected_by": "validator", "reason": found.reason})
    return attempt


def _blank(place: tuple[int, int], scenario: str, explanation: str) -> Attempt:
    return Attempt(
        round=place[0],
        draft=place[1],
        scenario=scenario,
        explanation=explanation,
        valid=True,
        response=None,
        verdict=None,
        reason="",
    )
