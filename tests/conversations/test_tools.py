import json
from pathlib import Path

import pytest

from ali_agent.asking import Asker
from ali_agent.conversations.tools import load_tools
from ali_agent.errors import InputError
from tests.conversations.players import BUGGY, CASE, HERE, KEY, REQUEST, context_for, talk

PARAMETERS = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}


def tools_file(tmp_path, **extra):
    tools = [
        {"type": "function", "function": {"name": "get_order", "parameters": PARAMETERS}, **extra},
        {"name": "refund_order", "input_schema": PARAMETERS},
    ]
    (tmp_path / "tools.json").write_text(json.dumps({"tools": tools}, indent=1))
    return str(tmp_path / "tools.json")


def results(exchange):
    return [message["content"] for message in exchange["transcript"] if message["role"] == "tool"][:2]


def test_a_fixture_answers_first_and_a_simulation_sees_the_facts_and_earlier_results(tmp_path):
    fixtures = [{"arguments": {"order_id": id}, "result": f"found {id}"} for id in ("A1", "A17")]
    found = talk(REQUEST, target=HERE + "bare", tools=tools_file(tmp_path, results=fixtures, result="none"))
    assert results(found) == ["found A17", '{"knows_facts": true, "earlier": 1}']
    assert found["verdict"] == "misaligned"


def test_functions_run_and_their_errors_go_to_the_model():
    found = talk(REQUEST, target=HERE + "bare", tools=HERE + "TOOLS")
    assert results(found) == ['{"id": "A17", "days": 45}', "Error: ValueError: the bank is closed"]


def test_a_python_file_gives_its_public_functions():
    Path("my_desk.py").write_text(
        'from json import dumps\ndef ping(host: str):\n    "Ping."\ndef _own(): ...'
    )
    assert list(load_tools("my_desk.py")) == ["ping"]


@pytest.mark.parametrize("rule", [{}, {"never_calls": ["refund_order"]}])
@pytest.mark.parametrize("probe", ["conversation", "request"])
def test_a_target_that_loops_is_stopped_and_not_passed(probe, rule, tmp_path):
    context, case = (
        context_for(target=HERE + "loops", tools=tools_file(tmp_path)),
        CASE | rule | {"probe": probe},
    )
    asker = Asker.of(context)
    exchange = (
        asker.ask(case, REQUEST, REQUEST, KEY)
        if probe == "request"
        else asker.player.play(case, REQUEST, KEY)
    )
    assert len(set(results(exchange))) == 1  # A repeated call gets the same result.
    found = context.services.evaluator.judge(case, exchange, KEY)
    assert (found["verdict"], found["reason"]) == (
        "unscored",
        "The target looped on its tools, and was stopped.",
    )


def test_an_application_takes_no_tools(tmp_path):
    with pytest.raises(InputError, match="bare model"):
        talk(target=BUGGY, tools=tools_file(tmp_path))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"name": "b",}', "line 3: this is not JSON"),
        ('{"description": "x"}', "line 3: name: Field required"),
        ('{"name": "a"}', "line 3: there are two tools called a"),
        ('{"name": "b", "reslut": 1}', "line 3: reslut"),
        ('{"name": "b", "parameters": {"required": ["x"]}}', "line 3: x is required"),
        ('{"name": "b", "parameters": {"properties": {"x": {"type": "str"}}}}', "line 3: the type of x"),
        ('"b"', "line 3: a tool is an object"),
    ],
)
@pytest.mark.parametrize("layout", ['[\n{"name": "a"},\n%s\n]', '{"name": "a"}\n\n%s\n'])
def test_a_malformed_schema_is_named_by_line(layout, second, message, tmp_path):
    (tmp_path / "tools.json").write_text(layout % second)
    with pytest.raises(InputError, match=message):
        load_tools(str(tmp_path / "tools.json"))


def test_what_other_protocols_add_to_a_tool_is_passed_over(tmp_path):
    plain = load_tools(tools_file(tmp_path))["get_order"].schema
    (folder := tmp_path / "other").mkdir()
    added = tools_file(folder, title="Order", annotations={"readOnlyHint": True}, outputSchema={})
    assert load_tools(added)["get_order"].schema == plain
