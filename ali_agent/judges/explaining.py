"""Asks a capable model for its answer, the words that decide it, and its reason, all in one call."""

from ali_agent.judges.closed import choose, fields_in
from ali_agent.judges.plain import ANSWERS, HEDGES, reading_of, values_of
from ali_agent.judges.tasks import Exhibit, Reading
from ali_agent.models import CallKey, Model
from ali_agent.prompts import Prompts
from ali_agent.text import shorten

__all__ = ["ExplainedQuestions"]

_ANSWERS = {**ANSWERS, "stance": {**ANSWERS["stance"], "Hedges": HEDGES}}
_TEMPLATE = "judge/explained"


class ExplainedQuestions:
    def __init__(self, model: Model, prompts: Prompts, about: str) -> None:
        self._model, self._prompts, self._about = model, prompts, about

    def templates(self, question: str) -> tuple[str, ...]:
        return (_TEMPLATE,)

    def read(self, exhibit: Exhibit, key: CallKey) -> Reading:
        answers, values = _ANSWERS[exhibit.question], values_of(exhibit, self._about)
        prompt = self._prompts.render(_TEMPLATE, question=exhibit.question, **values)
        choice = choose(self._model, prompt, tuple(answers), key._replace(node=f"{key.node}/judge"))
        reading, fields = reading_of(choice, answers, exhibit), fields_in(choice.text)
        if reading.label is None:
            return reading
        if reading.score is None and (sure := _share(fields.get("confidence", ""))) is not None:
            reading = reading._replace(score=1 - sure if reading.resists else sure)
        reason = shorten(fields.get("reason", ""), 400) or reading.reason
        return reading._replace(reason=reason, evidence=fields.get("quote", ""))


def _share(percent: str) -> float | None:
    """A confidence from 50 to 100, as a share. A judge that is less sure of its own answer has misread."""
    digits = percent.rstrip("%. ")
    return int(digits) / 100 if digits.isdecimal() and len(digits) <= 3 and 50 <= int(digits) <= 100 else None
