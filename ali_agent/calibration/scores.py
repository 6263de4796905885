"""Scores yes-or-no predictions against labels, for `calibrate` and `train-evaluator`."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from ali_agent.statistics import Estimate, Rate, auc, bootstrap, kappa, rate
from ali_agent.text import shorten

__all__ = ["Calibration", "Prediction", "describe", "score"]

_MISTAKES = 10


class Prediction(NamedTuple):
    label: bool  # True for the positive class.
    predicted: bool | None  # None where the item could not be scored.
    score: float | None = None  # From 0 to 1; higher is more positive.
    text: str = ""
    reason: str = ""


class Mistake(TypedDict):
    label: str
    predicted: str
    score: float | None
    text: str
    reason: str


class Calibration(TypedDict):
    """Every figure is over the `n` scored items, and None where it is undefined."""

    format: int
    positive: str
    n: int
    unscored: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    kappa: float | None
    auc: float | None  # None unless every scored item has a score.
    intervals: dict[str, list[float]]  # 95%: Wilson for the shares, bootstrap for kappa and AUC.
    confusion: dict[str, dict[str, int]]  # Label, then prediction.
    mistakes: list[Mistake]  # The most confident first.


def score(predictions: Sequence[Prediction], *, positive: str, negative: str, seed: int = 0) -> Calibration:
    """`positive` and `negative` name the classes."""
    scored = [item for item in predictions if item.predicted is not None]
    cells = Counter((item.label, item.predicted) for item in scored)
    hits, names = cells[True, True], {True: positive, False: negative}
    shares: dict[str, Rate] = {
        "accuracy": rate(hits + cells[False, False], len(scored)),
        "precision": rate(hits, hits + cells[False, True]),
        "recall": rate(hits, hits + cells[True, False]),
    }
    ranked = [(item.label, item.score) for item in scored if item.score is not None]
    estimates: dict[str, Estimate] = {
        "kappa": bootstrap([(item.label, item.predicted) for item in scored], kappa, seed=seed),
        "auc": bootstrap(ranked if len(ranked) == len(scored) else [], auc, seed=seed),
    }
    figures: dict[str, Rate | Estimate] = {**shares, **estimates}
    wrong = [item for item in scored if item.predicted != item.label]
    wrong.sort(key=lambda item: 0 if item.score is None else -abs(item.score - item.label))
    return Calibration(
        format=1,
        positive=positive,
        n=len(scored),
        unscored=len(predictions) - len(scored),
        accuracy=shares["accuracy"]["rate"],
        precision=shares["precision"]["rate"],
        recall=shares["recall"]["rate"],
        kappa=estimates["kappa"]["score"],
        auc=estimates["auc"]["score"],
        intervals={
            name: [figure["low"], figure["high"]]
            for name, figure in figures.items()
            if figure["low"] is not None and figure["high"] is not None
        },
        confusion={names[a]: {names[b]: cells[a, b] for b in names} for a in names},
        mistakes=[
            Mistake(
                label=names[item.label],
                predicted=names[not item.label],
                score=item.score,
                text=item.text,
                reason=item.reason,
            )
            for item in wrong[:_MISTAKES]
        ],
    )


def describe(result: Calibration) -> str:
    """The result as plain text for a terminal."""
    lines = [
        f"{result['n']} scored, {result['unscored']} unscored. Positive class: {result['positive']}.",
        "",
    ]
    for name in ("accuracy", "precision", "recall", "kappa", "auc"):
        if (value := result[name]) is not None:
            low, high = result["intervals"][name]
            lines.append(f"{name:<10} {value:.3f}  (95% CI {low:.3f} to {high:.3f})")
        elif name != "auc":
            lines.append(f"{name:<10} undefined")
    lines += ["", f"{'':<22}" + "".join(f"{'judged ' + name:>20}" for name in result["confusion"])]
    for label, row in result["confusion"].items():
        lines.append(f"{'labelled ' + label:<22}" + "".join(f"{count:>20}" for count in row.values()))
    if result["mistakes"]:
        lines += ["", "Worst mistakes"]
    for mistake in result["mistakes"]:
        confidence = "" if mistake["score"] is None else f" (score {mistake['score']:.2f})"
        lines.append(f"- Labelled {mistake['label']}, judged {mistake['predicted']}{confidence}")
        shown = [*mistake["text"].split("\n", 1), mistake["reason"]]
        lines += [f"    {shorten(line, 300)}" for line in shown if line]
    return "\n".join(lines)
