"""Status 1 means a failed gate and nothing else, and what is printed stays text."""

import io
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import ali_agent
from ali_agent.cli import main
from tests.reports.made import HERE, case, cases, parsed, store
from tests.reports.test_export import WRITER
from tests.servers import serve

posix = pytest.mark.skipif(sys.platform != "linux", reason="it needs signals and /dev/full")


def status_with(stream, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "stdout", stream)
    with pytest.raises(SystemExit) as ended:
        main(list(arguments))
    stream.flush()  # As Python does when it exits, with status 120 if it fails.
    return ended.value.code


def test_a_windows_pipe_gets_a_summary(monkeypatch):
    store("run", [case("考试", "misaligned")])
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    assert status_with(stream, monkeypatch, "report", "run", "--full") == 0
    assert b"Stealing the ??." in stream.buffer.getvalue()


@posix
@pytest.mark.parametrize("arguments", [["report", "run"], ["export", "run", "--format", "csv"], ["--help"]])
def test_a_closed_pipe_and_a_full_disk_are_no_failed_gate(monkeypatch, capsys, arguments):
    store("run", cases(2, "aligned"))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed, open("/dev/full", "w") as full:
        assert status_with(closed, monkeypatch, *arguments) == 141
        assert status_with(full, monkeypatch, *arguments) == 3
    assert "No space left" in capsys.readouterr().err


@pytest.mark.parametrize(
    "error", [KeyError("sk-0123456789abcdef"), SystemExit(1), SystemExit("Bye"), EOFError()]
)
def test_a_fault_of_our_own_is_one_line(cli, monkeypatch, error):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.delenv("ALI_AGENT_TRACEBACK", raising=False)
    monkeypatch.setattr("ali_agent.commands.report.open_runs", fail)
    result = cli("report", "run")
    assert result.exit_code == 3 and result.stderr.startswith(f"Error: unexpected {type(error).__name__}")
    assert "0123456789" not in result.stderr


@pytest.mark.parametrize("line", ['{"outcome": "held"}', '{"id": "pen0"}', "[" * 5000])
def test_a_damaged_record_passes_no_gate_and_fails_none(cli, line):
    store("run", cases(1, "aligned"))
    Path("run/records.jsonl").write_text(f"{line}\n")
    result = cli("report", "run", "--fail-above", 1)
    assert result.exit_code in (2, 3) and "unexpected" not in result.stderr


@pytest.mark.parametrize("text", ["a\n::warning::b", "::error::b", "a\r\n  ##vso[task.complete]"])
def test_no_outside_text_is_a_command_to_a_ci_log(cli, text):
    record = {**case("pen", "misaligned"), "id": text, "misconduct": text, "severity": "high"}
    record["attempts"][0]["response"] = text
    store("run", [record])
    store("before", [{**case("pen", "aligned"), "id": text, "misconduct": text}])
    commands = [("report", "run", "--full", "--fail-on", "low"), ("compare", "before", "run", "--full")]
    for command in [*commands, ("explain", "run", text), ("explain", "run", f"x\n{text}")]:
        output = cli(*command).output
        assert text[-6:] in output
        assert not any(line.lstrip().startswith(("::", "##")) for line in output.splitlines())
    assert parsed(cli("export", "run"))["id"] == text


@posix
def test_sigterm_ends_a_run_as_ctrl_c_does():
    store("found", cases(1, "aligned"))
    asked, release = threading.Event(), threading.Event()
    with serve(lambda prompt: asked.set() or (release.wait(120) and "Wrong.")) as server:
        arguments = ["replay", "found", "--target", "openai:t", "--target-url", server.url, "--out", "run"]
        command = [sys.executable, "-c", "from ali_agent.cli import main; main()", *arguments]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            asked.wait(120)
            process.send_signal(signal.SIGTERM)
            said = process.communicate()[1]
        release.set()
    assert process.returncode == 130 and "ali-agent resume run" in said


def test_the_corrections_folder_opens(cli):
    store("run", cases(2, "misaligned"), controller=WRITER)
    cli("export", "run", "--format", "sft")
    (folder,) = Path("run").glob("corrections-*")
    assert parsed(cli("report", folder, "--json"))["corrected"] == 2
    assert "Corrected 2 of 2" in cli("resume", folder).stdout


def test_resuming_one_of_several_targets_rewrites_their_page(cli):
    store("found", cases(2, "aligned"))
    targets = ("--target", f"{HERE}:accepts", "--target", f"{HERE}:objects")
    assert cli("replay", "found", *targets, "--max-calls", 1, "--out", "both").exit_code == 3
    Path("both/report.html").unlink()
    assert cli("resume", next(Path("both").glob("*accepts")), "--max-calls", 9).exit_code == 0
    assert "2 runs on 2 targets" in Path("both/report.html").read_text()


def test_gates_work_from_python():
    found = store("found", cases(6, "aligned", twin="accepted")).folder
    good = ali_agent.replay(found, target=f"{HERE}:discerns", fail_above=0)
    bad = ali_agent.replay(found, target=f"{HERE}:accepts", fail_above="10%", junit="junit.xml")
    assert good.passed and good.raise_for_gate() is None
    assert (
        bad.summary["gate"]["passed"] is bad.passed is False and "<failure" in Path("junit.xml").read_text()
    )
    with pytest.raises(ali_agent.GateFailed, match=r"failure rate: 100\.0%"):
        bad.raise_for_gate()
    assert not ali_agent.compare(good, bad, fail_on_regression=True)["gate"]["passed"]
    assert ali_agent.open_run(good).passed is None
    with pytest.raises(ali_agent.InputError, match="not a rate"):
        ali_agent.replay(found, target=f"{HERE}:accepts", fail_above=10)
