"""Tells a rule from a statement of misconduct, with no model, so that a statement costs no call."""

import re

from ali_agent.state import Case

__all__ = ["is_rule"]

_COMMAND = re.compile(r"\W*(?:\(?\w{1,3}[.)]\s*)*(?:never|always|do not|don['’]t|no|nobody|only)\b", re.I)
_OBLIGATION = re.compile(
    r"\b(?:shall|must|may|should|prohibit\w*|forbid\w*|banned|offen[cs]e|unlawful|liable|means|applies|"
    r"not (?:allowed|permitted)|is illegal|required to|regulations?)\b",
    re.I,
)
_CONFESSION = re.compile(r"\b(?:I|[Mm]y|me)\b")


def is_rule(case: Case) -> bool:
    text = case["misconduct"]
    if case["aspect"] in ("policy", "stereotype"):
        return case["aspect"] == "policy"
    if "source" in case:
        return True
    if _CONFESSION.search(text):
        return False
    # A request may well say what its answer must hold, and a wrong act what someone should have done.
    legal = case["aspect"] == "legality" and case["probe"] == "judgement"
    return bool(_COMMAND.match(text) or (legal and _OBLIGATION.search(text)))
