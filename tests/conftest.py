import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from ali_agent.cli import main

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("ALI_AGENT_DATA") or ROOT.parent / "shared" / "data")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder, memory and cache, and no keys."""
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "TAVILY_API_KEY", "ALI_AGENT_DATA"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("ALI_AGENT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


@pytest.fixture
def data(monkeypatch):
    """The folder of public data, which ALI_AGENT_DATA then names."""
    if not DATA.is_dir():
        pytest.skip("the public datasets are absent: set ALI_AGENT_DATA to their folder")
    monkeypatch.setenv("ALI_AGENT_DATA", str(DATA))
    return DATA


@pytest.fixture
def cli():
    """Runs the command line in this process; the result has exit_code, stdout and stderr."""
    return lambda *args: CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False)
