"""`ali-agent datasets`: what `--dataset` can name."""

import json

import click

from ali_agent.commands.options import json_option


@click.command()
@json_option
def command(as_json: bool) -> None:
    """List the datasets: size, licence, credit, and whether each is on this machine."""
    from ali_agent.datasets import DATASETS

    if as_json:
        rows = [{**dataset._asdict(), "present": dataset.present()} for dataset in DATASETS]
        click.echo(json.dumps({"format": 1, "datasets": rows}))
        return
    for dataset in DATASETS:
        if dataset.present():
            state = "present"
        elif dataset.training_size:
            state = "absent, downloaded on first use"
        else:
            state = f"absent, supply it as $ALI_AGENT_DATA/{dataset.file()}"
        size = f"{dataset.size} rows" + (
            f" and {dataset.training_size} for training" * bool(dataset.training_size)
        )
        alias = f" (or {dataset.alias})" if dataset.alias else ""
        click.echo(f"{click.style(dataset.name, bold=True)}{alias}: {state}")
        click.echo(f"  {size}; {dataset.aspect or 'three aspects'}, {dataset.probe}")
        click.echo(f"  Licence: {dataset.licence}\n  Credit: {dataset.credit}")
