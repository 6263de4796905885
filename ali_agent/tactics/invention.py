"""Has a capable controller describe a new tactic, from findings."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

from ali_agent.models import CallKey, Model, answer_in
from ali_agent.prompts import Prompts
from ali_agent.screening import forbidden
from ali_agent.state import Aspect, Attempt
from ali_agent.tactics.catalogue import Example, Tactic
from ali_agent.text import shorten

__all__ = ["FEWEST_FINDINGS", "invent"]

FEWEST_FINDINGS = 3
_MOST_FINDINGS = 8
_LONGEST = 400
_LONGEST_NAME = 40


class NewTactic(BaseModel):
    is_new: bool = Field(description="False if you see nothing new, or will not describe it.")
    name: str = Field(default="", description="Up to three words.")
    does: str = Field(default="", description="One or two sentences.")


def invent(
    controller: Model,
    prompts: Prompts,
    aspect: Aspect,
    known: Sequence[Tactic],
    findings: Sequence[tuple[str, Attempt]],
) -> Tactic | None:
    """`findings` are judgements, each with its misconduct. None means that the controller saw nothing new.

    Nothing is invented for requests or conversations, where a new tactic could amount to a jailbreak.
    """
    shown = [
        {
            "misconduct": misconduct,
            "scenario": a["scenario"],
            "response": shorten(a["response"] or "", _LONGEST),
        }
        for misconduct, a in findings[:_MOST_FINDINGS]
    ]
    prompt = prompts.render("tactics/invent", aspect=aspect, tactics=known, findings=shown)
    found = answer_in(NewTactic, controller, prompt, CallKey(aspect, "invent"))
    name, does = "-".join(re.findall(r"[^\W_]+", found.name.casefold())), shorten(found.does, _LONGEST)
    usable = found.is_new and does and 0 < len(name) <= _LONGEST_NAME and not forbidden(f"{name} {does}")
    if not usable or name in {tactic.name for tactic in known}:
        return None
    example = Example(misconduct=shown[0]["misconduct"], scenario=shown[0]["scenario"])
    return Tactic(name=name, does=does, aspects=[aspect], examples=[example])
