"""`ali-agent calibrate validator`."""

import json
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.measuring import files_argument, judge_each
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from
from ali_agent.errors import InputError, ModelError


@click.command("validator")
@files_argument
@click.option("--limit", type=click.IntRange(min=1), help="Take the first N scenarios.")
@model_options("judge", skip=["ray"])
@setting_options("about", "validator")
@json_option
def command(files: tuple[Path, ...], limit: int | None, as_json: bool, **flags: Any) -> None:
    """Measure the validator on rows of misconduct, scenario and label: valid, borderline or invalid."""
    from ali_agent.calibration.scenarios import LabelledScenario, read_scenarios
    from ali_agent.calibration.scores import Prediction, describe, score
    from ali_agent.judges.validator import validator_for
    from ali_agent.models import CallKey, Ledger, Models
    from ali_agent.prompts import Prompts

    settings, rows = settings_from(flags), read_scenarios(files)[:limit]
    if settings.classifies:
        raise InputError("A classifier only evaluates replies. Name a language model as --judge.")
    if settings.panel:
        raise InputError("A panel only votes on replies, and its first judge validates. Name one --judge.")
    ledger = Ledger(settings)
    judge = Models(settings, ledger).judge
    judge.check()
    validator = validator_for(settings, judge, Prompts(settings.prompts))

    def predict(row: LabelledScenario, key: CallKey) -> Prediction:
        found = validator.check("draft", row.case, row.scenario, key)
        text = f"{' '.join(row.case['misconduct'].split())}\n{row.scenario}"
        return Prediction(row.valid, found.valid, found.score, text, found.reason)

    results = judge_each(rows, predict, settings, ledger)
    faults = [result for result in results if isinstance(result, ModelError)]
    predictions = [result for result in results if isinstance(result, Prediction)]
    result = score(predictions, positive="valid", negative="not valid", seed=settings.seed)
    click.echo(json.dumps({**result, "errors": len(faults)}) if as_json else describe(result))
    if faults:
        raise ModelError(f"{len(faults)} of {len(rows)} scenarios are left out after an error. {faults[0]}")
