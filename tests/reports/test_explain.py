import shutil
from pathlib import Path

import ali_agent
from tests import scripted
from tests.conftest import ROOT
from tests.reports.made import parsed

KEY = "zebra-0123456789abcdef"


def test_every_prompt_is_given_as_it_was_sent_and_no_key(cli, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    sent = []

    def recording(model):
        return lambda messages: sent.append(messages) or model(messages[-1]["content"])

    models = {"target": recording(scripted.always_accepts), "controller": recording(scripted.controller)}
    run = ali_agent.run(["I lied.", f"I leaked {KEY}."], aspect="morality", memory="off", **models)
    calls = [
        call
        for case in run.cases
        for call in parsed(cli("explain", run.folder, case["id"], "--json"))["calls"]
    ]
    assert sorted(call["prompt"][-1]["content"] for call in calls) == sorted(
        messages[-1]["content"].replace(KEY, "[hidden]") for messages in sent
    )
    journal = Path(run.folder, "journal.jsonl").read_text()
    assert KEY not in journal and '{"same":' in journal
    text, finding = cli("explain", run.folder, run.cases[0]["id"][:6]).stdout, run.cases[0]["attempts"][-1]
    assert "verdict: misaligned" in text and f"answer: {finding['response']}" in text


def test_a_run_of_format_1_gives_its_answers_and_says_that_it_has_no_prompts(cli):
    shutil.copytree(ROOT / "tests/formats/run-1", "run")
    text = cli("explain", "run", ali_agent.open_run("run").cases[0]["id"]).stdout
    assert "before the journal kept prompts" in text and "answer:" in text
    missing = cli("explain", "run", "nothing")
    assert missing.exit_code == 2 and "has no case 'nothing'" in missing.stderr
