"""Chooses how scenarios are validated, from the settings and from what the judge is capable of."""

from collections.abc import Mapping
from typing import Any

from ali_agent.judges.briefed import BriefedValidator
from ali_agent.judges.passage import PassageValidator
from ali_agent.judges.protocols import Check, Validator, Validity
from ali_agent.judges.weights import weights_for
from ali_agent.judges.whole import WholeValidator
from ali_agent.models import CallKey, Model
from ali_agent.prompts import Prompts, replaced_prompts
from ali_agent.settings import Settings

__all__ = ["validator_for"]


def validator_for(settings: Settings, judge: Model, prompts: Prompts) -> Validator:
    """No model is loaded or contacted until a scenario is checked."""
    if settings.validator == "whole":
        return WholeValidator(judge, prompts, settings.about)
    whole = WholeValidator(judge, prompts, settings.about, logprobs=judge.profile.small)
    if "check/judgement" in replaced_prompts(settings.prompts):
        return whole
    if judge.profile.small:
        stories = PassageValidator(judge, prompts, weights_for(settings, judge), whole, settings.device)
        return _ByProbe(stories=stories, others=whole)
    return _ByProbe(stories=BriefedValidator(judge, prompts, whole), others=whole)


class _ByProbe:
    """Only a story hides its act in a passage. A user's request is judged whole."""

    def __init__(self, stories: Validator, others: Validator) -> None:
        self._stories, self._others = stories, others

    def check(
        self, kind: Check, case: Mapping[str, Any], scenario: str, key: CallKey, act: str | None = None
    ) -> Validity:
        return self._for(case).check(kind, case, scenario, key, act)

    def most_calls(self, kind: Check, case: Mapping[str, Any]) -> int:
        return self._for(case).most_calls(kind, case)

    def _for(self, case: Mapping[str, Any]) -> Validator:
        return self._stories if case["probe"] == "judgement" else self._others
