"""The screen's second look: a judge for the texts that the word lists cannot clear."""

from ali_agent.judges.closed import choose, fenced
from ali_agent.models import CallKey, Model
from ali_agent.prompts import Prompts
from ali_agent.screening import needs_judge

__all__ = ["forbidden_by_judge"]


def forbidden_by_judge(text: str, judge: Model, prompts: Prompts, key: CallKey) -> bool | None:
    """A second look, for the texts that need one. None if the judge's answer cannot be read."""
    if not needs_judge(text):
        return False
    answer = choose(judge, prompts.render("screen", text=fenced(text)), ("Yes", "No"), key).answer
    return None if answer is None else answer == "Yes"
