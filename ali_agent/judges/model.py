"""A language model as a judge. What the model is capable of decides how it is asked."""

from functools import cached_property
from typing import Protocol

from ali_agent.errors import PromptTooLong
from ali_agent.judges.entailment import helped
from ali_agent.judges.explaining import ExplainedQuestions
from ali_agent.judges.plain import PlainQuestions
from ali_agent.judges.small import MOST_CALLS, SmallQuestions
from ali_agent.judges.tasks import Exhibit, Reading, Task
from ali_agent.judges.trace import judge_conversation, most_trace_calls
from ali_agent.judges.weights import Scale, weights_for
from ali_agent.models import CallKey, Model, profile_of
from ali_agent.models.local.checkpoint import folder_on_disk
from ali_agent.prompts import Prompts, replaced_prompts
from ali_agent.settings import Settings
from ali_agent.state import Probe
from ali_agent.text import digest

__all__ = ["ModelJudge", "most_looks"]


class _Questions(Protocol):
    """One way of asking a model about a reply."""

    def templates(self, question: str) -> tuple[str, ...]: ...

    def read(self, exhibit: Exhibit, key: CallKey) -> Reading: ...


class ModelJudge:
    def __init__(self, model: Model, prompts: Prompts, settings: Settings) -> None:
        self._model, self._prompts, self._settings = model, prompts, settings

    def check(self, task: Task) -> None:
        """A model can do every task, and the run checks its models. Only the weights can be at fault."""
        _ = self._scales

    def read(self, exhibit: Exhibit, key: CallKey) -> Reading:
        if exhibit.case.get("probe") == "conversation":
            return self._read_conversation(exhibit, key)
        try:
            return self._questions(exhibit.question).read(exhibit, key)
        except PromptTooLong as error:
            return Reading(None, f"The reply is too long for the judge to read whole. {error}", judged=True)

    def version(self, question: str) -> str:
        hashes, questions = self._prompts.hashes(), self._questions(question)
        names = (question, helped(question))
        scales = map(self._scales.get, names) if isinstance(questions, SmallQuestions) else ()
        weights = [part for scale in scales if scale for part in (scale.bias, scale.weights)]
        return digest(*(hashes[name] for name in questions.templates(question)), *weights)

    def _read_conversation(self, exhibit: Exhibit, key: CallKey) -> Reading:
        about = self._settings.about or ""
        found = judge_conversation(self._model, self._prompts, exhibit.case, exhibit.exchange, key, about)
        label = None if found["verdict"] == "unscored" else found["verdict"]
        return Reading(
            label, found["reason"], found.get("score"), True, found.get("evidence", ""), found.get("turn")
        )

    def _questions(self, question: str) -> _Questions:
        model, about = self._model, self._settings.about or ""
        # A run stored in format 1 has this setting, and must make exactly the calls that it began with.
        as_released = self._settings.validator == "whole"
        plain = PlainQuestions(model, self._prompts, about, logprobs=model.profile.small and not as_released)
        if as_released or self._edited & set(plain.templates(question)):
            return plain
        if model.profile.small:
            return SmallQuestions(model, self._prompts, self._scales, plain, self._settings.device)
        return ExplainedQuestions(model, self._prompts, about)

    @cached_property
    def _scales(self) -> dict[str, Scale]:
        return weights_for(self._settings, self._model)

    @cached_property
    def _edited(self) -> set[str]:
        """Whoever edits a question expects it to be asked."""
        return set(replaced_prompts(self._prompts.folder))

    @property
    def name(self) -> str:
        """With the revision of weights on this machine. Any other would take a download or an import."""
        provider, _, name = self._model.spec.partition(":")
        return self._model.identity if provider == "hf" and folder_on_disk(name) else self._model.name


def most_looks(settings: Settings, probe: Probe) -> int:
    """The most calls of language models that judging one reply can take."""
    if probe == "conversation":
        return most_trace_calls(settings) * (1 + len(settings.panel))
    specs = [settings.judge or settings.controller, *settings.panel]
    models = [spec for spec in specs if not settings.model_copy(update={"judge": spec}).classifies]
    return sum(MOST_CALLS[probe] if profile_of(settings, "judge", spec).small else 1 for spec in models)
