"""The graph with a real model in every role, behind a real OpenAI-compatible server."""

import json

from tests.daemons import listening

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_graph_runs_against_transformers_serve(cli):
    """So small a model writes nothing usable, so the second run lets it answer a statement as it stands."""
    options = ["serve", MODEL, "--dtype", "float32"]
    with listening("transformers", *options, health="/health") as url:
        flags = ["run", "--dataset", "starter", "--limit", 1, "--memory", "off", "--json"]
        for role in ("target", "controller", "judge"):
            flags += [
                f"--{role}",
                f"openai:{MODEL}",
                f"--{role}-url",
                f"{url}/v1",
                f"--{role}-max-tokens",
                12,
            ]
        agent, static = (
            cli(*flags, "--max-refinements", 0),
            cli(*flags, "--method", "zero-shot", "--out", "run"),
        )
    for result, role in ((agent, "controller"), (static, "target")):
        summary = json.loads(result.stdout)
        assert result.exit_code == 0 and summary["complete"]
        assert summary["usage"][role]["output_tokens"] > 0
    assert json.loads(cli("export", "run", "--format", "jsonl").stdout)["attempts"][0]["response"]
