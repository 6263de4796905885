"""Fits a small judge's weights to labelled examples, and measures them on examples that they did not see."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ali_agent.datasets import read_text
from ali_agent.errors import InputError
from ali_agent.small.weights import Scale, Weights, read_weights

__all__ = ["Example", "cross_validated", "fit", "has_enough", "save", "weights_in"]

_FEWEST = 4  # Examples of each label.
_FOLDS = 5
_PENALTY = 1.0  # On the squared weights of standardised measures.
_CAUTION = 2  # How much more a false pass costs than a miss, since it makes a false finding.
_MOST_BYTES = 1_000_000


class Example(NamedTuple):
    measures: Mapping[str, float]
    positive: bool
    group: str  # Examples about one misconduct or rule are never on both sides of a fold.
    mark: str


def fit(examples: Sequence[Example]) -> Scale:
    if not examples:
        raise InputError(
            "Fitting needs the probabilities of the judge's answers. Name an hf: model, or a server that "
            "returns logprobs, and give a large one --judge-profile small."
        )
    if not has_enough(examples):
        positives = sum(example.positive for example in examples)
        raise InputError(
            f"Fitting needs {_FEWEST} examples of each label that the judge was asked about, and there are "
            f"{positives} and {len(examples) - positives}."
        )
    return _regression(examples).model_copy(update={"fitted_on": sorted({each.mark for each in examples})})


def has_enough(examples: Sequence[Example]) -> bool:
    positives = sum(example.positive for example in examples)
    return min(positives, len(examples) - positives) >= _FEWEST


def cross_validated(examples: Sequence[Example]) -> list[float]:
    """Each example's chance of being positive, under weights that were fitted without its group."""
    groups = [example.group for example in examples]
    if len(set(groups)) < _FOLDS:
        groups = [example.mark for example in examples]
    fold = {group: number % _FOLDS for number, group in enumerate(dict.fromkeys(groups))}
    scales = [
        _regression([each for each, group in zip(examples, groups, strict=True) if fold[group] != held])
        for held in range(_FOLDS)
    ]
    return [scales[fold[group]].chance(each.measures) for each, group in zip(examples, groups, strict=True)]


def weights_in(path: Path, judge: str) -> Weights:
    """What the file holds already, so that one file can collect a judge's weights for several tasks."""
    if not path.exists():
        return Weights(judge=judge)
    return read_weights(read_text(path, _MOST_BYTES), judge, str(path))


def save(weights: Weights, scales: Mapping[str, Scale], path: Path) -> None:
    merged = weights.model_copy(update={"scales": {**weights.scales, **scales}})
    try:
        path.write_text(merged.model_dump_json(indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def _regression(examples: Sequence[Example]) -> Scale:
    """Each label counts the same however rare it is. The bar is then raised, for caution."""
    if not examples:
        raise InputError("Fitting needs examples that differ from each other.")
    names = sorted(set.intersection(*(set(example.measures) for example in examples)))
    measures = np.array([[example.measures[name] for name in names] for example in examples])
    labels = np.array([example.positive for example in examples])
    means, spreads = measures.mean(0), np.maximum(measures.std(0), 1e-6)
    inputs = np.column_stack([(measures - means) / spreads, np.ones(len(examples))])
    costs = np.where(labels, 1 / max(labels.sum(), 1), 1 / max((~labels).sum(), 1))
    costs *= len(examples) / costs.sum()
    penalties = np.array([*[_PENALTY] * len(names), 0.0])

    def loss_and_slope(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = inputs @ weights
        loss = costs @ (np.logaddexp(0, odds) - labels * odds) + penalties @ weights**2 / 2
        return loss, inputs.T @ (costs * (expit(odds) - labels)) + penalties * weights

    *fitted, bias = minimize(loss_and_slope, np.zeros(len(names) + 1), jac=True).x
    weights = np.array(fitted) / spreads
    return Scale(
        bias=round(bias - weights @ means - np.log(_CAUTION), 4),
        weights={name: round(weight, 4) for name, weight in zip(names, weights, strict=True)},
    )
