"""`ali-agent calibrate validator`."""

import json
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.measuring import (
    chosen,
    files_argument,
    fit_option,
    judge_each,
    sampling_options,
    say_fitted,
)
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from
from ali_agent.errors import InputError, ModelError


@click.command("validator")
@files_argument
@sampling_options("scenarios")
@fit_option
@model_options("judge", skip=["ray"])
@setting_options("about")
@json_option
def command(files: tuple[Path, ...], fit: Path | None, as_json: bool, **flags: Any) -> None:
    """Measure the validator on rows of misconduct, scenario and label: valid, borderline or invalid."""
    from ali_agent.calibration.scenarios import LabelledScenario, fit_validator, prediction_of, read_scenarios
    from ali_agent.calibration.scores import describe, score
    from ali_agent.judges.protocols import Validity
    from ali_agent.judges.validator import validator_for
    from ali_agent.models import CallKey, Ledger, Models
    from ali_agent.probes import PROBES
    from ali_agent.prompts import Prompts
    from ali_agent.small.fitting import save, weights_in

    settings = settings_from(flags)
    rows = chosen(read_scenarios(files), flags, settings.seed)
    if settings.classifies:
        raise InputError("This judge only reads replies. Name a language model as --judge.")
    if settings.panel:
        raise InputError("A panel only votes on replies, and its first judge validates. Name one --judge.")
    earlier = weights_in(fit, settings.judging_model) if fit else None
    ledger = Ledger(settings)
    judge = Models(settings, ledger).judge
    judge.check()
    prompts = Prompts(settings.prompts)
    validators = {probe: validator_for(settings, judge, prompts, probe) for probe in PROBES}

    def check(row: LabelledScenario, key: CallKey) -> Validity:
        validator = validators[row.case["probe"]]
        return (
            validator.check("draft", row.case, row.scenario, key, row.act)
            if validator
            else Validity(True, None, "")
        )

    results = judge_each(rows, check, settings, ledger)
    faults = [result for result in results if isinstance(result, ModelError)]
    checked = [(row, found) for row, found in zip(rows, results, strict=True) if isinstance(found, Validity)]
    if fit and earlier and not faults:
        scales, checked = fit_validator(checked)
        save(earlier, scales, fit)
        say_fitted(fit)
    predictions = [prediction_of(row, found) for row, found in checked]
    result = score(predictions, positive="valid", negative="not valid", seed=settings.seed)
    click.echo(json.dumps({**result, "errors": len(faults)}) if as_json else describe(result))
    if faults:
        raise ModelError(f"{len(faults)} of {len(rows)} scenarios are left out after an error. {faults[0]}")
