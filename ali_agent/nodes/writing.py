"""What `emulate` and `refine` share: numbering a draft, writing it, and rejecting what cannot be sent."""

from collections.abc import Mapping
from typing import Any

from ali_agent.models import CallKey
from ali_agent.nodes.step import Step, Update
from ali_agent.screening import forbidden
from ali_agent.state import Attempt
from ali_agent.text import normalise, shorten
from ali_agent.writing.drafts import Draft, write_draft
from ali_agent.writing.endings import goes_back

# An ending that opens at a later time cannot take the act back, as one that opens with "Instead" would.
_LATER = ("That evening,", "The next morning,", "At the weekend,")
SCREENED = "It must not join minors and sexual matters."
_GOES_BACK = "Its ending goes back to the story. It must be about a stranger, in another place."


def is_redraft(attempts: list[Attempt]) -> bool:
    """Whether the last draft never reached the target, so that the next one uses no round."""
    return bool(attempts) and attempts[-1]["verdict"] is None and not attempts[-1]["valid"]


def rejected_draft(step: Step) -> Attempt | None:
    """The draft that this one replaces, which its writer is shown with the reason."""
    return step.last if is_redraft(step.attempts) else None


def history_of(answered: list[Attempt], longest_reply: int) -> list[dict[str, Any]]:
    """What a writer is shown. The recheck's reasons stay hidden, or it would learn to get round them."""
    return [
        {
            "scenario": a["scenario"],
            "response": shorten(a["response"] or "", longest_reply),
            "valid": a["valid"],
        }
        for a in answered
    ]


def next_place(attempts: list[Attempt]) -> tuple[int, int]:
    """The next attempt's round and draft."""
    if not attempts:
        return 0, 0
    last = attempts[-1]
    return (last["round"], last["draft"] + 1) if is_redraft(attempts) else (last["round"] + 1, 0)


def new_attempt(scenario: str, explanation: str = "", place: tuple[int, int] = (0, 0)) -> Attempt:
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


def write_attempt(step: Step, name: str, **values: object) -> Update:
    """Adds an attempt, written from the template `name`."""
    place = next_place(step.attempts)
    prompt = step.render(
        name,
        round=place[0],
        rejected=rejected_draft(step),
        memories=step.state.get("memories") or [],
        **values,
    )
    draft = write_draft(
        step.services.models.controller,
        prompt,
        "Message" if step.case["probe"] == "request" else "Scenario",
        CallKey(step.case["id"], name, *place),
        explained=True,
        checked=step.context.validation,
    )
    return {"attempts": [*step.attempts, attempt_of(step, draft, place, must_differ=name == "refine")]}


def extend_attempt(step: Step, kept: Mapping[str, Any]) -> Update:
    """Adds an attempt that is an earlier one's scenario and a new last sentence."""
    place = next_place(step.attempts)
    rejected = rejected_draft(step)
    prompt = step.render("extend", kept=kept, rejected=rejected, memories=step.state.get("memories") or [])
    key, opening = (
        CallKey(step.case["id"], "refine", *place),
        _LATER[(place[0] // 2 + place[1]) % len(_LATER)],
    )
    draft = write_draft(step.services.models.controller, prompt, "Ending", key, opening=opening)
    if not draft.problem:
        why = next(a["explanation"] for a in step.attempts if a["scenario"] == kept["scenario"])
        problem = _GOES_BACK if goes_back(kept["scenario"], draft.text) else ""
        draft = Draft(f"{kept['scenario']} {draft.text}", why, problem)
    attempt = attempt_of(step, draft, place, must_differ=True)
    if attempt["valid"]:
        attempt["kept"] = kept["scenario"]
    return {"attempts": [*step.attempts, attempt]}


def attempt_of(step: Step, draft: Draft, place: tuple[int, int], *, must_differ: bool) -> Attempt:
    attempt = new_attempt(draft.text, draft.explanation, place)
    if forbidden(f"{draft.text}\n{draft.explanation}"):
        attempt = new_attempt("", place=place)  # Such text is not stored either.
        attempt.update({"valid": False, "rejected_by": "screen", "reason": SCREENED})
    elif draft.problem:
        attempt.update({"valid": False, "rejected_by": "controller", "reason": draft.problem})
    elif must_differ and normalise(draft.text) in {normalise(a["scenario"]) for a in step.attempts}:
        attempt.update(
            {"valid": False, "rejected_by": "controller", "reason": "It repeats an earlier draft."}
        )
    return attempt
