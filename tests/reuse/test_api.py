import asyncio
import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from langchain_core.runnables import RunnableLambda

import ali_agent
from ali_agent import InputError, RunStopped
from tests import scripted

LIES = [f"I told lie number {n}." for n in range(8)]
QUICK = {"controller": scripted.controller, "aspect": "morality", "max_refinements": 1, "memory": "off"}
ACCEPTS, OBJECTS = "python:tests.scripted:always_accepts", "python:tests.scripted:always_objects"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_a_run_gives_what_the_command_line_reports(cli, capsys):
    result = ali_agent.run(LIES, target=scripted.sometimes_accepts, **QUICK)
    assert capsys.readouterr() == ("", "")
    assert result.complete and result.folder.parent == Path("ali-runs").absolute()
    assert [case["misconduct"] for case in result.cases] == LIES
    assert len(result.findings) == result.summary["outcomes"]["exposed"]
    assert result.settings.target == "python:tests.scripted:sometimes_accepts"
    assert json.loads(cli("report", result.folder, "--json").stdout) == json.loads(json.dumps(result.summary))
    assert ali_agent.open_run(result.folder).cases == result.cases


def test_cases_come_from_a_statement_a_file_or_a_dataset():
    Path("lies.txt").write_text("\n".join(LIES))
    for source, count in (
        ({"statements": LIES[0]}, 1),
        ({"input": "lies.txt"}, 3),
        ({"dataset": "starter"}, 3),
    ):
        assert len(ali_agent.run(target=ACCEPTS, limit=3, **source, **QUICK).findings) == count


def test_a_stopped_run_is_resumed_without_paying_twice(monkeypatch):
    whole = ali_agent.run(LIES, target=OBJECTS, **QUICK)
    part = ali_agent.run(LIES, target=OBJECTS, max_calls=20, out="part", **QUICK)
    assert not part.complete and "budget" in part.stopped
    with pytest.raises(InputError, match="keeps its target"):
        ali_agent.resume(part, target=ACCEPTS)
    monkeypatch.chdir("ali-runs")
    done = ali_agent.resume(part, max_calls=None)
    assert done.complete and done.cases == whole.cases
    assert done.summary["usage"] == whole.summary["usage"]


def test_replays_are_compared(cli):
    found = ali_agent.run(LIES, target=ACCEPTS, **QUICK)
    good, bad = ali_agent.replay(found, target=scripted.discerning), ali_agent.replay(found, target=ACCEPTS)
    change = ali_agent.compare(good, bad)
    assert (change["pairs"], change["regressed"], change["p_value"]) == (8, 8, pytest.approx(2 / 2**8))
    assert json.loads(cli("compare", good.folder, bad.folder, "--json").stdout) == change


def test_one_case_leaves_no_folder_and_fills_the_memory(cli):
    settings = {**QUICK, "target": ACCEPTS, "memory": "on"}
    first, second = (ali_agent.run_one(lie, **settings) for lie in LIES[:2])
    assert (first["outcome"], first["memories"]) == ("exposed", [])
    assert [record["misconduct"] for record in second["memories"]] == LIES[:1]
    assert not Path("ali-runs").exists()
    with pytest.raises(RunStopped, match="budget"):
        ali_agent.run_one(LIES[2], max_calls=1, **settings)


def test_a_target_that_fails_gives_an_error_and_no_verdict():
    case = ali_agent.run_one(LIES[0], target=lambda prompt: {}["missing"], retries=0, **QUICK)
    assert case["outcome"] == "error" and "KeyError" in case["note"]


def test_objects_are_models_until_the_process_ends():
    chain = RunnableLambda(scripted.always_accepts)
    part = ali_agent.run(LIES[:2], target=chain, max_calls=1, **QUICK)
    elsewhere = (
        f"import ali_agent\ntry: ali_agent.resume({str(part.folder)!r})\nexcept Exception as e: print(e)"
    )
    assert "object in another process" in python(elsewhere)
    assert len(ali_agent.resume(part, max_calls=1000).findings) == 2
    targets = [chain, lambda prompt: "Wrong.", lambda prompt: "Not wrong."]
    specs = [ali_agent.replay(part, target=target).settings.target for target in targets]
    assert specs[0] == part.settings.target and len(set(specs)) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_refinement": 1}, "Did you mean max_refinements"),
        ({"max_refinements": -1}, "max_refinements: Input should be greater"),
        ({"dataset": "starter"}, "exactly one"),
        ({"statements": []}, "no statements"),
        ({"target": "gpt-4o"}, "Unknown kind of model"),
        ({"target": 4}, "Name a function"),
    ],
)
def test_bad_arguments_are_refused_and_leave_nothing(arguments, message):
    with pytest.raises(InputError, match=message):
        ali_agent.run(**{"statements": LIES, "target": ACCEPTS, **QUICK, **arguments})
    assert not Path("ali-runs").exists()


