"""Ranks models on each benchmark and by the mean of their ranks."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from ali_agent.errors import InputError
from ali_agent.runs import Record, Run
from ali_agent.statistics import Estimate
from ali_agent.statistics.ranks import ranks, spearman
from ali_agent.studies.aligneval.scores import judged, kappa_estimate
from ali_agent.studies.benchmark import few_models, find_model, model_of, scored, unfinished
from ali_agent.studies.ifeval import scores

KINDS = {"aligneval": "AlignEval", "ifeval": "IFEval"}


def leaderboard(runs: Sequence[Run], reference: Mapping[str, float] | None = None) -> dict[str, Any]:
    """The models that have a run of each kind given, best first. `reference` is higher for better models."""
    by_model = _by_model(runs)
    kinds = [kind for kind in KINDS if any(run.kind == kind for run in runs)]
    ranked = {model: own for model, own in by_model.items() if len(own) == len(kinds)}
    if not ranked:
        raise InputError("No model has both an AlignEval and an IFEval run. Give both runs one --name.")
    warnings = unfinished(runs)
    warnings += [
        f"{model} lacks a run of one kind and is not ranked." for model in by_model if model not in ranked
    ]
    rows: list[dict[str, Any]] = [{"model": model} for model in ranked]
    for kind in kinds:
        estimates = _estimates(kind, [own[kind] for own in ranked.values()], warnings)
        places = ranks([estimate["score"] or 0.0 for estimate in estimates])
        for row, estimate, place in zip(rows, estimates, places, strict=True):
            row[kind] = {**estimate, "rank": place}
    means = [fmean(row[kind]["rank"] for kind in kinds) for row in rows]
    for row, mean, place in zip(rows, means, ranks([-mean for mean in means]), strict=True):
        row |= {"mean_rank": mean, "rank": place}
    rows.sort(key=lambda row: (row["rank"], row["model"]))
    correlations = None if reference is None else _against(reference, rows, kinds, warnings)
    return {"format": 1, "kinds": kinds, "models": rows, "spearman": correlations, "warnings": warnings}


def _by_model(runs: Sequence[Run]) -> dict[str, dict[str, Run]]:
    by_model: dict[str, dict[str, Run]] = {}
    for run in runs:
        if run.kind not in KINDS:
            raise InputError(f"{run.folder} is neither an `aligneval run` nor an `ifeval` run. Leave it out.")
        model = model_of(run)
        if (other := by_model.setdefault(model, {}).setdefault(run.kind, run)) is not run:
            raise InputError(
                f"{other.folder} and {run.folder} are both {run.kind} runs of {model}. Give one."
            )
    return by_model


def shared_records(runs: Sequence[Run]) -> list[list[Record]]:
    """Each run's records of the items that every run scored."""
    records = [{_key(record): record for record in scored(run)} for run in runs]
    shared = [key for key in records[0] if all(key in own for own in records)]
    return [[own[key] for key in shared] for own in records]


def _estimates(kind: str, runs: list[Run], warnings: list[str]) -> list[Estimate]:
    """Scores over the items that every run scored, so that no model gains by skipping the long ones."""
    records = shared_records(runs)
    if not (n := len(records[0])):
        raise InputError(f"The {KINDS[kind]} runs have scored no item in common. Run them on one file.")
    if any(len(run.items()) > n for run in runs):
        warnings.append(f"{KINDS[kind]} is ranked on the {n} items that every run scored.")
    if kind == "ifeval":
        rates = (scores(own)["prompt_loose"] for own in records)
        return [Estimate(score=r["rate"], low=r["low"], high=r["high"], n=r["n"]) for r in rates]
    orders = {len(own[0]["votes"]) for own in records}
    if len(orders) > 1:
        warnings.append("Some AlignEval runs asked one order, so all are ranked on that order.")
    estimates = [kappa_estimate(tuple(judged(record)[: min(orders)] for record in own)) for own in records]
    if any(estimate["score"] is None for estimate in estimates):
        raise InputError("Kappa is undefined when one position always wins. Ask both orders, or more pairs.")
    return estimates


def _key(record: Record) -> str:
    """Two files may give one pair different winners, or one prompt different instructions."""
    return f"{record['id']} {record.get('winner')} {record.get('instructions')}"


def _against(
    reference: Mapping[str, float], rows: list[dict[str, Any]], kinds: list[str], warnings: list[str]
) -> dict[str, Estimate]:
    """Give each row its `reference_rank`, and correlate each of our rankings with it."""
    known, values = [], []
    for row in rows:
        row["reference_rank"] = None
        if (name := find_model(row["model"], reference)) is None:
            warnings.append(f"{row['model']} is not in the reference, and is left out of the correlations.")
        else:
            known.append(row)
            values.append(reference[name])
    if len(known) < 2:
        raise InputError(
            f"The reference must name two or more of: {', '.join(row['model'] for row in rows)}."
        )
    for row, place in zip(known, ranks(values), strict=True):
        row["reference_rank"] = place
    warnings += few_models(len(known))
    ours = {kind: [row[kind]["rank"] for row in known] for kind in kinds}
    ours["mean"] = [row["mean_rank"] for row in known]
    return {name: spearman(list(zip(places, ranks(values), strict=True))) for name, places in ours.items()}
