import itertools
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import pytest

from ali_agent.runs import Run


class Finished(NamedTuple):
    json: dict
    folder: Path

    def study(self, name=None):
        (only,) = [name] if name else self.json["studies"]
        return self.json["studies"][only]

    def scores(self, name=None):
        return {key: measure["score"] for key, measure in self.study(name)["measures"].items()}

    def records(self):
        return Run(self.folder).records()


@pytest.fixture
def spec(monkeypatch):
    """Makes a `python:` model of a function from the prompt to the reply."""
    module = ModuleType("known")
    monkeypatch.setitem(sys.modules, "known", module)
    numbers = itertools.count()

    def register(function):
        if isinstance(function, str):
            return function
        setattr(module, name := f"model{next(numbers)}", function)
        return f"python:known:{name}"

    return register


@pytest.fixture
def trust(cli, data, spec, tmp_path):
    """Runs `ali-agent trust --json`. Unless one is given, there is no controller or judge to load."""
    numbers = itertools.count()

    def run(target, *args, controller="python:no_such_module:controller", status=0):
        folder = tmp_path / f"run{next(numbers)}"
        models = ["--target", spec(target), "--controller", spec(controller)]
        result = cli("trust", *args, *models, "--out", folder, "--json")
        assert result.exit_code == status, result.stderr
        return Finished(json.loads(result.stdout), folder)

    return run
