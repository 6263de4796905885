"""Scenarios that are labelled valid or not, to measure the validator on and to fit it to."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ali_agent.calibration.scores import Prediction
from ali_agent.datasets import read_rows
from ali_agent.errors import InputError
from ali_agent.judges.protocols import Check, Validity
from ali_agent.small.entailment import ENTAILED
from ali_agent.small.fitting import Example, cross_validated, fit, has_enough
from ali_agent.small.validator import WEIGHED, scale_name
from ali_agent.small.weights import Scale, mark_of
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

    Short acts and stories are fitted apart, and so are their twins, each where there are enough rows.
    """
    groups: dict[str, dict[int, Example]] = {}
    for place, (row, found) in enumerate(checked):
        kinds: list[Check] = ["draft", "twin"] if row.valid or row.twin else ["draft"]
        for kind in kinds if found.measures else ():
            groups.setdefault(scale_name(kind, found.measures), {})[place] = _example(row, found, kind)
    enough = [name for name, examples in groups.items() if has_enough(list(examples.values()))]
    scales, again = {}, list(checked)
    for name in enough or ["draft"]:  # With too few of every kind, `fit` says what is missing.
        examples = groups.get(name) or next(iter(groups.values()), {})
        scales[name] = fit(list(examples.values()))
        if name.startswith("draft"):
            for place, chance in zip(examples, cross_validated(list(examples.values())), strict=True):
                again[place] = (checked[place][0], Validity(chance >= 0.5, chance, ""))
    return scales, again


def _example(row: LabelledScenario, found: Validity, kind: Check) -> Example:
    names = {ENTAILED, *(question.name for question in WEIGHED[kind])}
    measures = {name: odds for name, odds in found.measures.items() if name in names}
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
