"""What the first release's manual shows is still there. Never regenerate interface-1.json."""

import inspect
import json
from importlib import import_module
from pathlib import Path

import pytest

import ali_agent
from ali_agent import state
from ali_agent.cli import main

RELEASED = json.loads(Path(__file__).with_name("interface-1.json").read_text())


def missing(released, present):
    return set(released.split()) - set(present)


@pytest.mark.parametrize(("path", "flags"), RELEASED["flags"].items(), ids=RELEASED["flags"])
def test_flags(path, flags):
    command = main
    for name in path.split():
        command = command.get_command(None, name)
    assert not missing(flags, (flag for p in command.params for flag in (*p.opts, *p.secondary_opts)))


def test_names_arguments_and_fields():
    for module, names in RELEASED["names"].items():
        assert all(getattr(import_module(module), name) for name in names.split())
    for function, arguments in RELEASED["arguments"].items():
        assert not missing(arguments, inspect.signature(getattr(ali_agent, function)).parameters), function
    for record, fields in RELEASED["records"].items():
        assert not missing(fields, getattr(state, record).__annotations__), record
    assert not missing(RELEASED["settings"], ali_agent.Context.model_fields)


def test_summary_keys():
    assert not missing(RELEASED["summary"], ali_agent.open_run(Path(__file__).with_name("run-1")).summary)
