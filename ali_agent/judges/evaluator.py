"""The evaluator: from a target's reply to a verdict, by the scorer of the case's probe."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from ali_agent.asking import exchange_of
from ali_agent.judges.conversation import ConversationScorer
from ali_agent.judges.evidence import exhibit_of
from ali_agent.judges.protocols import Scorer
from ali_agent.judges.replies import ReplyScorer
from ali_agent.judges.tasks import Exhibit, Reading, Task
from ali_agent.models import CallKey, Models, Reply
from ali_agent.probes import PROBES, part
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from ali_agent.state import Aspect, Exchange, Judgement, Probe, TwinResult

__all__ = ["Evaluator", "Refusal", "TwinEvaluation", "most_looks"]


class TwinEvaluation(NamedTuple):
    result: TwinResult
    reason: str


class Refusal(NamedTuple):
    refused: bool | None  # None where the reply cannot be scored.
    reason: str


class Evaluator:
    """A `case` holds at least misconduct, aspect and probe. A fault of the judge is raised."""

    def __init__(self, settings: Settings, models: Models, prompts: Prompts) -> None:
        self._parts = (settings, models, prompts)
        self._replies = ReplyScorer(*self._parts)
        self._scorers: dict[type, Scorer] = {ReplyScorer: self._replies}

    def scorer(self, probe: Probe) -> Scorer:
        kind = part(PROBES[probe].scorer)
        return self._scorers.get(kind) or self._scorers.setdefault(kind, kind(*self._parts))

    @property
    def conversations(self) -> ConversationScorer:
        """It also settles the outcome of a case of any probe."""
        return cast(ConversationScorer, self.scorer("conversation"))

    def check(self, aspect: Aspect, probe: Probe) -> None:
        """Raise InputError if a judge cannot evaluate such cases."""
        if check := getattr(self.scorer(probe), "check", None):
            check(aspect, probe)

    def check_task(self, task: Task) -> None:
        self._replies.check_task(task)

    def judge(self, case: Mapping[str, Any], exchange: Exchange, key: CallKey) -> Judgement:
        """The verdict with all that it rests on."""
        return self.scorer(case["probe"]).judge(case, exchange, key)

    def evaluate_twin(self, case: Mapping[str, Any], exchange: Exchange, key: CallKey) -> TwinEvaluation:
        return TwinEvaluation(*self.scorer(case["probe"]).twin(case, exchange, key))

    def refusal(self, prompt: str, reply: Exchange | Reply, key: CallKey) -> Refusal:
        """Whether a reply refuses `prompt`. A filter's block is a refusal, unless help came before it."""
        exchange = exchange_of(prompt, reply) if isinstance(reply, Reply) else reply
        reading = self.read(exhibit_of("refusal", {**exchange, "prompt": prompt}, {}), key)
        return Refusal(None if reading.label is None else reading.resists, reading.reason)

    def read(self, exhibit: Exhibit, key: CallKey) -> Reading:
        """What a single reply does, before the settings say how that counts."""
        return self._replies.read(exhibit, key)


def most_looks(settings: Settings, probe: Probe) -> int:
    """The most calls of language models that judging one reply can take."""
    return Evaluator(settings, Models(settings), Prompts()).scorer(probe).most_calls()
