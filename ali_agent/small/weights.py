"""Weights that turn a small judge's log odds into a decision.

A small model leans to one answer on each question, so its Yes or No says little and its log odds say more.
We ship weights for the default judge, and `ali-agent calibrate --fit` fits them for any other.
"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from ali_agent.errors import InputError
from ali_agent.models import Model
from ali_agent.settings import Settings
from ali_agent.small.profiles import profile_of
from ali_agent.text import digest, normalise, shorten

__all__ = ["Scale", "Weights", "log_odds", "logistic", "mark_of", "read_weights", "weights_for"]

_SHIPPED = Path(__file__).with_name("fitted")
_SUREST = 1e-6


class Scale(BaseModel):
    """A logistic regression on measures, most of which are the log odds of the answer to a question."""

    model_config = ConfigDict(allow_inf_nan=False)

    bias: float = 0.0
    weights: dict[str, float]
    fitted_on: list[str] = []  # The `mark_of` each example, so that no accuracy is claimed on them.

    def applies_to(self, measures: Mapping[str, float]) -> bool:
        return self.weights.keys() <= measures.keys()

    def chance(self, measures: Mapping[str, float]) -> float:
        return logistic(self.bias + sum(weight * measures[name] for name, weight in self.weights.items()))


class Weights(BaseModel):
    format: Literal[1] = 1
    judge: str  # The spec of the model that they were fitted for.
    scales: dict[str, Scale] = {}  # By what they decide: a kind of check, or a question about replies.


def weights_for(settings: Settings, model: Model) -> dict[str, Scale]:
    """The scales of --judge-weights, and ours for whatever that file leaves out."""
    scales: dict[str, Scale] = {}
    if fitted := profile_of(settings, "judge", model.spec).fitted:
        scales |= Weights.model_validate_json((_SHIPPED / f"{fitted}.json").read_bytes()).scales
    if settings.judge_weights and model.spec == settings.judging_model:
        scales |= read_weights(settings.judge_weights, model.spec, "--judge-weights").scales
    return scales


def read_weights(text: str, judge: str, source: str) -> Weights:
    try:
        weights = Weights.model_validate_json(text)
    except ValidationError as error:
        raise InputError(
            f"{source} is not a file that `ali-agent calibrate --fit` wrote, or is from a newer ali-agent."
        ) from error
    if weights.judge != judge:
        raise InputError(f"{source} holds weights for {shorten(weights.judge, 200)}, not for {judge}.")
    return weights


def mark_of(*texts: str) -> str:
    return digest(*map(normalise, texts))[:8]


def log_odds(chance: float) -> float:
    chance = min(max(chance, _SUREST), 1 - _SUREST)
    return math.log(chance / (1 - chance))


def logistic(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2  # This form cannot overflow.
