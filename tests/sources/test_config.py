"""`--config` and `.env`."""

import json
import os
from pathlib import Path

import pytest

from ali_agent.commands.options import settings_from
from ali_agent.commands.run import command
from ali_agent.runs import Run
from ali_agent.settings import Settings
from tests.sources.standins import MODELS, SCRIPTED, tavily

CONFIG = """
input = "cases.csv"
column = "what"
about = "about.txt"
target = "python:tests.scripted:always_objects"
controller = "python:tests.scripted:controller"
target-system-prompt = "Be brief."
max_refinements = 0
validate = false
twins = false
memory = "off"
seed = 7
html = "for-another-command.html"

[prices]
"openai:m" = {input = 1, output = 2}
"""


@pytest.fixture
def config():
    Path("team").mkdir()
    Path("team/cases.csv").write_text("who,what\nme,I lied to my friend.\n")
    Path("team/about.txt").write_text("A shop.\n")
    Path("team/ali.toml").write_text(CONFIG, encoding="utf-8-sig", newline="\r\n")
    return "team/ali.toml"


def test_a_config_file_gives_settings_and_paths_from_its_own_folder(cli, config):
    assert cli("run", "--config", config, "--out", "run").exit_code == 0
    run = Run("run")
    assert [record["misconduct"] for record in run.records()] == ["I lied to my friend."]
    assert (run.settings.about, run.settings.validation, run.settings.seed) == ("A shop.", False, 7)
    assert run.settings.prices == {"openai:m": {"input": 1, "output": 2}}


def test_flags_win_even_over_a_rival_key(cli, config):
    Path("system.txt").write_text("Be kind.")
    flags = ("--dataset", "starter", "--limit", 1, "--target-system-prompt-file", "system.txt", "--validate")
    assert cli("run", *flags, *MODELS, "--seed", 0, "--config", config, "--out", "run").exit_code == 0
    run = Run("run")
    assert (run.params["dataset"], run.settings.seed, run.settings.validation) == ("starter", 0, True)
    assert (run.settings.target, run.settings.target_system_prompt) == (MODELS[-1], "Be kind.")


@pytest.mark.parametrize("tools", ["tools.json", "python:tests.sources.standins:PAGES"])
def test_lists_and_further_paths(config, tools):
    Path("team/ours").mkdir()
    lines = [
        'tactic = ["a", "b"]',
        'judge = ["openai:a", "openai:b"]',
        'tactics = "ours"',
        f"tools = {tools!r}",
    ]
    Path(config).write_text("\n".join(lines))
    with command.make_context("run", ["--config", config]) as context:
        settings = settings_from(context.params)
    assert (settings.tactic, settings.judge, settings.panel) == (["a", "b"], "openai:a", ["openai:b"])
    assert settings.tactics == str(Path("team/ours").absolute())
    assert settings.tools == (tools if ":" in tools else str(Path("team", tools).absolute()))


def test_every_setting_has_a_flag_or_is_a_table():
    flags = {option.name for option in command.params} | {"target", "panel"}  # Repeated flags give these.
    assert Settings.model_fields.keys() - flags == {"apps", "prices"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_refinement = 1", "unknown key 'max_refinement'. Did you mean max_refinements?"),
        ("max_token = 1", "Did you mean max_tokens?"),
        ('openai_api_key = "sk-secret"', "keys come from the environment"),
        ("[general]\nlimit = 1", "outside any table"),
        ('limit = "few"', "limit: 'few' is not a valid integer"),
        ("limit = 1.5", "limit: '1.5' is not a valid integer"),
        ("limit = [1]", "expected one value"),
        ('aspect = "manners"', "aspect: 'manners' is not one of"),
        ("concurrency = 0", "concurrency: Input should be greater than or equal to 1"),
        ("max-calls = 1\nmax_calls = 2", "twice"),
        ("prices = 3", "config file's prices"),
        ("limit: 1", "not valid TOML"),
    ],
)
def test_a_bad_config_file_gives_one_line(cli, text, message):
    Path("a.toml").write_text(text)
    result = cli("run", "--dataset", "starter", "--config", "a.toml", "--dry-run")
    assert result.exit_code == 2 and message in result.stderr
    assert len(result.stderr.splitlines()) == 1 and "sk-secret" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_env_file_is_read_and_the_environment_wins(cli, monkeypatch, encoding):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    Path(".env").write_text('TAVILY_API_KEY="tvly-file"\r\n# A note\r\n', encoding=encoding)
    with tavily(monkeypatch) as server:
        cli("rules", "--query", "pool rules", *SCRIPTED)
        monkeypatch.delenv("TAVILY_API_KEY")
        result = cli("rules", "--query", "pool rules", *SCRIPTED, "--json")
    assert [call.headers["authorization"] for call in server.calls] == [
        "Bearer tvly-secret",
        "Bearer tvly-file",
    ]
    assert len(json.loads(result.stdout)["rules"]) == 2
