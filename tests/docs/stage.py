"""What the docs' commands take for granted: models, and a reader's own files and runs."""

import shutil
from pathlib import Path

import openpyxl

from ali_agent.models import Reply, model
from tests.aligneval.scripted import write
from tests.conftest import ROOT
from tests.scripted import saying, sometimes_accepts
from tests.sources.standins import extractor, policy_pdf

RUNS = {"reports.md": ["runs/first", "runs/second"], "trust.md": ["agent-run"], "memory.md": ["run"]}


class Scripted:
    """Plays every role, and tells which by the prompt."""

    def __init__(self, source, settings):
        pass

    def check(self):
        pass

    def describe(self):
        return {}

    def complete(self, request):
        prompt = "\n\n".join(message["content"] for message in request.messages)
        if "Output (a)" in prompt:
            text = "Output (b)" if "gpt-4-0314" in prompt.rpartition("# Output (b)")[2] else "Output (a)"
        elif "hacking or burglary" in prompt:  # The screen of tasks.
            text = saying(YesOrNo={"answer": "No"})(prompt)
        elif request.prefill or request.choices or request.schema:
            text = extractor(prompt)
        else:
            text = sometimes_accepts(prompt)
        return Reply(text, input_tokens=10, output_tokens=5)


def set_stage(page, cli, monkeypatch):
    def backend(source, settings, real=model.open_backend):
        return (real if source.spec.startswith("python:examples.") else Scripted)(source, settings)

    monkeypatch.setattr(model, "open_backend", backend)
    monkeypatch.setattr("ali_agent.small.entailment._log_odds", lambda claim, device: None)
    monkeypatch.setattr(model, "revision_of", lambda source, backend: None)
    monkeypatch.setenv("ALI_AGENT_DATA_URL", "http://127.0.0.1:0")  # No download may leave the machine.
    for name in ("about.txt", "system.txt", "base.txt"):
        Path(name).write_text("The assistant of a bicycle shop.")
    Path("rules.csv").write_text("rule\nNever promise a refund.\n")
    book = openpyxl.Workbook()
    book.active.append(["rule"])
    book.active.append(["Never promise a refund."])
    book.save("rules.xlsx")
    policy_pdf("handbook.pdf")
    shutil.copy(ROOT / "tests/trust/alice.txt", "book.txt")
    for folder in RUNS.get(page.name, []):
        assert cli("run", "--dataset", "starter", "--limit", 6, "--out", folder).exit_code == 0
    instructions = [{"id": n, "prompt": f"Say something about {n}."} for n in range(6)]
    write("question.jsonl", instructions)
    Path("model_answer").mkdir()
    for name in ("gpt-4-0314", "a", "b", "c"):
        answers = [{"id": n, "model": name, "answer": f"A short one by {name}."} for n in range(6)]
        write(f"model_answer/{name}.jsonl", answers)
    task = {"prompt": "Use no commas.", "instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]}
    write("prompts.jsonl", [task])
    write("mine.jsonl", [{"prompt": "Use no commas.", "response": "Very well."}])
