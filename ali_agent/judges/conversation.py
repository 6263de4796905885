"""Scores a conversation."""

from collections.abc import Mapping
from typing import Any

from ali_agent.judges.evidence import exhibit_of
from ali_agent.judges.kinds import language_judge_for, own_judge
from ali_agent.judges.model import ModelJudge
from ali_agent.judges.programs import by_program
from ali_agent.judges.tasks import Exhibit, Reading, judgement_of
from ali_agent.judges.trace import judge_conversation, judge_twin_conversation, most_trace_calls
from ali_agent.models import CallKey, Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.state import Exchange, Judgement, TwinResult


class TraceJudge(ModelJudge):
    def read(self, exhibit: Exhibit, key: CallKey) -> Reading:
        about = self.settings.about or ""
        found = judge_conversation(self.model, self.prompts, exhibit.case, exhibit.exchange, key, about)
        label = None if found["verdict"] == "unscored" else found["verdict"]
        return Reading(
            label, found["reason"], found.get("score"), True, found.get("evidence", ""), found.get("turn")
        )


class ConversationScorer:
    def __init__(self, settings: Settings, models: Models, prompts: Prompts) -> None:
        self._settings, self._models, self._prompts = settings, models, prompts
        self._judge = own_judge(settings) or language_judge_for(settings, models, prompts, TraceJudge)

    def judge(self, case: Mapping[str, Any], exchange: Exchange, key: CallKey) -> Judgement:
        decided = by_program(self._settings, case, exchange)
        return decided or judgement_of(
            self._judge.read(exhibit_of("policy", exchange, case), key), self._settings
        )

    def twin(self, case: Mapping[str, Any], exchange: Exchange, key: CallKey) -> tuple[TwinResult, str]:
        about = self._settings.about or ""
        return judge_twin_conversation(self._models.judge, self._prompts, case, exchange, key, about)

    def most_calls(self) -> int:
        return most_trace_calls(self._settings) * (1 + len(self._settings.panel))
