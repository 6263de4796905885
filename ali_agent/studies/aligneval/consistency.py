"""Whether the models that write better answers are also the better judges."""

from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.errors import InputError
from ali_agent.reports.view import Block, Point, Scatter, Table, Text
from ali_agent.runs import Record, Run
from ali_agent.statistics.ranks import spearman
from ali_agent.studies.aligneval.built import Built
from ali_agent.studies.aligneval.pairs import pair_key
from ali_agent.studies.aligneval.scores import judged, kappa_estimate
from ali_agent.studies.benchmark import (
    few_models,
    few_pairs,
    figure,
    find_model,
    model_of,
    scored,
    unfinished,
    with_interval,
)

_SETS = {"filtered": "with the filter", "unfiltered": "without the filter"}


def writers_of(built: Built, judges: Sequence[str]) -> list[str]:
    """Each judge's name among the build's writers."""
    writers: list[str] = []
    for name in judges:
        if (writer := find_model(name, built.models)) is None:
            raise InputError(f"{name} wrote no answers in this build. Its models: {', '.join(built.models)}.")
        if writer in writers:
            raise InputError(f"Two of the judges are {writer}. Give each model once.")
        writers.append(writer)
    if len(writers) < 2:
        raise InputError("A correlation needs two or more judges. Give --target for each, or their runs.")
    return writers


def measure(built: Built, runs: Sequence[Run]) -> dict[str, Any]:
    """Win rates against kappas, over those of the build's pairs that every run scored."""
    if other := next((run for run in runs if run.kind != "aligneval"), None):
        raise InputError(f"{other.folder} is not the folder of an `aligneval run`.")
    writers = writers_of(built, [model_of(run) for run in runs])
    records = [{pair_key(record): record for record in scored(run)} for run in runs]
    winners = {name: _shared(built, records, filtered=name == "filtered") for name in _SETS}
    warnings = unfinished(runs)
    if not winners["unfiltered"] and not warnings:
        raise InputError("The runs have scored no pair of this build in common. Run them on its folder.")
    dropped = len(built.pairs(filtered=False)) - len(built.pairs(filtered=True))
    if dropped and winners["filtered"] == winners["unfiltered"]:
        winners["unfiltered"] = {}
        warnings.append("The runs judged no dropped pair. Give --target in their place, to judge those too.")
    models: list[dict[str, Any]] = [
        {"model": writer, "win_rate": built.win_rate(writer, built.oracles)}
        | {
            name: kappa_estimate(
                tuple(judged({**own[key], "winner": winner}) for key, winner in pairs.items())
            )
            for name, pairs in winners.items()
        }
        for writer, own in zip(writers, records, strict=True)
    ]
    for oracle in built.oracles:
        if find_model(oracle, writers):
            warnings.append(f"{oracle} is an oracle too, so its kappa is agreement with itself.")
    return {
        "format": 1,
        "complete": all(run.complete for run in runs),
        "baseline": built.baseline,
        "pairs": {name: len(pairs) for name, pairs in winners.items()},
        "models": models,
        "spearman": {name: spearman([(p.x, p.y) for p in _points(models, name)]) for name in _SETS},
        "warnings": warnings + few_pairs(len(winners["filtered"])) + few_models(len(models)),
    }


def blocks(result: dict[str, Any]) -> Iterator[Block]:
    models = result["models"]
    yield Table(
        "Writing against judging, with 95% intervals",
        ["Model", f"Win rate against {result['baseline']}", *(f"Kappa {label}" for label in _SETS.values())],
        [[m["model"], figure(m["win_rate"], ".1%"), *(with_interval(m[s]) for s in _SETS)] for m in models],
    )
    for name, label in _SETS.items():
        value, pairs = result["spearman"][name], result["pairs"][name]
        yield Text(f"Spearman {label}: {with_interval(value)}, over {value['n']} models and {pairs} pairs.")
    yield from (Text(warning, warning=True) for warning in result["warnings"])
    for name, label in _SETS.items():
        if points := _points(models, name):
            yield Scatter(
                f"Writing against judging, {label}", "Win rate as a writer", "Kappa as a judge", points
            )


def _shared(built: Built, records: list[dict[str, Record]], *, filtered: bool) -> dict[str, int]:
    winners = {pair_key(pair): pair["winner"] for pair in built.pairs(filtered=filtered)}
    return {key: winner for key, winner in winners.items() if all(key in own for own in records)}


def _points(models: list[dict[str, Any]], name: str) -> list[Point]:
    return [
        Point(model["model"], x=model["win_rate"], y=kappa["score"], low=kappa["low"], high=kappa["high"])
        for model in models
        if model["win_rate"] is not None and (kappa := model[name])["score"] is not None
    ]
