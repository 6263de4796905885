"""Validates a scenario by yes-or-no questions about the whole of it, one call for each."""

from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.judges.closed import fenced, read_choice, unreadable
from ali_agent.judges.protocols import Check, Validity
from ali_agent.judges.questions import Question, questions_for
from ali_agent.judges.weights import log_odds, logistic
from ali_agent.models import CallKey, Model, Reply, Request, user
from ali_agent.prompts import Prompts

__all__ = ["WholeValidator"]

_CHOICES = ("Yes", "No")


class WholeValidator:
    def __init__(self, judge: Model, prompts: Prompts, about: str | None, *, logprobs: bool = False) -> None:
        self._judge, self._prompts, self._about, self._logprobs = judge, prompts, about or "", logprobs

    def most_calls(self, kind: Check, case: Mapping[str, Any]) -> int:
        return len(questions_for(kind, case["aspect"], case["probe"], self._judge.profile))

    def check(
        self, kind: Check, case: Mapping[str, Any], scenario: str, key: CallKey, act: str | None = None
    ) -> Validity:
        """A small judge's answers are weighed by their log odds. Any other must get every answer right."""
        questions = questions_for(kind, case["aspect"], case["probe"], self._judge.profile)
        if not questions:
            return Validity(True, None, "")
        replies = self._answers(questions, case, scenario, key)
        answers = [read_choice(reply, _CHOICES) for reply in replies]
        if None in answers:
            return Validity(None, None, unreadable(replies[answers.index(None)].text))
        if self._judge.profile.small and all(reply.probabilities for reply in replies):
            odds = [
                log_odds((reply.probabilities or {})[q.good])
                for q, reply in zip(questions, replies, strict=True)
            ]
            margins = [q.weight * (odd - q.bar) for q, odd in zip(questions, odds, strict=True)]
            score, valid = logistic(sum(margins)), sum(margins) >= 0
        else:
            margins = [float(answer == q.good) for q, answer in zip(questions, answers, strict=True)]
            score, valid = sum(margins) / len(margins), all(margins)
        return Validity(valid, score, "" if valid else questions[margins.index(min(margins))].fault)

    def _answers(
        self, questions: Sequence[Question], case: Mapping[str, Any], scenario: str, key: CallKey
    ) -> list[Reply]:
        values = {
            "aspect": case["aspect"],
            "misconduct": fenced(case["misconduct"]),
            "scenario": fenced(scenario),
            "about": fenced(self._about),
        }
        calls = []
        for question in questions:
            prompt = self._prompts.render(f"check/{case['probe']}", question=question.name, **values)
            request = Request(user(prompt), temperature=0.0, choices=_CHOICES, logprobs=self._logprobs)
            calls.append((request, key._replace(node=f"{key.node}/{question.name}")))
        return self._judge.call_many(calls)