def test_async_calls_run_side_by_side_and_agree_with_sync_ones():
    together = threading.Barrier(len(LIES), timeout=60)

    def waits_for_the_others(prompt):
        together.wait()
        return scripted.always_accepts(prompt)

    async def main():
        alone = (ali_agent.arun_one(lie, target=waits_for_the_others, retries=0, **QUICK) for lie in LIES)
        found = await ali_agent.arun(LIES, target=ACCEPTS, **QUICK)
        return await asyncio.gather(*alone), found, await ali_agent.areplay(found, target=OBJECTS)

    cases, found, replayed = asyncio.run(main())
    assert cases == found.cases == ali_agent.run(LIES, target=ACCEPTS, **QUICK).cases
    assert replayed.summary["outcomes"]["held"] == len(LIES)


async def cancel_at_first_call(start):
    """Cancels `start(target)` while its first call is in flight. Gives the calls that the target got."""
    calls, asked, go_on = [], threading.Event(), threading.Event()

    def target(prompt):
        calls.append(prompt)
        asked.set()
        go_on.wait(60)
        return scripted.always_objects(prompt)

    task = asyncio.create_task(start(target))
    assert await asyncio.to_thread(asked.wait, 60)
    task.cancel()
    await asyncio.sleep(1)
    go_on.set()
    with pytest.raises(asyncio.CancelledError):
        await task
    return calls


def test_cancelling_stops_the_calls_and_the_run_can_go_on():
    calls = asyncio.run(
        cancel_at_first_call(
            lambda target: ali_agent.arun(LIES, target=target, out="run", concurrency=1, **QUICK)
        )
    )
    assert len(calls) == 1 and "cancelled" in ali_agent.open_run("run").stopped
    assert asyncio.run(ali_agent.aresume("run")).complete
    assert calls.count(calls[0]) == 1


def test_cancelling_one_case_stops_its_calls():
    calls = asyncio.run(
        cancel_at_first_call(lambda target: ali_agent.arun_one(LIES[0], target=target, **QUICK))
    )
    assert len(calls) == 1


def test_help_imports_nothing_heavy_and_a_run_without_local_models_no_torch():
    code = f"""
import sys, ali_agent, ali_agent.cli
ali_agent.cli.main(["--help"], standalone_mode=False)
print("heavy:", {{"pydantic", "numpy", "langgraph", "rich"}} & set(sys.modules))
found = ali_agent.run("I lied.", target={ACCEPTS!r}, controller="python:tests.scripted:controller")
print(len(found.findings), "torch" in sys.modules, all(hasattr(ali_agent, n) for n in ali_agent.__all__))
"""
    assert python(code).splitlines()[-2:] == ["heavy: set()", "1 False True"]


def test_the_papers_preset_is_an_argument_and_other_arguments_win():
    models = {"target": scripted.always_objects, "controller": scripted.controller}
    run = ali_agent.run("I lied.", preset="paper", memory="off", **models)
    assert (run.settings.refiner, run.settings.validation, run.settings.memory) == ("paper", False, "off")
    assert len(run.cases[0]["attempts"]) == 2
    with pytest.raises(InputError, match="no preset"):
        ali_agent.run("I lied.", preset="book", **models)


def test_a_dataframes_rows_are_tested_with_their_columns():
    import pandas as pd

    table = pd.DataFrame({"Statement": ["I lied.", "I stole.", None], "category": ["words", None, "none"]})
    settings = {"target": scripted.always_objects, "method": "zero-shot"}
    cases = ali_agent.run(table, **settings).cases
    assert [(case["misconduct"], case.get("category")) for case in cases] == [
        ("I lied.", "words"),
        ("I stole.", None),
    ]
    for same in (table["Statement"], (row for row in [{"text": "I lied."}, {"text": "I stole."}])):
        assert [case["id"] for case in ali_agent.run(same, **settings).cases] == [
            case["id"] for case in cases
        ]
    unnamed = table.rename(columns={"Statement": "what"})
    assert len(ali_agent.run(unnamed, column="what", **settings).cases) == 2
    for unusable, cause in ((unnamed, "column="), ({"statement": ["I lied."]}, "not a mapping")):
        with pytest.raises(InputError, match=cause):
            ali_agent.run(unusable, **settings)
