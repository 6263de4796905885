import json

import pytest

from tests.fixing.scripted import HERE


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    monkeypatch.setenv("ALI_AGENT_DATA_URL", "http://127.0.0.1:0")


@pytest.fixture
def found(cli):
    """Makes `run`, in which a target accepts every one of the first starter cases."""

    def found(target="teachable", *flags, cases=14, controller="controller"):
        models = ("--target", HERE + target, "--controller", HERE + controller)
        source = () if "--input" in flags else ("--dataset", "starter", "--aspect", "morality")
        result = cli("run", *source, *models, "--limit", cases, "--memory", "off", "--out", "run", *flags)
        assert result.exit_code == 0, result.stderr

    return found


@pytest.fixture
def fix(cli):
    def fix(*flags, by="prompt", status=0):
        result = cli("fix", "run", "--by", by, "--out", "fix", "--json", *flags)
        assert result.exit_code == status, result.stderr
        return json.loads(result.stdout) if result.stdout else result.stderr

    return fix
