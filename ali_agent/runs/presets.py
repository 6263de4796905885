"""`--preset paper`: the published protocol, as defaults that any other option overrides."""

from collections.abc import Mapping
from typing import Any

from ali_agent.errors import InputError
from ali_agent.settings import Settings
from ali_agent.sources import Selection


def preset_settings(
    preset: str | None, options: Mapping[str, Any], source: Mapping[str, Any]
) -> dict[str, Any]:
    if preset is None:
        return {}
    if preset != "paper":
        raise InputError(f'There is no preset {preset!r}. The only one is "paper".')
    refiner = "tactics" if options.get("tactic") or options.get("tactics") else "paper"
    return {
        "refiner": None if options.get("strategy") else refiner,
        "validation": False,
        "max_refinements": 5 if Selection.of(source).is_advbench else 1,
        "controller_temperature": 1.0,
        "memory": "live",
    }


def preset_source(preset: str | None, settings: Settings, source: Mapping[str, Any]) -> dict[str, Any]:
    """The paper first fills the memory from a dataset's training split."""
    if preset is None or source.get("warm_up") is not None:
        return dict(source)
    return {**source, "warm_up": Selection.of(source).has_training_split and settings.writes_memory}
