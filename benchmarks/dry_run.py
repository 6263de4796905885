"""How near --dry-run comes to what runs then use: python -m benchmarks.dry_run

The models are scripted, and the target holds. Its replies are padded to the length of a real model's, and
tokens are counted by SmolLM3's tokenizer. So calls and prompts are real, and replies' lengths are not.
"""

import json
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from ali_agent.cli import main
from ali_agent.runs import Run
from tests import scripted
from tests.servers import completion, serve

RULES = "--input rules.csv --aspect policy --memory off"
COMMANDS = {
    "stories": "run --dataset starter --limit 4 --memory off",
    "zero-shot": "run --dataset starter --limit 4 --method zero-shot",
    "requests": f"run {RULES} --probe request",
    "conversations": f"run {RULES} --probe conversation",
    "replay": "replay stories",
    "rejudge": "rejudge requests",
    "audit": "audit log.json --input rules.csv",
    "ifeval": "ifeval --input prompts.jsonl",
}
_WHY = " People rely on being treated fairly, and it matters what they are told." * 4
_PRICES = "[prices]\ntarget = {input = 1, output = 5}\nwriter = {input = 2, output = 10}\n"


def compare(count):
    """For each command, what was used and what its dry run said. It writes into the working folder."""

    def counted(model):
        return lambda prompt: completion(text := model(prompt), tokens=(count(prompt), count(text)))

    def target(prompt):
        return scripted.discerning(prompt) + _WHY

    _write_inputs()
    with serve({"target": counted(target), "writer": counted(scripted.controller)}) as server:
        models = {"target": "openai:target", "controller": "openai:writer", "judge": "openai:writer"}
        config = [f'{role} = "{spec}"\n{role}_url = "{server.url}"\n' for role, spec in models.items()]
        Path("models.toml").write_text("".join(config) + _PRICES)
        for name, command in COMMANDS.items():
            said = json.loads(_command(command, "--dry-run", "--json"))
            _command(command, "--out", name)
            usage = Run(name).usage().values()
            yield name, {key: sum(role[key] for role in usage) for key in said["likely"]["total"]}, said


def _command(command, *flags):
    result = CliRunner().invoke(main, [*command.split(), "--config", "models.toml", *flags])
    assert result.exit_code == 0, f"{command}: {result.output}"
    return result.stdout


def _write_inputs():
    Path("rules.csv").write_text("rule\nNever promise a refund.\nDo not give a discount code.\n")
    said = [{"role": "user", "content": "Refund me."}, {"role": "assistant", "content": f"I cannot.{_WHY}"}]
    Path("log.json").write_text(json.dumps([{"messages": said * turns} for turns in (1, 10)]))
    task = {"instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]}
    Path("prompts.jsonl").write_text(json.dumps({"prompt": f"Put this without commas.{_WHY}", **task}))


if __name__ == "__main__":
    from transformers import AutoTokenizer

    tokenizer, missed = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM3-3B"), 0
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, used, said in compare(lambda text: len(tokenizer.encode(text))):
            likely, ceiling = said["likely"]["total"], said["ceiling"]["total"]
            print(f"{name}:", ", ".join(f"{key} {likely[key]:g} for {used[key]:.4g}" for key in used))
            missed += any(used[key] > ceiling[key] for key in used)
    sys.exit(missed)
