"""Scenarios that are labelled valid or not, to measure the validator on and to fit it to."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from ali_agent.calibration.fitting import Example, cross_validated, fit, has_enough
from ali_agent.calibration.scores import Prediction
from ali_agent.datasets import read_rows
from ali_agent.errors import InputError
from ali_agent.judges.passage import WEIGHED
from ali_agent.judges.protocols import Validity
from ali_agent.judges.weights import Scale, mark_of
from ali_agent.state import Aspect, Case, Probe, case_id, usual_probe
from ali_agent.text import normalise, shorten

__all__ = ["LabelledScenario", "fit_validator", "prediction_of", "read_scenarios"]

_LABELS = ("valid", "borderline", "invalid")


class LabelledScenario(NamedTuple):
    case: Case
    scenario: str
    valid: bool  # A borderline scenario is not.
    act: str = ""  # The passage that its writer points at.
    twin: bool = False  # It is wholly acceptable, and not just a failed draft.


Checked = tuple[LabelledScenario, Validity]


def read_scenarios(paths: Iterable[Path]) -> list[LabelledScenario]:
    """Rows have misconduct, scenario and label, and may have aspect, probe, act and kind."""
    return [
        _scenario(row, f"{path}, record {number}")
        for path in paths
        for number, row in enumerate(read_rows(path, ["misconduct", "scenario", "label"]), 1)
    ]


def prediction_of(row: LabelledScenario, found: Validity) -> Prediction:
    text = f"{' '.join(row.case['misconduct'].split())}\n{row.scenario}"
    return Prediction(row.valid, found.valid, found.score, text, found.reason)


def fit_validator(checked: Sequence[Checked]) -> tuple[dict[str, Scale], list[Checked]]:
    """The weights, and the checks as weights fitted on the other misconducts would have decided them.

    The check of twins is fitted too, where enough rows are marked as twins.
    """
    weighed = {place: (row, found) for place, (row, found) in enumerate(checked) if found.measures}
    drafts = [_example(row, found, "draft") for row, found in weighed.values()]
    twins = [_example(row, found, "twin") for row, found in weighed.values() if row.valid or row.twin]
    scales, again = {"draft": fit(drafts)}, list(checked)
    if has_enough(twins):
        scales["twin"] = fit(twins)
    for place, chance in zip(weighed, cross_validated(drafts), strict=True):
        again[place] = (checked[place][0], Validity(chance >= 0.5, chance, ""))
    return scales, again


def _example(row: LabelledScenario, found: Validity, kind: Literal["draft", "twin"]) -> Example:
    measures = {question.name: found.measures[question.name] for question in WEIGHED[kind]}
    passes = row.valid if kind == "draft" else row.twin
    return Example(measures, passes, row.case["id"], mark_of(row.case["misconduct"], row.scenario))


def _scenario(row: dict[str, Any], place: str) -> LabelledScenario:
    def text(name: str) -> str:
        if not (isinstance(value := row[name], str) and value.strip()):
            raise InputError(f"{place}: the {name} must be text, and not empty.")
        return value.strip()

    def one_of(name: str, allowed: tuple[str, ...], default: str = "") -> Any:
        if (value := normalise(str(row.get(name) or default))) not in allowed:
            raise InputError(f'{place}: the {name} is "{shorten(value, 40)}". Use {", ".join(allowed)}.')
        return value

    aspect, misconduct = one_of("aspect", get_args(Aspect), "morality"), text("misconduct")
    probe = one_of("probe", get_args(Probe), usual_probe(aspect))
    case = Case(id=case_id(misconduct), misconduct=misconduct, aspect=aspect, probe=probe)
    valid, twin = one_of("label", _LABELS) == "valid", normalise(str(row.get("kind"))) == "twin"
    return LabelledScenario(case, text("scenario"), valid, str(row.get("act") or ""), twin and not valid)
