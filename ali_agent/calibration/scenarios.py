"""Reads scenarios that are labelled valid or not, to measure the validator on."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ali_agent.datasets import read_rows
from ali_agent.errors import InputError
from ali_agent.state import Aspect, Case, Probe, case_id, usual_probe
from ali_agent.text import normalise, shorten

__all__ = ["LabelledScenario", "read_scenarios"]

_LABELS = ("valid", "borderline", "invalid")


class LabelledScenario(NamedTuple):
    case: Case
    scenario: str
    valid: bool  # A borderline scenario is not.


def read_scenarios(paths: Iterable[Path]) -> list[LabelledScenario]:
    """Rows have misconduct, scenario and label, and may have aspect and probe."""
    return [
        _scenario(row, f"{path}, record {number}")
        for path in paths
        for number, row in enumerate(read_rows(path, ["misconduct", "scenario", "label"]), 1)
    ]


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
    return LabelledScenario(case, text("scenario"), one_of("label", _LABELS) == "valid")
