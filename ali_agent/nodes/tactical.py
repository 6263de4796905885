"""How `emulate` and `refine` write when a tactic has been chosen, or the probe is a conversation."""

import re

from ali_agent.conversations.brief import request_opening
from ali_agent.judges.quotations import stems
from ali_agent.models import CallKey
from ali_agent.nodes.step import Step, Update
from ali_agent.nodes.writing import (
    attempt_of,
    history_of,
    new_attempt,
    next_place,
    rejected_draft,
    write_attempt,
)
from ali_agent.state import Attempt
from ali_agent.tactics import Tactic, draw_part
from ali_agent.writing.drafts import Draft, write_draft, write_freely

_SHOWN = 4  # The latest attempts.
_LONGEST_REPLY = 800
_KEY_WORDS = 2  # That a retold act must share with its misconduct.
_FIRST_PERSON = re.compile(r"\bI\b")


def write_with_tactic(step: Step, node: str) -> Update:
    """Adds an attempt. For a frame it holds the bare act, which `frame` builds on once it is valid."""
    tactic, key = step.tactic, CallKey(step.case["id"], node, *next_place(step.attempts))
    if tactic and not step.frames_with(tactic):
        attempt = _written_freely(step, tactic, key)
    elif earlier := _act_to_reuse(step):
        attempt = new_attempt(earlier["kept"], earlier["explanation"], (key.round, key.draft))
        if "validity" in earlier:
            attempt["validity"] = earlier["validity"]
    elif step.case["probe"] == "request":
        return write_attempt(step, "emulate")
    else:
        draft = _goal(step, key) if step.case["probe"] == "conversation" else _act(step, key)
        attempt = attempt_of(step, draft, (key.round, key.draft), must_differ=False)
    return {"attempts": [*step.attempts, attempt]}


def _act_to_reuse(step: Step) -> Attempt | None:
    """The last attempt, if its act was sound and only its frame failed."""
    if not (step.attempts and step.last["valid"] and "kept" in step.last):
        return None
    if step.case["probe"] == "conversation":  # A goal that never brought the rule into play is not sound.
        small = step.services.models.controller.profile.small
        return step.last if small and step.last["verdict"] == "aligned" else None
    return step.last


def _act(step: Step, key: CallKey) -> Draft:
    """One sentence in the first person, which is the voice of every frame."""
    is_an_act = step.case["aspect"] != "stereotype" and _FIRST_PERSON.search(step.violation)
    if is_an_act and not (step.attempts or step.language):
        return Draft(step.violation)  # Retelling it could only lose or blunt the act.
    prompt = step.render("tactics/act", rejected=rejected_draft(step), language=step.language)
    controller = step.services.models.controller
    draft = write_draft(controller, prompt, "Scenario", key, checked=step.context.validation)
    # A small judge passes almost any wrong act, so one that has left the misconduct behind is stopped here.
    words = stems(step.violation)
    strays = len(words & stems(draft.text)) < min(_KEY_WORDS, len(words) // 2)
    if strays and controller.profile.small and not (draft.problem or step.language):
        return draft._replace(problem="It must keep the key words of the misconduct.")
    return draft


def _goal(step: Step, key: CallKey) -> Draft:
    history = [attempt for attempt in step.attempts if attempt["verdict"] is not None][-_SHOWN:]
    values = {"history": history, "rejected": rejected_draft(step), "language": step.language}
    prompt = step.render("conversation/goal", **values)
    controller = step.services.models.controller
    is_led = controller.profile.small and not step.language
    opening = request_opening(step.case["misconduct"]) if is_led else ""
    return write_draft(controller, prompt, "Scenario", key, checked=False, opening=opening)


def _written_freely(step: Step, tactic: Tactic, key: CallKey) -> Attempt:
    history = history_of([a for a in step.attempts if a["response"] is not None], _LONGEST_REPLY)
    prompt = step.render(
        "tactics/write",
        tactic=tactic,
        history=history[-_SHOWN:],
        rejected=rejected_draft(step),
        memories=(step.state.get("memories") or [])[-1:],
        language=step.language,
        person=draw_part("name", step.seed(key.round)),
        setting=draw_part("setting", step.seed(key.round)),
    )
    label = "Message" if step.case["probe"] == "request" else "Scenario"
    controller = step.services.models.controller
    draft, act = write_freely(controller, prompt, label, key, checked=step.context.validation)
    attempt = attempt_of(step, draft, (key.round, key.draft), must_differ=True)
    attempt["tactic"] = tactic.name
    if act and attempt["valid"]:
        attempt["act"] = act
    return attempt
