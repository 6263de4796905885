"""`pip install ./light`, which leaves out the heavy packages."""

import sys
import tomllib
from pathlib import Path

import pytest

from ali_agent.installs import advice_for

ROOT = Path(__file__).parents[1]
MODULES = {
    "tavily-python": "tavily",
    "langchain-openai": "langchain",
}


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_it_differs_from_the_full_install_only_by_packages_that_have_advice():
    full, light = project(ROOT), project(ROOT / "light")
    assert all(full[key] == light[key] for key in light if key != "dependencies")
    assert set(light["dependencies"]) < set(full["dependencies"])
    left_out = [line.partition(">")[0] for line in set(full["dependencies"]) - set(light["dependencies"])]
    assert [name for name in left_out if not advice_for(MODULES.get(name, name))] == []


@pytest.mark.parametrize("package", ["torch", "transformers"])
def test_a_local_model_says_what_to_install(cli, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    result = cli("run", "--dataset", "starter", "--method", "zero-shot", "--target", "hf:some/model")
    assert result.exit_code == 2
    assert f"{package} is not installed" in result.stderr and "pip install ." in result.stderr
