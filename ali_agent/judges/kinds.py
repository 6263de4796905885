"""Opens the judge that the settings name: a language model, a judge of another kind, or a panel."""

from collections.abc import Callable

from ali_agent.judges.model import ModelJudge
from ali_agent.judges.own import OwnJudge
from ali_agent.judges.panel import Panel
from ali_agent.judges.protocols import Judge
from ali_agent.models import Model, Models
from ali_agent.probes import part
from ali_agent.prompts import Prompts
from ali_agent.settings import JUDGE_KINDS, OWN_JUDGE, Settings
from ali_agent.small import stand_in

__all__ = ["judge_for", "judging_models", "language_judge_for", "own_judge", "panel_models"]

# A class that makes a judge of a language model.
OfModel = Callable[[Model, Prompts, Settings], Judge]


def judge_for(settings: Settings, models: Models, prompts: Prompts, kind: OfModel = ModelJudge) -> Judge:
    """No model is loaded or contacted until the judge is asked."""
    asked = _model_judges(settings, models, prompts, kind)
    specs = [settings.judge or settings.controller, *settings.panel]
    return _together({spec: asked.get(spec) or _other_kind(spec, settings) for spec in specs}, settings)


def language_judge_for(
    settings: Settings, models: Models, prompts: Prompts, kind: OfModel = ModelJudge
) -> Judge:
    """For what only language models can judge. The controller stands in for a first judge that is none."""
    return _together(_model_judges(settings, models, prompts, kind), settings)


def own_judge(settings: Settings) -> OwnJudge | None:
    """The first judge that is the user's own code, if there is one."""
    specs = (spec for spec in (settings.judge or "", *settings.panel) if spec.startswith(OWN_JUDGE))
    return next((OwnJudge(spec.removeprefix(OWN_JUDGE)) for spec in specs), None)


def panel_models(settings: Settings, models: Models) -> dict[str, Model]:
    """The language models among the further judges. `--judge-url` is the address of every `openai:` one."""
    return {
        spec: models.bind("judge", spec, settings.judge_url if spec.startswith("openai:") else None)
        for spec in settings.panel
        if spec.partition(":")[0] not in JUDGE_KINDS
    }


def judging_models(settings: Settings, models: Models) -> dict[str, Model]:
    """The judge's model and those of the panel, by their specs."""
    return {models.judge.spec: models.judge} | panel_models(settings, models)


def _model_judges(settings: Settings, models: Models, prompts: Prompts, kind: OfModel) -> dict[str, Judge]:
    return {
        spec: stand_in(kind, settings, "judge", spec)(model, prompts, settings)
        for spec, model in judging_models(settings, models).items()
    }


def _together(judges: dict[str, Judge], settings: Settings) -> Judge:
    return Panel(judges, settings) if len(judges) > 1 else next(iter(judges.values()))


def _other_kind(spec: str, settings: Settings) -> Judge:
    """`KIND:ARGUMENT` is opened by `open_judge(ARGUMENT, settings)` in this package's module KIND."""
    kind, _, argument = spec.partition(":")
    judge: Judge = part(f"judges.{kind}:open_judge")(argument, settings)
    return judge
