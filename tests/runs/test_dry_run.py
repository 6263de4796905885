import json

from ali_agent.models.tokens import likely_tokens
from benchmarks.dry_run import compare

STARTER = ("run", "--dataset", "starter", "--limit", 10, "--dry-run")


def test_the_likely_figures_are_near_a_runs_and_the_ceiling_is_above_them():
    for name, used, said in compare(likely_tokens):
        likely, ceiling = said["likely"]["total"], said["ceiling"]["total"]
        assert all(0 < used[key] <= ceiling[key] >= likely[key] for key in used), name
        # The estimate allows an agent a turn to ask for an id, and this one refuses at once.
        assert 0.9 < likely["calls"] / used["calls"] < (1.75 if name == "conversations" else 1.1), (
            name,
            likely,
            used,
        )
        assert 0.5 < likely["input_tokens"] / used["input_tokens"] < 2, (name, likely, used)


def test_hosted_models_are_priced_without_a_key_and_a_limit_lowers_the_ceiling(cli):
    models = ("--target", "openai:gpt-6-luna", "--controller", "openai:gpt-6.2-sol", "--json")
    free = json.loads(cli(*STARTER, *models).stdout)
    target = free["likely"]["target"]
    assert target["cost"] == round((target["input_tokens"] * 0.1 + target["output_tokens"] * 0.5) / 1e6, 6)
    assert free["ceiling"]["total"]["calls"] == free["most_calls"]["total"]
    limited = json.loads(cli(*STARTER, *models, "--target-max-tokens", 50).stdout)["ceiling"]["target"]
    assert limited["output_tokens"] == 50 * limited["calls"]


def test_an_unknown_price_is_named_and_never_taken_for_nothing(cli):
    models = ("--target", "python:tests.scripted:discerning", "--controller", "openai:gpt-6.2-sol")
    assert json.loads(cli(*STARTER, *models, "--json").stdout)["likely"]["total"]["cost"] is None
    assert "with no price known for the target" in cli(*STARTER, *models).stdout
