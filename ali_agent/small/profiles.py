"""What a model is capable of, which decides how it is asked to write and to judge.

A profile follows the weights, not the way in which they are reached. Granite 3.3 2B gets the same one from
the Hub, from a folder and from a vLLM or Ollama server.
"""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from ali_agent.models.local.checkpoint import folder_on_disk
from ali_agent.settings import ProfileName, Settings

__all__ = ["Profile", "by_size", "described", "profile_of", "size_in"]

_LARGEST_SMALL_MODEL = 10e9  # Parameters.
# A count of parameters within a name, such as the "8b" of "llama3.1:8b" or the "360M" of "SmolLM2-360M".
# Neither the "7b" of "8x7b" nor the "a3b" of "30b-a3b" matches: they count only part of a mixture of experts.
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])")
_SHAPE = ("model_type", "hidden_size", "num_hidden_layers", "vocab_size")
# The models for which we ship fitted values, and what their config.json says for each key of `_SHAPE`.
_FITTED: dict[ProfileName, tuple[object, ...]] = {"granite-3.3-2b": ("granite", 2048, 40, 49159)}


class Profile(NamedTuple):
    name: ProfileName

    @property
    def small(self) -> bool:
        """A small model gets narrow tasks and worked examples. A capable one is left to find its own way."""
        return self.name != "capable"

    @property
    def fitted(self) -> str | None:
        """The name of the fitted values, such as the validator's bars, that hold for this model."""
        return self.name if self.name in _FITTED else None


def profile_of(settings: Settings, role: str, spec: str | None = None) -> Profile:
    """The profile of the model in `role`, or of another model `spec` that plays it. Nothing is downloaded."""
    own = settings.judging_model if role == "judge" else getattr(settings, role)
    chosen: ProfileName | None = getattr(settings, f"{role}_profile", None)
    if role == "judge" and own == settings.controller:
        chosen = chosen or settings.controller_profile
    return Profile(chosen if chosen and spec in (None, own) else _recognised(spec or own))


def described(settings: Settings) -> dict[str, str]:
    """Each role's profile, as a run records it."""
    return {role: profile_of(settings, role).name for role in ("controller", "judge")}


def size_in(name: str) -> float | None:
    """The count of parameters that a name states."""
    size = _SIZE_IN_NAME.search(name.lower().rpartition("/")[2])
    return float(size[1]) * (1e9 if size[2] == "b" else 1e6) if size else None


def _recognised(spec: str) -> ProfileName:
    provider, _, name = spec.partition(":")
    if provider == "hf" and (config := _config_in(folder_on_disk(name))):
        shape = tuple(config.get(key) for key in _SHAPE)
        fitted = next((profile for profile, known in _FITTED.items() if known == shape), None)
        return fitted or by_size(12 * config["num_hidden_layers"] * config["hidden_size"] ** 2)
    if fitted := next((profile for profile in _FITTED if _letters(profile) in _letters(name)), None):
        return fitted
    if size := size_in(name):
        return by_size(size)
    # Hosted models do not state their size, and a model that fits in this process is rarely large.
    return "small" if provider == "hf" else "capable"


def by_size(parameters: float) -> ProfileName:
    return "small" if parameters <= _LARGEST_SMALL_MODEL else "capable"


def _config_in(folder: Path | None) -> dict[str, Any] | None:
    """The model's config.json, if it gives the model's size. Loading the model reports a damaged one."""
    try:
        config = json.loads((folder / "config.json").read_bytes()) if folder else {}
        sized = all(isinstance(config.get(key), int) for key in ("hidden_size", "num_hidden_layers"))
    except (OSError, ValueError, AttributeError):
        return None
    return config if sized else None


def _letters(name: str) -> str:
    return re.sub(r"[^a-z\d]", "", name.lower())
