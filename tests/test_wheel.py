"""The wheel holds every file that the product reads, and runs a search away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT


def test_the_wheel_runs_the_main_job(tmp_path, monkeypatch):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        archive.extractall("site")
        packed = set(archive.namelist())
    files = (path for path in (ROOT / "ali_agent").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert {path.relative_to(ROOT).as_posix() for path in files} <= packed

    Path("site/models.py").write_text((ROOT / "tests/scripted.py").read_text())
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    program = "import ali_agent.cli as cli; assert '/site/' in cli.__file__; cli.main()"
    flags = ["--target", "python:models:always_accepts", "--controller", "python:models:controller"]
    flags += ["--dataset", "starter", "--limit", "2", "--memory", "off", "--json"]
    done = subprocess.run([sys.executable, "-c", program, "run", *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["by_tactic"]
