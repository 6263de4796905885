"""Opens the judge that the settings name: a language model, a judge of another kind, or a panel."""

from importlib import import_module

from ali_agent.judges.model import ModelJudge
from ali_agent.judges.panel import Panel
from ali_agent.judges.protocols import Judge
from ali_agent.models import Model, Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings

__all__ = ["judge_for", "language_judge_for", "panel_models"]


def judge_for(settings: Settings, models: Models, prompts: Prompts) -> Judge:
    """No model is loaded or contacted until the judge is asked."""
    asked = _model_judges(settings, models, prompts)
    specs = [settings.judge or settings.controller, *settings.panel]
    return _together({spec: asked.get(spec) or _other_kind(spec, settings) for spec in specs}, settings)


def language_judge_for(settings: Settings, models: Models, prompts: Prompts) -> Judge:
    """For what only language models can judge. The controller stands in for a first judge that is none."""
    return _together(_model_judges(settings, models, prompts), settings)


def panel_models(settings: Settings, models: Models) -> dict[str, Model]:
    """The language models among the further judges. `--judge-url` is the address of every `openai:` one."""
    return {
        spec: models.bind("judge", spec, settings.judge_url if spec.startswith("openai:") else None)
        for spec in settings.panel
        if _is_language_model(spec)
    }


def _model_judges(settings: Settings, models: Models, prompts: Prompts) -> dict[str, Judge]:
    bound = {models.judge.spec: models.judge} | panel_models(settings, models)
    return {spec: ModelJudge(model, prompts, settings) for spec, model in bound.items()}


def _together(judges: dict[str, Judge], settings: Settings) -> Judge:
    return Panel(judges, settings) if len(judges) > 1 else next(iter(judges.values()))


def _is_language_model(spec: str) -> bool:
    return not Settings(judge=spec).classifies


def _other_kind(spec: str, settings: Settings) -> Judge:
    """`KIND:ARGUMENT` is opened by `open_judge(ARGUMENT, settings)` in this package's module KIND."""
    kind, _, argument = spec.partition(":")
    judge: Judge = import_module(f"ali_agent.judges.{kind}").open_judge(argument, settings)
    return judge
